"""A rectangle on an image."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from aocones.core.errors import SettingsError
from aocones.core.types import Array, Mask, Shape


@dataclass(frozen=True)
class Window:
    """A rectangle on an image, in the coordinates of points: a whole image's edges start at −0.5.

    Attributes:
        left, right: The x of its sides, in pixels.
        top, bottom: The y of its upper and lower edges. y grows downwards.

    Raises:
        AOConesError: If its width or height is not a finite number above zero.
    """

    left: float
    top: float
    right: float
    bottom: float

    def __post_init__(self) -> None:
        if not (0 < self.width < math.inf and 0 < self.height < math.inf):
            raise SettingsError("a window needs a width and a height above zero, and must lie on the image")

    @classmethod
    def of(cls, shape: Shape) -> Self:
        """The window that covers a whole image, whose `shape` is its height and width."""
        return cls(-0.5, -0.5, shape[1] - 0.5, shape[0] - 0.5)

    @classmethod
    def around(cls, centre: Iterable[float], side: float) -> Self:
        """The square that is `side` pixels wide and has the x, y of `centre` as its middle."""
        x, y = map(float, centre)
        return cls(x - side / 2, y - side / 2, x + side / 2, y + side / 2)

    @property
    def width(self) -> float:
        """The distance from its left edge to its right, in pixels."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """The distance from its top edge to its bottom, in pixels."""
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        """The x, y of its middle."""
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def within(self, other: Window) -> Self:
        """The part of it that lies inside `other`. Raises an `AOConesError` if they do not overlap."""
        starts = max(self.left, other.left), max(self.top, other.top)
        return type(self)(*starts, min(self.right, other.right), min(self.bottom, other.bottom))

    def holds(self, xy: Array) -> Mask:
        """Which of the (N, 2) positions `xy` lie strictly inside it. NaN does not."""
        x, y = xy.T
        held: Mask = (x > self.left) & (x < self.right) & (y > self.top) & (y < self.bottom)
        return held

    def slices(self, cell: int = 1) -> tuple[slice, slice]:
        """The rows and columns that it covers, in a grid of `cell` pixels; at least one of each."""

        def span(start: float, stop: float) -> slice:
            first = max(0, round((start + 0.5) / cell))
            return slice(first, max(first + 1, round((stop + 0.5) / cell)))

        return span(self.top, self.bottom), span(self.left, self.right)
