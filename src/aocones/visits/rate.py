"""The rate of change over three or more visits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aocones.registration.register import FEWEST_CONES
from aocones.visits.change import Change
from aocones.visits.zones import Zone

_SHORTEST_YEARS = 0.25
"""Over a shorter time than this, a rate per year is mostly error, multiplied."""
_LEFT_OUT = (Zone.OUTSIDE, Zone.NOT_COMPARED)


@dataclass(frozen=True)
class Rate:
    """A slope and its 95% limits, in percent of the first visit's density per year."""

    value: float
    low: float
    high: float
    visits: int


def rate_per_year(changes: Sequence[Change], years: Sequence[float]) -> Rate | None:
    """Fit a rate to `changes` from one first visit, `years` before each, on the retina that all of them share.

    A visit whose verdict is `cannot_tell` has no part in it. None if too few visits, months or cones remain.
    """
    usable = [(change, time) for change, time in zip(changes, years, strict=True) if not change.doubt]
    times = np.array([0, *(time for _, time in usable)])
    if len(set(times)) < 3 or times.max() < _SHORTEST_YEARS:
        return None
    common = np.logical_and.reduce([~np.isin(change.zones.grid, _LEFT_OUT) for change, _ in usable])
    shared = [change.within(common) for change, _ in usable]
    if shared[0].count_before < FEWEST_CONES:
        return None
    percents = np.array([0, *(change.density_change_percent for change in shared)])
    slope, intercept = np.polyfit(times, percents, 1).tolist()
    scatter = np.sqrt(np.sum((percents - slope * times - intercept) ** 2) / (len(times) - 2))
    # A limit is of a difference of two visits. A few points can lie on a line by luck, so it is the least error.
    error = max(max(change.limit_percent for change in shared) / 2**0.5, 1.96 * float(scatter))
    margin = error / float(np.linalg.norm(times - times.mean()))
    # The interval also holds the slope that the visits give if their unsettled cones are lost.
    unsettled = np.array([0, *(change.unsettled_share for change in shared)])
    if_lost = float(np.polyfit(times, (100 + percents) * (1 - unsettled), 1)[0])
    return Rate(slope, min(slope, if_lost) - margin, max(slope, if_lost) + margin, len(times))
