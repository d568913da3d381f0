"""A comparison in a few bytes a cone, from which the change in any part of the retina can be worked out."""

from dataclasses import dataclass, replace
from enum import IntFlag, auto
from functools import cached_property

import cv2
import numpy as np

from aocones.core.points import cells_under
from aocones.core.types import Array, Mask
from aocones.visits.balance import Balance
from aocones.visits.field import FieldChange, Tally, field_change
from aocones.visits.patches import LARGE_PATCH
from aocones.visits.repeatability import Repeatability
from aocones.visits.tracks import FADED, FAINT, FIRM, Tracks
from aocones.visits.zones import CELLS_A_SPACING, Zone, Zones, disc

Box = tuple[slice, slice]
"""Rows and columns of a grid."""


class Fact(IntFlag):
    """What is known of one mark. `Tracks` defines each."""

    FIRM = auto()
    CLEAR = auto()
    RELIABLE = auto()
    MISSING = auto()
    FADED = auto()
    RETURNS = auto()


@dataclass(frozen=True, eq=False)
class Entries:
    """Marks, each with the square of the zones' grid that it lies in and its facts."""

    rows: Array
    columns: Array
    facts: Array

    @classmethod
    def at(cls, zones: Zones, xy: Array, facts: Array | None = None) -> Entries:
        """Marks at these x, y of the first visit."""
        rows, columns = (each.astype(np.int32) for each in cells_under(zones.grid, xy, zones.cell))
        return cls(rows, columns, np.zeros(len(xy), np.uint8) if facts is None else facts)

    def __len__(self) -> int:
        return len(self.facts)

    def __getitem__(self, which: Mask) -> Entries:
        return Entries(self.rows[which], self.columns[which], self.facts[which])

    def __add__(self, other: Entries) -> Entries:
        return Entries(np.r_[self.rows, other.rows], np.r_[self.columns, other.columns], np.r_[self.facts, other.facts])

    def have(self, facts: Fact) -> Mask:
        """Which marks have all of these facts."""
        have: Mask = self.facts & facts.value == facts.value
        return have

    def under(self, grid: Array) -> Array:
        """The value of each mark's square."""
        return np.asarray(grid[self.rows, self.columns])

    def inside(self, box: Box) -> Entries:
        """Those in `box`, numbered from its corner."""
        rows, columns = self.rows - box[0].start, self.columns - box[1].start
        is_inside = (rows >= 0) & (columns >= 0) & (self.rows < box[0].stop) & (self.columns < box[1].stop)
        return Entries(rows, columns, self.facts)[is_inside]

    def tally(self) -> Tally:
        """What became of them at the other visit."""
        reliable, missing = self.have(Fact.RELIABLE), self.have(Fact.MISSING)
        count = max(int(reliable.sum()), 1)
        kinds = (
            reliable & missing,
            reliable & self.have(Fact.FADED),
            ~reliable & missing,
            reliable & missing & self.have(Fact.RETURNS),
        )
        return Tally(count, *(int(kind.sum()) / count for kind in kinds))


def _facts_of(cones: Tracks) -> Array:
    facts = np.zeros(len(cones), np.uint8)
    for fact, holds in (
        (Fact.FIRM, cones.clarity >= FIRM),
        (Fact.CLEAR, cones.clarity >= 1),
        (Fact.RELIABLE, cones.reliable),
        (Fact.MISSING, cones.missing),
        (Fact.FADED, (cones.clarity_there >= FAINT) & (cones.clarity_there < FADED)),
        (Fact.RETURNS, cones.returns),
    ):
        facts[holds] |= fact.value
    return facts


@dataclass(frozen=True, eq=False)
class Ledger:
    """One later visit against the first, on the grid of `zones`."""

    zones: Zones
    marks: Entries
    """All the first visit's marks, with no facts."""
    earlier: Entries
    later: Entries
    """Each visit's marks that could be followed to the other."""
    fault: str = ""
    """Why nothing can be told from one of the two images, if that is so."""

    @classmethod
    def of(cls, zones: Zones, marks: Array, earlier: Tracks, later: Tracks, fault: str) -> Ledger:
        """`marks` are the x, y of all the first visit's."""
        followed = Entries.at(zones, earlier.xy, _facts_of(earlier)), Entries.at(zones, later.there, _facts_of(later))
        return cls(zones, Entries.at(zones, marks), *followed, fault)

    @classmethod
    def blank(cls, zones: Zones) -> Ledger:
        """That of a visit which shows none of the retina of `zones`."""
        none = Entries.at(zones, np.empty((0, 2)))
        return cls(replace(zones, grid=np.zeros_like(zones.grid)), none, none, none)

    def with_squares_of(self, other: Ledger, squares: Mask) -> Ledger:
        """This ledger, but for the `squares` in which `other` takes its place."""

        def mixed(own: Entries, others: Entries) -> Entries:
            return own[~own.under(squares)] + others[others.under(squares)]

        zones = replace(self.zones, grid=np.where(squares, other.zones.grid, self.zones.grid))
        entries = mixed(self.marks, other.marks), mixed(self.earlier, other.earlier), mixed(self.later, other.later)
        return Ledger(zones, *entries, self.fault)

    def inside(self, box: Box) -> Ledger:
        """The part in `box`, numbered from its corner."""
        entries = self.marks.inside(box), self.earlier.inside(box), self.later.inside(box)
        return Ledger(replace(self.zones, grid=self.zones.grid[box]), *entries, self.fault)

    def scattered_change(self, part: Mask) -> FieldChange:
        """The change in these squares, outside any patches."""
        compared = part & (self.zones.grid == Zone.COMPARED)
        return field_change(*(each[each.under(compared)].tally() for each in (self.earlier, self.later)))

    def balance(self, part: Mask, repeatability: Repeatability | None) -> Balance:
        """The change in these squares."""
        grid = self.zones.grid * part

        def by_zone(entries: Entries, facts: Fact) -> list[int]:
            counts: list[int] = np.bincount(entries.under(grid)[entries.have(facts)], minlength=len(Zone)).tolist()
            return counts

        clear, marks = by_zone(self.earlier, Fact.CLEAR), by_zone(self.marks, Fact(0))
        clear[Zone.GAINED] = by_zone(self.later, Fact.CLEAR)[Zone.GAINED]
        return Balance(
            own_field=self.scattered_change(part),
            marks=marks,
            clear_cones=clear,
            areas_px=(np.bincount(self.zones.grid[part], minlength=len(Zone)) * self.zones.cell**2).tolist(),
            lost_cones=by_zone(self.earlier, Fact.FIRM)[Zone.LOST],
            open_edge_px=int(np.count_nonzero(self._open_edge & part)) * self.zones.cell**2,
            has_open_patch=int(self._in_open_patches.under(part).sum()) >= LARGE_PATCH,
            fault=self.fault,
            repeatability=repeatability,
        )

    @cached_property
    def possible_lesions(self) -> Mask:
        """The squares that are lost, or lie in an unsettled patch that is large enough to be a lesion."""
        patches = np.asarray(cv2.connectedComponents((self.zones.grid == Zone.UNSETTLED).view(np.uint8))[1])
        return self.zones.are(Zone.LOST) | np.isin(patches, np.unique(self._in_open_patches.under(patches)))

    @cached_property
    def _open_edge(self) -> Mask:
        """The squares that adjoin a lost patch and may belong to it: unsettled, or under a faint mark that has gone."""
        lost, unsettled = self.zones.are(Zone.LOST), self.zones.are(Zone.UNSETTLED)
        joined = np.asarray(cv2.connectedComponents(_widened(lost | unsettled, 0.5).view(np.uint8))[1])
        marks, gone = self.earlier, np.zeros_like(lost)
        faint = marks[marks.have(Fact.MISSING) & ~marks.have(Fact.FIRM) & marks.under(_widened(lost, 3) & ~lost)]
        gone[faint.rows, faint.columns] = True
        return np.asarray((unsettled & np.isin(joined, np.unique(joined[lost]))) | (_widened(gone, 0.5) & ~lost))

    @cached_property
    def _in_open_patches(self) -> Entries:
        """The firm cones of the unsettled patches that are large enough to be a lesion."""
        unsettled = self.zones.grid == Zone.UNSETTLED
        cones = self.earlier[self.earlier.have(Fact.FIRM) & self.earlier.under(unsettled)]
        patches = cones.under(cv2.connectedComponents(unsettled.view(np.uint8))[1])
        return cones[np.bincount(patches)[patches] >= LARGE_PATCH]


def _widened(squares: Mask, spacings: float) -> Mask:
    return cv2.dilate(squares.view(np.uint8), disc(spacings * CELLS_A_SPACING)).view(bool)
