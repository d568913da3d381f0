"""Sums over the neighbourhood of each small square of an image, by which marks are judged together."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aocones.core.points import cells_under, grid_shape
from aocones.core.types import Array, Shape

REGION = 16
"""The side of a square, in pixels."""
SPAN = 15
"""The width of a neighbourhood, in regions."""
_SIGMA = 48
"""The SD of a neighbourhood, in pixels."""


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """The regions of an image of this `shape`, with marks at `xy`. `values` are one for each mark."""

    xy: Array
    shape: Shape

    def totals(self, values: Array) -> Array:
        """Per region, the sum over the marks in it."""
        grid = grid_shape(self.shape, REGION)
        return np.bincount(self._places, values, math.prod(grid)).astype(np.float32).reshape(grid)

    def sums(self, values: Array) -> Array:
        """Per region, the mean of the `totals` over its neighbourhood."""
        return cv2.GaussianBlur(self.totals(values), (SPAN, SPAN), _SIGMA / REGION, borderType=cv2.BORDER_REFLECT)

    def means(self, values: Array) -> Array:
        """Per region, the mean over the marks of its neighbourhood."""
        return np.asarray(self.sums(values) / self._marks)

    def at_marks(self, regions: Array) -> Array:
        """Per mark, the value of its region."""
        return np.asarray(regions.take(self._places))

    @cached_property
    def _marks(self) -> Array:
        return self.sums(np.ones(len(self.xy))) + 1e-9

    @cached_property
    def _places(self) -> Array:
        grid = np.empty(grid_shape(self.shape, REGION), bool)
        return np.asarray(np.ravel_multi_index(cells_under(grid, self.xy, REGION), grid.shape))
