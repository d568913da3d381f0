"""A grey picture as the page's squares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache

import cv2
import numpy as np

from aocones.core.errors import InputError
from aocones.core.image import CELL, PixelSource
from aocones.core.points import grid_shape
from aocones.core.types import Array, Mask, Shape
from aocones.publish.pictures.overlay import grey_levels, stretch
from aocones.registration.warp import Warp
from aocones.stitching.mosaic import sources

SIDE = 512
_PREVIEW_LEVEL = CELL.bit_length() - 1
_BANDS_KEPT = 12
_NODE_PX = 8
"""A warp is worked out at so many pixels apart, and interpolated between."""
_INTERPOLATION_PX = 3


def square_at(shape: Shape, level: int, column: int, row: int) -> tuple[slice, slice]:
    """Its rows and columns at that level. Raises an `InputError` if an image of this `shape` has no such square."""
    height, width = grid_shape(shape, 1 << level)
    if column * SIDE >= width or row * SIDE >= height:
        raise InputError("that square is outside the image")
    return slice(row * SIDE, min((row + 1) * SIDE, height)), slice(column * SIDE, min((column + 1) * SIDE, width))


class Picture(ABC):
    """8-bit grey pixels at every level."""

    shape: Shape

    @abstractmethod
    def part(self, level: int, rows: slice, columns: slice) -> Array:
        """These rows and columns of that level. They must lie on the picture."""


class SmallPicture(Picture):
    """One that is held in memory."""

    def __init__(self, grey: Array) -> None:
        self.shape, self._levels = (grey.shape[0], grey.shape[1]), [grey]

    def part(self, level: int, rows: slice, columns: slice) -> Array:
        while len(self._levels) <= level:
            self._levels.append(_halved(self._levels[-1]))
        return self._levels[level][rows, columns]


class LargePicture(Picture):
    """One that is read in bands of rows, and has a `preview` on the grid of cells. `imaged` lies on that grid too."""

    def __init__(self, source: PixelSource, imaged: Mask, preview: Callable[[], Array]) -> None:
        self.shape, self._source, self._imaged, self._read_preview = source.shape, source, imaged, preview
        self._band = lru_cache(_BANDS_KEPT)(self._read_band)

    def part(self, level: int, rows: slice, columns: slice) -> Array:
        if level >= _PREVIEW_LEVEL:
            return self._preview.part(level - _PREVIEW_LEVEL, rows, columns)
        top, bottom = rows.start << level, min(rows.stop << level, self.shape[0])
        across = slice(columns.start << level, columns.stop << level)
        bands = [self._band(band)[:, across] for band in range(top // SIDE, (bottom - 1) // SIDE + 1)]
        grey = np.vstack(bands)[top % SIDE :][: bottom - top]
        return _halved(grey) if level else grey

    @cached_property
    def _preview(self) -> SmallPicture:
        return SmallPicture(self._read_preview())

    @cached_property
    def _levels(self) -> tuple[float, float]:
        """From the band that shows the most retina, so that all squares match."""
        cells = SIDE // CELL
        band = int(np.add.reduceat(self._imaged.sum(axis=1), np.arange(0, len(self._imaged), cells)).argmax())
        return grey_levels(self._rows(band)[::CELL, ::CELL], self._imaged[band * cells : (band + 1) * cells])

    def _rows(self, band: int) -> Array:
        return self._source.crop(slice(band * SIDE, (band + 1) * SIDE)).pixels

    def _read_band(self, band: int) -> Array:
        pixels = self._rows(band)
        return stretch(pixels, np.isfinite(pixels), self._levels)


class WarpedPicture(Picture):
    """Another picture, laid by a `warp` from its pixels to those of an image of this `shape`. The rest is black."""

    def __init__(self, source: Picture, warp: Warp, shape: Shape) -> None:
        self.shape, self._source, self._warp = shape, source, warp

    def part(self, level: int, rows: slice, columns: slice) -> Array:
        places = (sources(self._warp, (rows, columns), 1 << level, _NODE_PX) + 0.5) / (1 << level) - 0.5
        limits = grid_shape(self._source.shape, 1 << level)[::-1]
        left, top = np.clip(places.min(axis=(0, 1)) - _INTERPOLATION_PX, 0, limits).astype(int).tolist()
        right, bottom = np.clip(places.max(axis=(0, 1)) + _INTERPOLATION_PX, 0, limits).astype(int).tolist()
        if left == right or top == bottom:
            return np.zeros(places.shape[:2], np.uint8)
        grey = self._source.part(level, slice(top, bottom), slice(left, right))
        return cv2.remap(grey, places - np.array([left, top], np.float32), None, cv2.INTER_CUBIC)


def picture_of(source: PixelSource, imaged: Mask, preview: Callable[[], Array] | None = None) -> Picture:
    """`imaged` and any `preview` lie on the grid of the source's overview."""
    if source.cell == 1:
        return SmallPicture(stretch(source.overview(), imaged))
    return LargePicture(source, imaged, preview or (lambda: stretch(source.reduced(), imaged)))


def _halved(grey: Array) -> Array:
    even = np.pad(grey, [(0, length % 2) for length in grey.shape], mode="edge")
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
