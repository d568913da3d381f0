"""Regions that a user has drawn. The results folder keeps their outlines, so it does not need their files again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from aocones.core.grid import StoredGrid
from aocones.core.types import Array

if TYPE_CHECKING:
    from aocones.results.records import Record

_CORNERS = 200
"""A side is cut into pieces no longer than an outline's length over this, so that it bends with a warp."""


@dataclass(frozen=True)
class DrawnRegion:
    """One selection."""

    name: str
    stem: str
    """Of the record of the image that it was drawn on."""
    outlines: tuple[tuple[tuple[float, float], ...], ...]
    """The x, y of their corners, among the pixels as the image's file stores them. One within another is a hole."""

    def is_on(self, record: Record) -> bool:
        """Whether it was drawn on this image, or on the other of its pair."""
        return self.stem in (record.stem, record.pairing and record.pairing.stem)

    def outlines_on(self, record: Record) -> list[Array]:
        """In the measured pixels of an image that it `is_on`."""
        shift = record.pairing.shift if record.pairing and self.stem != record.stem else (0, 0)
        grid = record.stored_grid or StoredGrid(record.shape)
        return [_with_more_corners(grid.to_measured(np.array(each))) - shift for each in self.outlines]


def _with_more_corners(corners: Array) -> Array:
    closed = np.vstack([corners, corners[:1]])
    lengths = np.r_[0, np.cumsum(np.hypot(*np.diff(closed, axis=0).T))]
    along = np.union1d(lengths, np.linspace(0, lengths[-1], _CORNERS))
    return np.column_stack([np.interp(along, lengths, each) for each in closed.T])
