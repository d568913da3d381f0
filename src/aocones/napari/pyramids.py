"""Huge images and their areas as multiscale layers, of which napari reads only the part in view.

napari places a level by the ratio of its shape to the first level's. Every pyramid is therefore padded at its bottom
and right until each level is exactly half of the one before.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from aocones.core.image import LARGEST_WHOLE, PixelSource
from aocones.core.types import Array, Mask, Shape

_SMALLEST_LEVEL = 1024
"""In pixels along the longer side: about a canvas."""
_SAMPLE_CELLS = 128
"""The side of the part of a preview whose greys are compared with the image's."""


@dataclass(frozen=True, eq=False)
class Level:
    """An array whose values are worked out only when a window of it is asked for."""

    shape: tuple[int, ...]
    """Any axes before the last two have a length of 1."""
    dtype: np.dtype[Any]
    read: Callable[[slice, slice], Array]
    """Gives these rows and columns. Where it gives fewer, the rest is padding."""
    source: PixelSource | None = None
    """The image, if this level shows its own pixels."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[()], dtype)

    def __getitem__(self, key: int | slice | tuple[int | slice, ...]) -> Array:
        keys = key if isinstance(key, tuple) else (key,)
        keys += (slice(None),) * (self.ndim - len(keys))
        leading, (down, across) = keys[:-2], keys[-2:]
        (rows, of_rows), (columns, of_columns) = _span(down, self.shape[-2]), _span(across, self.shape[-1])
        window = np.zeros((rows.stop - rows.start, columns.stop - columns.start), self.dtype)
        if window.size:
            part = self.read(rows, columns)
            window[: part.shape[0], : part.shape[1]] = part
        return np.asarray(window[(None,) * len(leading)][*leading, of_rows, of_columns])


def label_pyramid(labels: Array, cell: int, leading_axes: int = 0) -> list[Level]:
    """`labels`, whose values are `cell` pixels wide, on the image's own pixels and at each reduction."""
    grids = _reductions(labels, lambda grid: grid[::2, ::2])
    return _levels(grids, cell, np.arange(256, dtype=np.uint8), (1,) * leading_axes)


def image_pyramid(
    image: PixelSource | None, preview: Array, imaged: Mask, cell: int
) -> tuple[list[Level], tuple[float, float]]:
    """The levels of a huge image, and the values to show as black and as white.

    The first level is read from `image`, if there is one. The others are from its 8-bit `preview`, whose values are
    `cell` pixels wide, brought back to the image's own range.
    """
    black, white = _range_of(preview, image, imaged, cell) if image else (0, 255)
    grids = _reductions(preview, lambda grid: cv2.resize(grid, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    levels = _levels(grids, cell, np.linspace(black, white, 256, dtype=np.float32))
    if image:
        levels[0] = Level(levels[0].shape, levels[0].dtype, partial(_read_pixels, image), image)
    return levels, (black, white)


def _span(key: int | slice, length: int) -> tuple[slice, int | slice]:
    """The unbroken stretch that `key` needs, and what it takes of that."""
    chosen = range(length)[key]
    if isinstance(chosen, int):
        return slice(chosen, chosen + 1), 0
    first, last = sorted((chosen[0], chosen[-1])) if chosen else (0, -1)
    return slice(first, last + 1), slice(None, None, chosen.step)


def _reductions(grid: Array, halve: Callable[[Array], Array]) -> list[Array]:
    """The padded grid, and each half of it in turn."""
    times = max(0, math.ceil(math.log2(max(grid.shape) / _SMALLEST_LEVEL)))
    grids = [np.pad(grid, [(0, -length % 2**times) for length in grid.shape])]
    for _ in range(times):
        grids.append(halve(grids[-1]))
    return grids


def _levels(grids: list[Array], cell: int, values: Array, leading: tuple[int, ...] = ()) -> list[Level]:
    """The first grid enlarged `cell` times, then half as much, and so on down to the last. Each indexes `values`."""

    def level(grid: Array, times: int = 1) -> Level:
        def read(rows: slice, columns: slice) -> Array:
            down, across = (np.arange(span.start, span.stop) // times for span in (rows, columns))
            return np.asarray(values[grid[np.ix_(down, across)]])

        return Level((*leading, grid.shape[0] * times, grid.shape[1] * times), values.dtype, read)

    return [*(level(grids[0], cell >> step) for step in range(cell.bit_length() - 1)), *map(level, grids)]


def _read_pixels(image: PixelSource, rows: slice, columns: slice) -> Array:
    """A file is read in bands as wide as the image, so a tall window takes several."""
    height, width = image.shape
    bottom, step = min(rows.stop, height), max(1, LARGEST_WHOLE // width)
    if rows.start >= height or columns.start >= width:
        return np.empty((0, 0))
    bands = (slice(top, min(top + step, bottom)) for top in range(rows.start, bottom, step))
    return np.concatenate([image.crop(band, columns).pixels.copy() for band in bands])


def _range_of(preview: Array, image: PixelSource, imaged: Mask, cell: int) -> tuple[float, float]:
    """The image's values that its preview shows as black and as white, from a sample of the two."""
    whole_cells: Shape = image.shape[0] // cell, image.shape[1] // cell
    unclipped = (imaged & (preview > 0) & (preview < 255))[: whole_cells[0], : whole_cells[1]]
    if not unclipped.any():
        return 0, 255
    row = int(unclipped.sum(axis=1).argmax())
    column = int((places := np.flatnonzero(unclipped[row]))[len(places) // 2])
    sample = tuple(
        slice(max(middle - _SAMPLE_CELLS // 2, 0), min(middle + _SAMPLE_CELLS // 2, length))
        for middle, length in zip((row, column), whole_cells, strict=True)
    )
    pixels = image.crop(*(slice(span.start * cell, span.stop * cell) for span in sample)).pixels.astype(np.float32)
    means = cv2.resize(pixels, unclipped[sample].shape[::-1], interpolation=cv2.INTER_AREA)
    usable = unclipped[sample] & np.isfinite(means)
    greys, values = preview[sample][usable].astype(np.float64), means[usable].astype(np.float64)
    if not greys.size or not greys.std() or not values.std():
        return 0, 255
    per_grey = values.std() / greys.std()
    black = values.mean() - per_grey * greys.mean()
    return float(black), float(black + 255 * per_grey)
