"""Cone positions in an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aocones.core.errors import InputError
from aocones.core.scale import require_positive
from aocones.core.types import Array, Mask, Shape

UNMARKED_BORDER = 7
"""In pixels. Graders often skip cones this close to an image's edge."""


@dataclass(frozen=True, eq=False)
class Points:
    """Cone positions in an image, from `detect` or from any other tool. `len` gives their number.

    Attributes:
        xy: An (N, 2) array of x, y in pixels, from 0, with pixel centres on integers. It is kept as a read-only copy.
        shape: The image's height and width, in pixels.
        um_per_px: The scale, if it is known.

    Raises:
        AOConesError: If `xy` is not N pairs of finite numbers, it fits `shape` only with x and y swapped, or the scale
            is not above zero.
    """

    xy: Array
    shape: Shape
    um_per_px: float | None = None

    def __post_init__(self) -> None:
        xy = np.array(self.xy, dtype=np.float64)
        if xy.size == 0:
            xy = xy.reshape(0, 2)
        if xy.ndim != 2 or xy.shape[1] != 2 or not np.isfinite(xy).all():
            raise InputError(f"points must be an (N, 2) array of finite x, y; got shape {xy.shape}")
        if not inside(xy, self.shape, -2).all() and inside(xy[:, ::-1], self.shape, -2).all():
            raise InputError(
                f"the points fit {self.shape} only if turned; give them as x, y and shape as height, width"
            )
        require_positive(self.um_per_px, "µm per pixel")
        xy.flags.writeable = False
        object.__setattr__(self, "xy", xy)

    def __repr__(self) -> str:
        return f"Points({len(self):,} positions, shape={self.shape}, um_per_px={self.um_per_px})"

    def __len__(self) -> int:
        return len(self.xy)


def inside(xy: Array, shape: Shape, border: float = 0) -> Mask:
    """Which positions lie more than `border` pixels inside the image's outer edge."""
    x, y = xy.T
    low = border - 0.5
    within: Mask = (x > low) & (y > low) & (x < shape[1] - 1 - low) & (y < shape[0] - 1 - low)
    return within


def values_at(grid: Array, xy: Array, cell: int = 1) -> Array:
    """The value under each position, in a grid whose cells are `cell` pixels wide."""
    values: Array = grid[cells_under(grid, xy, cell)]
    return values


def cells_under(grid: Array, xy: Array, cell: int = 1) -> tuple[Array, Array]:
    """The row and the column of the cell under each position. One beyond the edge gets the nearest cell."""
    columns, rows = np.floor((xy + 0.5) / cell).astype(np.intp).T
    return rows.clip(0, grid.shape[0] - 1), columns.clip(0, grid.shape[1] - 1)


def grid_shape(shape: Sequence[int], cell: int) -> Shape:
    """The shape of the grid of cells `cell` pixels wide that covers an image."""
    return -(-shape[0] // cell), -(-shape[1] // cell)
