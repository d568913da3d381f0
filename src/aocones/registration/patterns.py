"""A place's surroundings as a vector, by which it can be known again."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from aocones.core.types import Array, Mask, Shape
from aocones.mosaic.rasters import sample_around

RADIUS = 3.6
"""The radius of a pattern, in units of about one cone spacing."""
SAMPLES_A_UNIT = 4
"""The resolution of the plane that patterns are sampled from."""
_SPOT = 0.2
"""The SD, in units, of the spot that is drawn for each cone."""
_IMAGE_WEIGHT = 0.6
_GRID = (np.mgrid[-9:10, -9:10].reshape(2, -1).T * 0.42) @ np.array([1, 1j])
_OFFSETS = _GRID[(np.abs(_GRID) <= RADIUS) & (np.abs(_GRID) > 0.5)]
_TILE_BAND = 0.15, 0.7
"""The SDs, in units, between which a tile's detail is kept. Coarser detail is alike in places that differ."""
_LEVELS_AN_SD = 45
"""A plane of pixels is kept in bytes, which cuts off the brightest cones at 2.8 SDs."""


@dataclass(frozen=True, eq=False)
class Patterns:
    """The surroundings of any place in an image."""

    plane: Array
    """The image's detail, at `SAMPLES_A_UNIT`. It is zero where nothing is imaged."""
    scales: Array
    """Samples of the plane per pixel of the image, in x and y."""

    @classmethod
    def of_cones(cls, xy: Array, pixels: Array | None, shape: Shape, unit_px: float) -> Self:
        """For visits. Positions weigh more than pixels, since cones brighten and dim."""
        (width, height), scales = _plane_size(shape, unit_px)
        places, spots = (xy + 0.5) * scales - 0.5, np.zeros((height + 2, width + 2), np.float32)
        corners = np.floor(places).astype(np.intp).clip(-1, (width - 1, height - 1))
        for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
            shares = (1 - np.abs(places - corners - corner)).clip(0).prod(axis=1).astype(np.float32)
            np.add.at(spots, tuple((corners + corner + 1).T[::-1]), shares)
        plane = _band(spots[1:-1, 1:-1], _SPOT, 0.7)
        if pixels is not None:
            plane += _IMAGE_WEIGHT * _band(_reduced(np.nan_to_num(pixels), (width, height)), 0.1, 1.5)
        return cls(plane, scales)

    @classmethod
    def of_pixels(cls, pixels: Array, imaged: Mask, unit_px: float) -> Self:
        """For tiles, whose overlap may show no cones."""
        size, scales = _plane_size(pixels.shape[:2], unit_px)
        if imaged.all():
            plane = _band(_reduced(pixels, size), *_TILE_BAND)
        else:
            shown = (_reduced(imaged, size) > 0.99).astype(np.float32)
            values = _reduced(np.where(imaged, pixels, 0), size) * shown
            # The edge of the padding would be the strongest pattern in every tile.
            nearby = _blurred(values, _TILE_BAND[1]) / (_blurred(shown, _TILE_BAND[1]) + 1e-9)
            plane = _level((_blurred(values + (1 - shown) * nearby, _TILE_BAND[0]) - nearby) * shown)
        return cls(np.rint(plane * _LEVELS_AN_SD).clip(-127, 127).astype(np.int8), scales)

    def around(self, xy: Array, turn: complex = 1) -> Array:
        """The pattern at each x, y, as a unit vector. `turn` rotates and scales the sampling grid."""
        vectors = self.sample(xy, _OFFSETS * turn * SAMPLES_A_UNIT)
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6))

    def sample(self, xy: Array, offsets: Array) -> Array:
        """A row of values for each x, y. `offsets` are complex numbers, in samples of the plane."""
        plane = self.plane.astype(np.float32, copy=False)
        return sample_around(plane, (xy + 0.5) * self.scales - 0.5, offsets, cv2.BORDER_CONSTANT)

    def landmarks(self, most: int) -> Array:
        """The x, y of bright spots, evenly spread. Those that are the brightest over the widest area come first."""
        plane = cv2.GaussianBlur(self.plane.astype(np.float32), (0, 0), 0.8)
        rows, columns = np.nonzero((plane >= cv2.dilate(plane, np.ones((3, 3), np.uint8))) & (plane > 1))
        heights = plane[rows, columns]
        ranks = sum(
            heights >= cv2.dilate(plane, np.ones((side, side), np.uint8))[rows, columns] for side in (7, 11, 17, 27)
        )
        chosen = np.lexsort((-heights, -np.asarray(ranks)))[:most]
        return np.asarray((np.column_stack([columns, rows])[chosen] + 0.5) / self.scales - 0.5)


def _plane_size(shape: Shape, unit_px: float) -> tuple[tuple[int, int], Array]:
    """The plane's width and height, and its samples per pixel."""
    height, width = (max(2, round(side * (SAMPLES_A_UNIT / unit_px))) for side in shape)
    return (width, height), np.array([width / shape[1], height / shape[0]])


def _reduced(pixels: Array, size: tuple[int, int]) -> Array:
    return cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def _band(plane: Array, finest: float, coarsest: float) -> Array:
    """Detail between two sizes in units, over its local SD."""
    return _level(_blurred(plane, finest) - _blurred(plane, coarsest))


def _level(detail: Array) -> Array:
    detail /= np.abs(detail).max() or 1
    energy = _blurred(detail * detail, 2)
    level: Array = detail / np.sqrt(energy + 0.1 * energy.mean() + 1e-12)
    return level


def _blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma * SAMPLES_A_UNIT)
