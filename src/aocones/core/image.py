"""Grey pictures of the retina: one interface for all of them, and the kind that is held in memory."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from aocones.core.errors import InputError
from aocones.core.grid import StoredGrid
from aocones.core.points import grid_shape
from aocones.core.scale import require_positive
from aocones.core.types import Array, Mask, Shape

LARGEST_WHOLE = 40_000_000
"""An image with more pixels than this is worked on in blocks."""
CELL = 4
"""The side, in pixels, of a cell of the network's size and ungradable maps, and of a huge image's areas."""
_OVERVIEW_ROWS = 1024
"""How many rows are reduced at a time. The result depends on it, and edits are known by the result's hash."""


def is_huge(height: float, width: float) -> bool:
    """Whether so many pixels are too many to work on at once."""
    return height * width > LARGEST_WHOLE


class PixelSource(ABC):
    """An image whose pixels may be in memory, in a huge file, or in the layers of a montage."""

    um_per_px: float | None
    stored_grid: StoredGrid | None

    @property
    @abstractmethod
    def shape(self) -> Shape:
        """Height and width, in pixels."""

    @abstractmethod
    def crop(self, rows: slice, columns: slice = slice(None)) -> Image:
        """These rows and columns, in memory."""

    @property
    def cell(self) -> int:
        """How many pixels wide each value of its overview and of its areas is."""
        return CELL if is_huge(*self.shape) else 1

    def whole(self) -> Image:
        """All of it in memory, however large."""
        return replace(self.crop(slice(0, self.shape[0])), um_per_px=self.um_per_px, stored_grid=self.stored_grid)

    def overview(self) -> Array:
        """Its pixels on the grid of its areas: a huge image is reduced, and any other is as it is."""
        return self.whole().pixels if self.cell == 1 else self.reduced()

    def reduced(self) -> Array:
        """The means of squares `CELL` pixels wide."""
        tops = range(0, self.shape[0], _OVERVIEW_ROWS)
        bands = (self.crop(slice(top, top + _OVERVIEW_ROWS)).pixels.astype(np.float32) for top in tops)
        return np.concatenate(
            [cv2.resize(band, grid_shape(band.shape, CELL)[::-1], interpolation=cv2.INTER_AREA) for band in bands]
        )

    def with_scale(self, um_per_px: float | None) -> Self:
        """The same pixels at this scale."""
        return replace(self, um_per_px=um_per_px)  # type: ignore[type-var]


@dataclass(frozen=True, eq=False)
class Image(PixelSource):
    """A grey image in memory.

    Attributes:
        pixels: A 2-D array of any numeric type and range.
        mask: False where a pixel is known to lie outside the imaged retina. Padding and NaN need no mask, since
            detection finds them.
        um_per_px: The scale, if it is known.
        stored_grid: How the pixels lie in the file that they were read from, if they were.

    Raises:
        AOConesError: If the pixels are not one grey image, the mask has another shape, or the scale is not above zero.
    """

    pixels: Array
    mask: Mask | None = None
    um_per_px: float | None = None
    stored_grid: StoredGrid | None = None

    def __post_init__(self) -> None:
        if self.pixels.ndim != 2 or self.pixels.size == 0:
            raise InputError(f"expected one 2-D grey image, got an array of shape {self.pixels.shape}")
        if self.pixels.dtype.kind not in "uif":
            raise InputError(f"expected grey levels, got pixels of type {self.pixels.dtype}")
        if self.mask is not None and (self.mask.shape != self.shape or self.mask.dtype != np.bool_):
            raise InputError(f"the mask must be a boolean array of the image's shape, {self.shape}")
        require_positive(self.um_per_px, "µm per pixel")

    @property
    def shape(self) -> Shape:
        """Height and width, in pixels."""
        return self.pixels.shape[0], self.pixels.shape[1]

    def crop(self, rows: slice, columns: slice = slice(None)) -> Image:
        """These rows and columns, which share their memory with this image."""
        return Image(
            self.pixels[rows, columns], None if self.mask is None else self.mask[rows, columns], self.um_per_px
        )
