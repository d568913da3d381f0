"""Cutting a large image into tiles. Each reads a margin and owns a core."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from aocones.core.threads import PIXELS_A_THREAD, thread_count
from aocones.core.types import Array, Mask, Shape


@dataclass(frozen=True)
class Tile:
    """The rows and columns that are read, `window`, and those inside it whose results are kept, `core`."""

    window: tuple[slice, slice]
    core: tuple[slice, slice]

    @property
    def origin(self) -> tuple[int, int]:
        """The window's top row and left column."""
        return self.window[0].start, self.window[1].start

    @property
    def core_in_window(self) -> tuple[slice, slice]:
        """The core's rows and columns, counted from the window's corner."""
        (rows, columns), (top, left) = self.core, self.origin
        return slice(rows.start - top, rows.stop - top), slice(columns.start - left, columns.stop - left)

    def owns(self, xy: Array) -> Mask:
        """Which of the image's positions lie in the core."""
        (rows, columns), (x, y) = self.core, np.floor(xy + 0.5).T
        owned: Mask = (y >= rows.start) & (y < rows.stop) & (x >= columns.start) & (x < columns.stop)
        return owned


def round_up(value: int, multiple: int) -> int:
    """The least multiple of `multiple` that is not under `value`."""
    return -(-value // multiple) * multiple


def cut_tiles(
    shape: Shape, side: int, margin: int, stride: int, wanted: Mask | None = None, cell: int = 1
) -> Iterator[Tile]:
    """Cores of at most about `side` pixels, trimmed to the `wanted` cells, which are `cell` pixels wide.

    Windows start on the network's grid, which is what makes tiled equal whole.
    """
    margin = round_up(margin, stride)

    def spans(length: int) -> list[slice]:
        parts = -(-length // side)
        step = round_up(-(-length // parts), stride)
        return [slice(start, min(start + step, length)) for start in range(0, length, step)]

    def trimmed(span: slice, used: Mask | np.bool_) -> slice:
        first, last = (span.start + cell * np.flatnonzero(used)[[0, -1]]).tolist()
        return slice(first // stride * stride, min(round_up(last + cell, stride), span.stop))

    for rows, columns in product(*map(spans, shape)):
        if wanted is not None:
            cells = wanted[in_cells((rows, columns), cell)]
            if not cells.any():
                continue
            rows, columns = trimmed(rows, cells.any(axis=1)), trimmed(columns, cells.any(axis=0))
        yield Tile((_widened(rows, margin, shape[0]), _widened(columns, margin, shape[1])), (rows, columns))


def cut_strips(shape: Shape, margin: int, stride: int) -> list[Tile]:
    """Rows of the whole width, one for each thread if the image is large enough to repay them."""
    count = max(1, min(thread_count(), shape[0] * shape[1] // PIXELS_A_THREAD, shape[0] // (2 * margin)))
    step, columns = round_up(-(-shape[0] // count), stride), slice(0, shape[1])
    cores = (slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step))
    return [Tile((_widened(rows, margin, shape[0]), columns), (rows, columns)) for rows in cores]


def _widened(span: slice, margin: int, length: int) -> slice:
    return slice(max(span.start - margin, 0), min(span.stop + margin, length))


def in_cells(window: tuple[slice, slice], cell: int) -> tuple[slice, ...]:
    """The rows and columns of a grid of cells `cell` pixels wide that cover a window of pixels."""
    return tuple(slice(span.start // cell, -(-span.stop // cell)) for span in window)


def expand(grid: Array, factor: int, shape: Shape) -> Array:
    """Each value of `grid` as a square `factor` wide, cut to `shape`."""
    return grid.repeat(factor, 0).repeat(factor, 1)[: shape[0], : shape[1]]
