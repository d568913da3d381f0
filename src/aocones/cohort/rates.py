"""The rate of change by group, in percent of the first visit's density a year."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import helmert

from aocones.cohort.estimates import Estimate, GroupData, estimate_groups, grouped
from aocones.cohort.mixed import Path, Point
from aocones.cohort.observations import CASES, Case, FollowUp, Reading
from aocones.core.types import Array
from aocones.manifest.timeline import SHORTEST_YEARS


@dataclass(frozen=True, eq=False)
class Course:
    """The visits of one place, as contrasts that are free of its level.

    Every change shares the error of the first visit. The contrasts do not: their errors are independent, and as large
    as that of one visit.
    """

    path: Path
    years: Array
    percents: Array

    @property
    def information(self) -> float:
        """The variance of one visit's error, over that of the slope."""
        return float(self.years @ self.years)

    @property
    def slope(self) -> float:
        """That of least squares."""
        return float(self.years @ self.percents) / self.information

    @property
    def residual_squares(self) -> float:
        """The sum of the visits' squared distances from the line. It has `len(years) - 1` degrees of freedom."""
        return float(np.sum((self.percents - self.slope * self.years) ** 2))


def estimate_rates(follow_ups: Sequence[FollowUp]) -> list[Estimate]:
    """Each group's mean rate, and their differences. Groups come in the order in which they are first named."""
    return estimate_groups(
        {
            group: GroupData(
                [(each.eye, each.percent) for place in _places(own) for each in place],
                {case: _points(courses(own, case)) for case in CASES},
                "with a usable change over three months or more",
            )
            for group, own in grouped(follow_ups, lambda each: each.eye.group).items()
        }
    )


def courses(follow_ups: Sequence[FollowUp], case: Case) -> list[Course]:
    """Those of the places that were followed for long enough in this case."""
    found = []
    for place in _places(follow_ups):
        visits = [(each.years, value) for each in place if (value := each.percent.case(case)) is not None]
        if visits and max(visits)[0] >= SHORTEST_YEARS:
            years, percents = (helmert(len(visits) + 1) @ np.array([(0, 0), *visits])).T
            found.append(Course((place[0].eye.subject, place[0].eye.side, place[0].place), years, percents))
    return found


def _points(of_places: Sequence[Course]) -> list[Point]:
    return [
        Point(course.path, years, percent)
        for course in of_places
        for years, percent in zip(course.years.tolist(), course.percents.tolist(), strict=True)
    ]


def _places(follow_ups: Sequence[FollowUp]) -> Iterator[list[FollowUp]]:
    for place in grouped(follow_ups, lambda each: (each.eye, each.place)).values():
        is_long = max(each.years for each in place) >= SHORTEST_YEARS
        yield [replace(each, percent=_in_hindsight(each, place) if is_long else Reading()) for each in place]


def _in_hindsight(visit: FollowUp, place: Sequence[FollowUp]) -> Reading:
    """Cones do not regrow, so those that another image shows then or later were not lost."""
    hidden, lost = visit.percent.hidden, visit.percent.lost
    others = [each.percent for each in place if each is not visit and each.years >= visit.years]
    shown = [each.lost for each in others if each.hidden is not None and each.lost is not None]
    if lost is None or not shown:
        return visit.percent
    return Reading() if hidden is None else Reading(hidden, max(lost, min(max(shown), hidden)))
