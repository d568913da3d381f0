"""The rate of change over three or more visits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aocones.visits.change import Change
from aocones.visits.register import FEWEST_CONES

_SHORTEST_YEARS = 0.25
"""Over less, a rate per year is mostly error, multiplied."""


@dataclass(frozen=True)
class Rate:
    """In percent of the first visit's density, per year."""

    value: float
    low: float
    high: float
    visits: int


def rate_per_year(changes: Sequence[Change], years: Sequence[float]) -> Rate | None:
    """`changes` are from one first visit, `years` before each. All are measured on the retina that all share."""
    if len({0, *years}) < 3 or max(years) < _SHORTEST_YEARS:
        return None
    common = np.logical_and.reduce([change.common for change in changes])
    shared = [change.within(common) for change in changes]
    if shared[0].count_before < FEWEST_CONES:
        return None
    times, percents = np.array([0, *years]), np.array([0, *(change.density_change_percent for change in shared)])
    slope, intercept = np.polyfit(times, percents, 1).tolist()
    scatter = np.sqrt(np.sum((percents - slope * times - intercept) ** 2) / (len(times) - 2))
    # A limit is of a difference of two visits. A few points can lie on a line by luck, so it is the least error.
    error = max(max(change.limit_percent for change in shared) / 2**0.5, 1.96 * float(scatter))
    margin = error / float(np.linalg.norm(times - times.mean()))
    return Rate(slope, slope - margin, slope + margin, len(times))
