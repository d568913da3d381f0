"""The rate at which a figure changes over several visits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aocones.core.types import Array
from aocones.manifest.timeline import SHORTEST_YEARS


@dataclass(frozen=True)
class Rate:
    """A slope per year and its 95% limits."""

    value: float
    low: float
    high: float
    visits: int


def fit_rate(
    years: Array, values: Sequence[float], other_case: Sequence[float], least_errors: tuple[float, float]
) -> Rate | None:
    """The least-squares slope of `values`. None if the `years` span too short a time.

    Its limits also hold the slope of `other_case`: the values if unsettled cones are lost. A few points can lie on a
    line by luck, so the 95% error of one visit is taken to be at least `least_errors`: downwards and upwards.
    """
    if len(years) < 2 or np.ptp(years) < SHORTEST_YEARS:
        return None
    # Measured from the first, a figure that never changes has a slope of exactly zero.
    changes, other_changes = (np.subtract(each, each[0]) for each in (values, other_case))
    slope, intercept = (np.polyfit(years, changes, 1) + 0).tolist()
    scatter = np.sqrt(np.sum((changes - slope * years - intercept) ** 2) / max(len(years) - 2, 1))
    down, up = (np.maximum(least_errors, 1.96 * scatter) / np.linalg.norm(years - years.mean())).tolist()
    other = float(np.polyfit(years, other_changes, 1)[0])
    return Rate(slope, min(slope, other) - down, max(slope, other) + up, len(years))
