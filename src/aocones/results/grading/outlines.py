"""Which cells of a grid an outline covers, in whole-number arithmetic, so that every computer gives the same cells.

Each corner moves to its nearest cell. The region is the cells along the edges, and those whose centres lie inside by
the even-odd rule. This rule is part of the edit log's format: a change to it changes the counts of stored logs. It
gives the cells of OpenCV 5.1's `fillPoly`, which drew the regions of the first logs.
"""

from typing import NamedTuple

import numpy as np

from aocones.core.types import Array, Mask, Shape

_STEPS_PER_CELL = 16
"""Corners are first rounded to this fraction of a cell, as they were for the first logs."""


class _Cell(NamedTuple):
    x: int
    y: int


def cells_covered(corners: Array, shape: Shape) -> Mask:
    """A mask of the cells in an outline. `corners` are x, y in cells, centred on integers, and may lie off the grid."""
    steps = np.rint(_STEPS_PER_CELL * corners).astype(np.int64)
    starts = (steps + _STEPS_PER_CELL // 2) // _STEPS_PER_CELL
    edges = np.stack([starts, np.roll(starts, -1, axis=0)], axis=1)
    cut = edges.copy()
    for index in np.flatnonzero(~_on_grid(edges, shape)):
        cut[index] = _cut_to_grid(_Cell(*edges[index, 0].tolist()), _Cell(*edges[index, 1].tolist()), shape)
    covered = np.zeros(shape, bool)
    _fill_between(covered, edges, cut)
    _draw_lines(covered, cut[_on_grid(cut, shape)])
    return covered


def _on_grid(edges: Array, shape: Shape) -> Mask:
    """Which of the (N, 2, 2) edges have both ends on the grid."""
    return np.asarray(((edges >= 0) & (edges < shape[::-1])).all(axis=(1, 2)))


def _cut_to_grid(start: _Cell, end: _Cell, shape: Shape) -> list[_Cell]:
    """Slides the ends along their edge to the top or bottom row, and then to the first or last column.

    An edge that misses the grid keeps an end outside it.
    """
    ends, last = [start, end], _Cell(shape[1] - 1, shape[0] - 1)
    for axis in (1, 0):
        if any(max(values) < 0 or min(values) > limit for *values, limit in zip(*ends, last, strict=True)):
            break
        for index in (0, 1):
            moved, other = ends[index], ends[1 - index]
            if (border := min(max(moved[axis], 0), last[axis])) != moved[axis]:
                across = moved[1 - axis] + _divide_towards_zero(
                    (border - moved[axis]) * (other[1 - axis] - moved[1 - axis]), other[axis] - moved[axis]
                )
                ends[index] = _Cell(across, border) if axis else _Cell(border, across)
    return ends


def _fill_between(covered: Mask, edges: Array, cut: Array) -> None:
    """Fills each row from its first crossing of an edge to its second, from its third to its fourth, and so on."""
    height, width = covered.shape
    # An edge crosses the rows from its top to just above its bottom, so each row is crossed an even number of times.
    top, bottom = np.sort(edges[..., 1]).clip(0, height).T
    edge, below_top = _each_step(bottom - top)
    rows = top[edge] + below_top
    # It runs through its cut ends. Where those share a row, they keep the rows of the whole edge.
    x0, x1 = cut[edge, :, 0].T
    y0, y1 = np.where(cut[:, :1, 1] == cut[:, 1:, 1], edges[..., 1], cut[..., 1])[edge].T
    whole, remainder = np.divmod((rows - y0) * (x1 - x0), y1 - y0)
    at_or_before, at_or_after = x0 + whole, x0 + whole + (remainder != 0)
    order = np.lexsort((at_or_before + at_or_after, rows))
    enters, leaves = order[::2], order[1::2]
    starts, stops = at_or_after[enters].clip(0, width), (at_or_before[leaves] + 1).clip(0, width)
    for row, start, stop in zip(rows[enters].tolist(), starts.tolist(), stops.tolist(), strict=True):
        covered[row, start:stop] = True


def _draw_lines(covered: Mask, edges: Array) -> None:
    """Marks the cell nearest to each edge at each step along its longer axis. A tie goes towards its left end."""
    runs_left = edges[:, 0, 0] > edges[:, 1, 0]
    left, right = np.where(runs_left[:, None, None], edges[:, ::-1], edges).transpose(1, 0, 2)
    lengths = np.abs(right - left).max(axis=1)
    edge, step = _each_step(lengths + 1)
    move, length = (right - left)[edge], np.maximum(lengths, 1)[edge, None]
    columns, rows = (left[edge] + np.sign(move) * ((2 * np.abs(move) * step[:, None] + length - 1) // (2 * length))).T
    covered[rows, columns] = True


def _each_step(counts: Array) -> tuple[Array, Array]:
    """For counts of 2 and 3: the owners 0, 0, 1, 1, 1 and the steps 0, 1, 0, 1, 2."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def _divide_towards_zero(numerator: int, denominator: int) -> int:
    size = abs(numerator) // abs(denominator)
    return size if (numerator < 0) == (denominator < 0) else -size
