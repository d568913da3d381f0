"""Between points and pictures."""

import math

import cv2
import numpy as np

from aocones.core.types import Array, Shape

_LONGEST_SIDE = 20_000
"""OpenCV samples only planes under 32,767 px on a side, and fewer positions than that at once."""


def peak_of_one_cone(sigma: float) -> float:
    """The height of a Gaussian of SD `sigma` that sums to 1, as a cone does in a density map."""
    return 1 / (2 * math.pi * sigma**2)


def density_target(xy: Array, shape: Shape, sigma: float) -> Array:
    """A Gaussian per point, each summing to 1 within the image, so that cones on the edge keep the count too."""
    steps = np.arange(-math.ceil(4 * sigma), math.ceil(4 * sigma) + 1)

    def along(centres: Array, length: int) -> tuple[Array, Array]:
        places = np.rint(centres).astype(np.intp)[:, None] + steps
        weights = np.exp(-0.5 * ((places - centres[:, None]) / sigma) ** 2) * ((places >= 0) & (places < length))
        return places.clip(0, length - 1), weights / weights.sum(axis=1, keepdims=True)

    (columns, across), (rows, down) = along(xy[:, 0], shape[1]), along(xy[:, 1], shape[0])
    density = np.zeros(shape, np.float32)
    np.add.at(density, (rows[:, :, None], columns[:, None]), (down[:, :, None] * across[:, None]).astype(np.float32))
    return density


def nearest_cone(xy: Array, shape: Shape) -> tuple[Array, Array]:
    """Per pixel, the index of the nearest point and the distance to it."""
    columns, rows = np.rint(xy).astype(int).clip(0, (shape[1] - 1, shape[0] - 1)).T
    elsewhere = np.ones(shape, np.uint8)
    elsewhere[rows, columns] = 0
    labels: Array = cv2.distanceTransformWithLabels(elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    index_of_label = np.zeros(len(xy) + 1, np.intp)
    index_of_label[labels[rows, columns]] = np.arange(len(xy))
    nearest = index_of_label.take(labels)
    x, y = xy.T.astype(np.float32)
    dx = x.take(nearest) - np.arange(shape[1], dtype=np.float32)
    dy = y.take(nearest) - np.arange(shape[0], dtype=np.float32)[:, None]
    return nearest, np.sqrt(dx * dx + dy * dy)


def sample_around(plane: Array, xy: Array, offsets: Array, border: int = cv2.BORDER_REPLICATE) -> Array:
    """A row of interpolated values per position, at `offsets` from it, which are complex numbers."""
    if max(plane.shape) <= _LONGEST_SIDE:
        return _sample(plane, xy, offsets, border)
    values, reach = np.empty((len(xy), len(offsets)), np.float32), math.ceil(np.abs(offsets).max()) + 2
    corners = xy.clip(0, np.array(plane.shape[::-1]) - 1).astype(np.intp) // _LONGEST_SIDE * _LONGEST_SIDE
    for corner in np.unique(corners, axis=0):
        own = (corners == corner).all(axis=1)
        (left, top), (right, bottom) = (corner - reach).clip(0), corner + _LONGEST_SIDE + reach
        values[own] = _sample(plane[top:bottom, left:right], xy[own] - (left, top), offsets, border)
    return values


def _sample(plane: Array, xy: Array, offsets: Array, border: int) -> Array:
    x, y = (
        np.add(centres[:, None], steps, dtype=np.float32)
        for centres, steps in zip(xy.T, (offsets.real, offsets.imag), strict=True)
    )
    for start in range(0, len(x), _LONGEST_SIDE):
        some = slice(start, start + _LONGEST_SIDE)
        x[some] = cv2.remap(plane, x[some], y[some], cv2.INTER_LINEAR, borderMode=border)
    return np.asarray(x)


def without_dead_pixels(mask: Array) -> Array:
    """A mask as bytes, with its single holes filled. A dead pixel is no edge, and hides no cone."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
