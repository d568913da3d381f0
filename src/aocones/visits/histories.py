"""What each visit shows of each cone, and what that adds up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.types import Array
from aocones.visits.series import Series
from aocones.visits.tracks import FIRM, REACH, ROOM
from aocones.visits.visit import Visit
from aocones.visits.zones import Zone


class Sight(IntEnum):
    """What one visit shows in a cone's place."""

    UNKNOWN = 0
    """The visit does not show that retina well enough."""
    SEEN = 1
    NOT_SEEN = 2
    LOST = 3
    """It is in a patch that has lost its cones."""


class Fate(IntEnum):
    """What became of a cone, by all the visits since the first that showed it."""

    PRESENT = 0
    RETURNED = 1
    """It went unseen and came back, so it was only dim."""
    MISSING = 2
    """It went unseen at the last visit that showed its place. It may only be dim."""
    LOST = 3
    """It is in a lost patch; or it was clear, and then went unseen at the last two visits that showed its place."""
    UNKNOWN = 4
    """It has not gone unseen, but the last visit does not show its place."""


@dataclass(frozen=True, eq=False)
class Sightings:
    """One image's marks, in the first image's pixels. A `clarity` is a score over that of a clear mark."""

    xy: Array
    clarity: Array

    @classmethod
    def of(cls, visit: Visit, xy: Array) -> Sightings:
        """`xy` are the places of its marks in the first image."""
        return cls(xy.astype(np.float32), (visit.found.scores / visit.clear_score).astype(np.float16))

    @property
    def firm(self) -> Array:
        """The x, y of those that are taken for cones."""
        return self.xy[self.clarity >= FIRM]


@dataclass(frozen=True, eq=False)
class Histories:
    """Every cone that any visit of a series shows firmly."""

    xy: Array
    sights: Array
    """A `Sight` for each cone and each visit."""
    fates: Array


def cone_histories(series: Series, later: Sequence[Sequence[Sightings]]) -> Histories:
    """`later` holds the marks of each later visit's images."""
    first = Sightings.of(series.first, series.first.xy)
    xy, spacing = _all_cones(series, first, [each for visit in series.trusted for each in later[visit - 1]])
    sights, was_clear = np.zeros((len(xy), len(later) + 1), np.uint8), np.zeros(len(xy), bool)
    is_in_view = np.zeros(sights.shape, bool)
    for visit, images in {0: [first], **{visit: later[visit - 1] for visit in series.trusted}}.items():
        zones = series.ledgers[visit - 1].zones.at(xy) if visit else series.first.shows(xy) * np.uint8(Zone.COMPARED)
        is_measured = np.isin(zones, (Zone.COMPARED, Zone.GAINED))
        sights[is_measured, visit] = Sight.NOT_SEEN
        for marks in images:
            distance, nearest = nearest_to(quick_tree(marks.xy), xy)
            is_near, clarity = distance <= REACH * spacing, marks.clarity[nearest]
            sights[is_near & (is_measured | (clarity >= FIRM)), visit] = Sight.SEEN
            was_clear |= is_near & (clarity >= 1)
        sights[zones == Zone.LOST, visit] = Sight.LOST
        is_in_view[:, visit] = zones != Zone.OUTSIDE
    # A cone that was hidden between two sightings has come back too.
    sights[is_in_view & (sights == Sight.UNKNOWN) & np.logical_and(*_seen_by_and_from(sights))] = Sight.NOT_SEEN
    return Histories(xy, sights, _fates(sights, was_clear))


def _all_cones(series: Series, first: Sightings, later: Sequence[Sightings]) -> tuple[Array, Array]:
    """Their x, y and their spacings: those of the first image, then those that were too dim for it."""
    xy, tree, sizes = first.firm, quick_tree(first.xy), series.first.found.sizes
    spacing = sizes[first.clarity >= FIRM]
    for marks in later:
        new = marks.firm[series.first.covers(marks.firm)]
        distance = nearest_to(quick_tree(xy), new)[0]
        new, distance = (each[distance > ROOM * sizes.min()] for each in (new, distance))
        own = sizes[nearest_to(tree, new)[1]]
        xy, spacing = np.vstack([xy, new[distance > ROOM * own]]), np.r_[spacing, own[distance > ROOM * own]]
    return xy, spacing


def _seen_by_and_from(sights: Array) -> tuple[Array, Array]:
    """For each cone and visit: whether it was seen then or earlier, and whether then or later."""
    seen = sights == Sight.SEEN
    return np.logical_or.accumulate(seen, axis=1), np.logical_or.accumulate(seen[:, ::-1], axis=1)[:, ::-1]


def _fates(sights: Array, was_clear: Array) -> Array:
    seen, unseen = sights == Sight.SEEN, sights == Sight.NOT_SEEN
    seen_before, seen_after = _seen_by_and_from(sights)
    misses = np.count_nonzero(unseen & ~seen_after, axis=1)
    is_lost = ((sights == Sight.LOST) & ~seen_after).any(axis=1) | ((misses >= 2) & was_clear)
    cases = is_lost, misses > 0, (~seen & (sights != Sight.UNKNOWN) & seen_before & seen_after).any(axis=1), seen[:, -1]
    return np.select(cases, (Fate.LOST, Fate.MISSING, Fate.RETURNED, Fate.PRESENT), Fate.UNKNOWN).astype(np.uint8)
