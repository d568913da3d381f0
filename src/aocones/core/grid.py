"""How a file's own grid of pixels relates to the upright, square pixels that are measured."""

import math
from dataclasses import dataclass

import numpy as np

from aocones.core.types import Array, Shape

ORIENTATIONS = {
    1: (False, False, False),
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
"""For each orientation tag of TIFF 6.0 and Exif: whether to transpose, then reverse the rows, then the columns."""


@dataclass(frozen=True)
class StoredGrid:
    """The pixels as a file stores them, which is how ImageJ, MATLAB and napari number them."""

    shape: Shape
    orientation: int = 1
    """The file's tag, from 1 to 8."""
    aspect: float = 1
    """A stored pixel's height over its width. The measured pixels are squares of the same area."""

    @property
    def turn(self) -> tuple[bool, bool, bool]:
        """Whether to transpose the stored pixels, then reverse the rows, then the columns."""
        return ORIENTATIONS[self.orientation]

    @property
    def upright_shape(self) -> Shape:
        """The height and width after turning, and before the pixels are made square."""
        return (self.shape[1], self.shape[0]) if self.turn[0] else self.shape

    @property
    def pixel_sides(self) -> tuple[float, float]:
        """A stored pixel's width and height, in measured pixels."""
        return 1 / math.sqrt(self.aspect), math.sqrt(self.aspect)

    @property
    def stretch(self) -> tuple[float, float]:
        """Measured pixels per stored pixel, along the upright image's x and y."""
        width, height = self.pixel_sides
        return (height, width) if self.turn[0] else (width, height)

    @property
    def measured_shape(self) -> Shape:
        """The height and width once the image is upright and its pixels are square."""
        (height, width), (across, down) = self.upright_shape, self.stretch
        return max(1, round(height * down)), max(1, round(width * across))

    @property
    def is_measured_as_stored(self) -> bool:
        """Whether the pixels need neither turning nor stretching."""
        return self.aspect == 1 and not any(self.turn)

    def to_measured(self, xy: Array) -> Array:
        """Positions among the stored pixels, as positions in the measured image."""
        if self.is_measured_as_stored:
            return xy
        upright = self._mirrored(xy[:, ::-1] if self.turn[0] else xy)
        return np.asarray((upright + 0.5) * self.stretch - 0.5)

    def to_stored(self, xy: Array) -> Array:
        """Positions in the measured image, as positions among the stored pixels."""
        if self.is_measured_as_stored:
            return xy
        unmirrored = self._mirrored((xy + 0.5) / self.stretch - 0.5)
        return unmirrored[:, ::-1] if self.turn[0] else unmirrored

    def _mirrored(self, xy: Array) -> Array:
        _, rows_reversed, columns_reversed = self.turn
        return np.where([columns_reversed, rows_reversed], np.array(self.upright_shape[::-1]) - 1 - xy, xy)
