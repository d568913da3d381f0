"""Telling imaged retina from padding.

Padding is a region of one value with an abrupt edge. Retina that is merely dark, even clipped to black, fades
into its surroundings and stays in the area: leaving out atrophy would inflate the density.
"""

import cv2
import numpy as np

from aocones.core.image import Image
from aocones.core.types import Array, Mask

_SHORTEST_RUN = 24
"""Padding lies in rows or columns at least this long."""
_ABRUPT = 0.06
"""The step at its edge, as a share of how far the image's values range from it."""
_FRINGE = 2
"""Resampling mixes padding into this many pixels of the image."""
_SOLID = 31
"""Imaged retina holds a square this wide; separate objects on a plain ground do not."""


def find_imaged(image: Image) -> Mask:
    pixels = image.pixels
    imaged = np.ones(image.shape, bool) if image.mask is None else image.mask.copy()
    if pixels.dtype.kind == "f":
        imaged &= np.isfinite(pixels)
    for fill in _fill_values(pixels):
        if (padding := _find_padding(pixels, imaged, fill)) is not None:
            imaged &= ~padding
    return imaged


def _fill_values(pixels: Array) -> list[float]:
    """Zero, and the values with the most long runs along the border."""
    in_runs = [
        edge[: 1 - _SHORTEST_RUN][
            np.lib.stride_tricks.sliding_window_view(edge[1:] == edge[:-1], _SHORTEST_RUN - 1).all(1)
        ]
        for edge in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])
        if len(edge) >= _SHORTEST_RUN
    ]
    values, counts = np.unique(np.concatenate([np.empty(0, pixels.dtype), *in_runs]), return_counts=True)
    commonest = values[np.argsort(-counts)[:2]].tolist()
    return list(dict.fromkeys([*(value for value in commonest if np.isfinite(value)), 0]))


def _find_padding(pixels: Array, imaged: Mask, fill: float) -> Mask | None:
    filled = ((pixels == fill) & imaged).view(np.uint8)
    if np.count_nonzero(filled) < _SHORTEST_RUN:
        return None
    runs = _open(filled, (1, _SHORTEST_RUN + 1))
    runs |= _open(filled, (_SHORTEST_RUN + 1, 1))
    step = max(1, int(pixels.size**0.5) // 512)
    content = pixels[::step, ::step][imaged[::step, ::step] & (filled[::step, ::step] == 0)]
    if not runs.any() or not content.size:
        return None
    least_step = _ABRUPT * np.quantile(np.abs(content.astype(np.float64) - fill), 0.9)

    # A run's own pixels and the stubs that hang from it, such as the corners of a turned frame.
    padding: Array = cv2.dilate(runs, np.ones((2 * _SHORTEST_RUN + 1,) * 2, np.uint8))
    padding &= filled
    outlines, tree = cv2.findContours(padding, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    regions: dict[int, list[Array]] = {}
    for index, (outline, (*_, parent)) in enumerate(zip(outlines, tree[0], strict=True)):
        regions.setdefault(index if parent < 0 else int(parent), []).append(outline)
    padding[:] = 0
    for region in regions.values():
        columns, rows = np.concatenate(region)[:, 0].T
        if runs[rows, columns].any() and _edge_step(pixels, imaged, fill, rows, columns) > least_step:
            cv2.drawContours(padding, region, -1, 1, cv2.FILLED)
    if not padding.any():
        return None
    if min(pixels.shape) > 2 * _SOLID and cv2.dilate(padding, np.ones((_SOLID, _SOLID), np.uint8)).all():
        return None
    return cv2.dilate(padding, np.ones((2 * _FRINGE + 1,) * 2, np.uint8)).view(bool)


def _open(mask: Array, shape: tuple[int, int]) -> Array:
    kernel = np.ones(shape, np.uint8)
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0)


def _edge_step(pixels: Array, imaged: Mask, fill: float, rows: Array, columns: Array) -> float:
    """The median step from a region's outline to the pixels just beyond it."""
    steps = []
    for down, right in ((0, _FRINGE), (0, -_FRINGE), (_FRINGE, 0), (-_FRINGE, 0)):
        beyond = (rows + down).clip(0, pixels.shape[0] - 1), (columns + right).clip(0, pixels.shape[1] - 1)
        values = pixels[beyond][imaged[beyond]]
        steps.append(np.abs(values[values != fill].astype(np.float64) - fill))
    found = np.concatenate(steps)
    return float(np.median(found)) if len(found) else np.inf
