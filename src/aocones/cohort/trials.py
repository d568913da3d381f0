"""How many subjects a trial would need to show a difference in the rate of loss.

The trial has two equal arms, images one place in one eye of each subject at its start and its end, and compares the
arms by a two-sided t-test at 5%, with a power of 80%. No subject drops out.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean

import numpy as np
from scipy.special import nctdtr, ndtri, stdtrit

from aocones.cohort.estimates import Estimate, grouped
from aocones.cohort.observations import CASES, FEWEST_SUBJECTS, FollowUp
from aocones.cohort.rates import Course, courses
from aocones.cohort.repeatability import FEWEST_PAIRS, Variance, between_variance

_YEARS = (1, 2)
_SLOWINGS_PERCENT = (30, 50)
_DIFFERENCES = (1, 2, 5)
"""In percent a year. They are used where there is no loss to slow."""
_QUANTILE = 0.975
_POWER = 0.8


@dataclass(frozen=True)
class TrialSize:
    """The subjects in each arm of one trial."""

    years: float
    difference: float
    """Between the arms' rates, in percent a year."""
    slowing_percent: float | None
    """The difference as a share of the group's rate, if the group is shown to lose cones."""
    subjects: int
    subjects_if_lost: int
    """For the same difference, with the spread that the rates have if unsettled cones are lost."""
    subjects_high: int
    """At the upper 95% limit of the spread, in the worse case."""


@dataclass(frozen=True)
class TrialPlan:
    """The trials that could be run in subjects like those of one group."""

    group: str | None
    """None if no rates are known. The sizes then allow for measurement error alone, and a real trial needs more."""
    sizes: tuple[TrialSize, ...] = ()
    error_sd: float | None = None
    """Of one measurement, in percent."""
    rate_sd: float | None = None
    """Of the true rates of single places in different subjects, in percent a year, if unsettled cones are hidden."""
    withheld: str = ""
    """Why there are no sizes."""


def subjects_per_arm(difference: float, sd: float) -> int:
    """The fewest that give the t-test its power, and never too few for an estimate."""
    # The normal distribution gives a few too few.
    subjects = max(math.ceil(2 * (float(ndtri(_QUANTILE) + ndtri(_POWER)) * sd / difference) ** 2), FEWEST_SUBJECTS)
    while sd and _chance_of_missing(difference / sd, subjects) > 1 - _POWER:
        subjects += 1
    return subjects


def _chance_of_missing(effect: float, subjects: int) -> float:
    freedom = 2 * subjects - 2
    return float(nctdtr(freedom, effect * (subjects / 2) ** 0.5, stdtrit(freedom, _QUANTILE)))


def plan_from_repeats(error: Variance) -> TrialPlan:
    """The least that a trial needs, as if all subjects had one rate. `error` is that of one measurement, in percent."""
    sizes = []
    for years, difference in product(_YEARS, _DIFFERENCES):
        usual, high = (subjects_per_arm(difference, 2**0.5 * sd / years) for sd in (error.sd.value, error.sd.high))
        sizes.append(TrialSize(years, difference, None, usual, usual, high))
    return TrialPlan(None, tuple(sizes), error.sd.value)


def plan_for_group(rate: Estimate, follow_ups: Sequence[FollowUp], same_day: Variance | None) -> TrialPlan:
    """From one group's `rate` and `follow_ups`, and the error of one measurement that `same_day` repeats show."""
    if rate.figure is None:
        return TrialPlan(rate.group, withheld=rate.withheld)
    cases = [courses(follow_ups, case) for case in CASES]
    if (error := _error_variance(cases[0], same_day)) is None:
        return TrialPlan(rate.group, withheld="the error of a measurement needs same-day repeats, or more visits")
    sizes = []
    for years, (difference, slowing) in product(_YEARS, _targets(rate)):
        hidden, lost = (_variance_in_trial(each, error, years).sd for each in cases)
        spreads = hidden.value, lost.value, max(hidden.high, lost.high)
        sizes.append(TrialSize(years, difference, slowing, *(subjects_per_arm(difference, sd) for sd in spreads)))
    return TrialPlan(rate.group, tuple(sizes), error**0.5, _variance_in_trial(cases[0], error, math.inf).sd.value)


def _targets(rate: Estimate) -> Iterator[tuple[float, float | None]]:
    if rate.figure and rate.figure.high < 0:
        return ((-rate.figure.hidden * slowing / 100, slowing) for slowing in _SLOWINGS_PERCENT)
    return ((difference, None) for difference in _DIFFERENCES)


def _error_variance(places: Sequence[Course], same_day: Variance | None) -> float | None:
    """Visits months apart often scatter more about their line than repeats differ, and then their scatter holds."""
    variances = [same_day.value] if same_day else []
    if (freedom := sum(len(each.years) - 1 for each in places)) >= FEWEST_PAIRS:
        variances.append(sum(each.residual_squares for each in places) / freedom)
    return max(variances, default=None)


def _variance_in_trial(places: Sequence[Course], error: float, years: float) -> Variance:
    """The variance of the places' slopes, with the trial's measurement error in place of the study's."""
    subjects = grouped(places, lambda each: each.path[0]).values()
    seen = between_variance([np.array([each.slope for each in own]) for own in subjects])
    from_error = fmean(fmean(error / each.information for each in own) for own in subjects)
    return Variance(max(seen.value - from_error, 0) + 2 * error / years**2, seen.degrees_of_freedom)
