"""How well a measurement repeats: the within-subject SD and the intraclass correlation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, fdtri

from aocones.cohort.estimates import grouped
from aocones.cohort.observations import FEWEST_SUBJECTS, Repeat
from aocones.core.types import Array

FEWEST_PAIRS = 5
COEFFICIENT = 1.96 * 2**0.5
"""95% of the differences between two measurements are under this many within-subject SDs."""
_MOST_FREEDOM_A_SUBJECT = 1.25
"""What many pairs are worth if subjects' errors differ by 30%. A few subjects seldom show that they do."""


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% limits."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Variance:
    """An estimate that is distributed as chi-squared."""

    value: float
    degrees_of_freedom: float

    @property
    def sd(self) -> Interval:
        """Its square root."""
        low, high = np.sqrt(self.value * self.degrees_of_freedom / chdtri(self.degrees_of_freedom, [0.025, 0.975]))
        return Interval(self.value**0.5, float(low), float(high))


def shortage_of(repeats: Sequence[Repeat]) -> str:
    """What they lack for an estimate; empty if nothing."""
    subjects = len({each.subject for each in repeats})
    if subjects >= FEWEST_SUBJECTS and len(repeats) >= FEWEST_PAIRS:
        return ""
    return f"needs {FEWEST_PAIRS} pairs from {FEWEST_SUBJECTS} subjects, and has {len(repeats)} from {subjects}"


def within_variance(repeats: Sequence[Repeat]) -> Variance:
    """That of one measurement. Each subject weighs the same.

    A subject's pairs count as independent only as far as the subjects agree on the result.
    """
    subjects = _by_subject(repeats)
    variances = np.array([np.mean(np.diff(pairs) ** 2) / 2 for pairs in subjects])
    count, mean, scatter = len(subjects), float(variances.mean()), float(variances.var(ddof=1))
    most = count**2 / sum(1 / len(pairs) for pairs in subjects)
    # The scatter is itself an estimate, which costs about as much as Student's t does beside the normal.
    shown = 2 * max(count - 3, 0) * mean**2 / scatter if scatter else most
    return Variance(mean, min(max(shown, count), most, _MOST_FREEDOM_A_SUBJECT * count))


def between_variance(subjects: Sequence[Array]) -> Variance:
    """The variance of one value from a new subject, given each subject's values. Each subject weighs the same."""
    means = np.array([own.mean() for own in subjects])
    return Variance(float(means.var(ddof=1) + np.mean([own.var() for own in subjects])), len(subjects) - 1)


def intraclass_correlation(repeats: Sequence[Repeat]) -> Interval:
    """The share of a measurement's variance that is not error. With one pair a subject it is ICC(1,1)."""
    within = within_variance(repeats)
    of_means = between_variance([pairs.mean(axis=1) for pairs in _by_subject(repeats)])
    if not within.value:
        return Interval(1, 1, 1)
    quantiles = fdtri(of_means.degrees_of_freedom, within.degrees_of_freedom, [0.975, 0.025])
    ratios = 2 * of_means.value / within.value / np.array([1, *quantiles])
    return Interval(*((ratios - 1) / (ratios + 1)).tolist())


def in_percent(repeat: Repeat) -> Repeat:
    """Both measurements as percentages of their mean, which must be above zero."""
    mean = (repeat.first + repeat.second) / 2
    return Repeat(repeat.subject, 100 * repeat.first / mean, 100 * repeat.second / mean)


def _by_subject(repeats: Sequence[Repeat]) -> list[Array]:
    subjects = grouped(repeats, lambda each: each.subject).values()
    return [np.array([(each.first, each.second) for each in own], float) for own in subjects]
