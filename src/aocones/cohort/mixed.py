"""The mixed-effects model of one group, and intervals that hold for few subjects.

A value is `x * (mean + the subject's effect + the eye's + the place's) + error`, where x is 1 for a density and time
for a change. The variances are fitted by REML, and give each subject its weight. The model's own standard error takes
them as known, which is far from true in a small cohort. So the interval comes from the scatter of the subjects: it is
the cluster-robust one of Bell and McCaffrey, known as CR2, with its Satterthwaite degrees of freedom.
"""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from aocones.core.types import Array

type Path = tuple[str, ...]
"""A subject, and then each unit within the one before it, such as an eye and a place."""
_LARGEST_RATIO = 1e8
"""Of an effect's variance to the error's. Beyond it the error is nothing, and the weights no longer change."""
_FEWEST_TO_WEIGH = 5
"""Fewer subjects say too little of their own variance to be weighted by it, so they weigh the same."""
_OPTIMISERS = ("powell", "lbfgs")
"""The default one often stops short of the best fit when a variance is near zero."""


@dataclass(frozen=True)
class Point:
    """One value of the model."""

    path: Path
    x: float
    value: float


@dataclass(frozen=True)
class Mean:
    """A mean, or a difference of two, with what its interval needs."""

    value: float
    influences: Mapping[str, float]
    """Each subject's part in its error. Their squares add up to its variance."""
    degrees_of_freedom: float

    @property
    def variance(self) -> float:
        """The square of its standard error."""
        return sum(each**2 for each in self.influences.values())

    def interval(self, span: float) -> tuple[float, float]:
        """95% limits for one end of a range of estimates, which is `span` standard errors wide."""
        most = 2 * float(stdtrit(self.degrees_of_freedom, 0.975))
        margin = brentq(lambda errors: self._chance_of_missing(errors, span) - 0.05, 0, most) * self.variance**0.5
        return self.value - margin, self.value + margin

    def p_value(self, span: float) -> float:
        """For a true value of zero. It is under 0.05 just when zero lies beyond the `interval`."""
        if not self.variance:
            return float(not self.value)
        return self._chance_of_missing(abs(self.value) / self.variance**0.5, span)

    def _chance_of_missing(self, errors: float, span: float) -> float:
        """Imbens and Manski (2004). With no span there are two tails, and with a wide one there is only the nearer."""
        return float(stdtr(self.degrees_of_freedom, [-errors, -errors - span]).sum())

    def minus(self, other: Mean) -> Mean:
        """Each group keeps its own variance, as in Welch's test. A subject who is in both is paired with itself."""
        subjects = {**self.influences, **other.influences}
        influences = {each: self.influences.get(each, 0) - other.influences.get(each, 0) for each in subjects}
        freedom, total = min(self.degrees_of_freedom, other.degrees_of_freedom), self.variance + other.variance
        if total and self.influences.keys().isdisjoint(other.influences):
            freedom = 1 / sum((each.variance / total) ** 2 / each.degrees_of_freedom for each in (self, other))
        return Mean(self.value - other.value, influences, freedom)


def fit_mean(points: Sequence[Point]) -> Mean:
    """The group's mean, from two or more subjects. All the paths have one length."""
    ratios = _variance_ratios(points)
    sums: dict[Path, Array] = defaultdict(lambda: np.zeros(2))
    for point in points:
        sums[point.path] += point.x**2, point.x * point.value
    # From places up to subjects, a unit's own effect limits how much it can say of the unit above it.
    for depth in range(len(points[0].path), 0, -1):
        units, sums = sums, defaultdict(lambda: np.zeros(2))
        for path, unit in units.items():
            sums[path[: max(depth - 1, 1)]] += unit / (1 + unit[0] * ratios.get(depth, 0))
    weights, weighted = np.array(list(sums.values())).T
    return _robust_mean([path[0] for path in sums], weighted / weights, weights / weights.sum())


def _robust_mean(subjects: Sequence[str], values: Array, weights: Array) -> Mean:
    mean = float(weights @ values)
    influences = weights * (values - mean) / np.sqrt(1 - weights)
    # The influences' covariance has the weights on its diagonal, and minus the products of these elsewhere.
    parts = weights**2 / (1 - weights)
    freedom = 1 / float(np.sum(weights**2) + parts.sum() ** 2 - np.sum(parts**2))
    return Mean(mean, dict(zip(subjects, influences.tolist(), strict=True)), freedom)


def _variance_ratios(points: Sequence[Point]) -> dict[int, float]:
    """The variance of each effect over that of the error, by the length of its units' paths."""
    counts = [len({each.path[:depth] for each in points}) for depth in range(len(points[0].path) + 1)]
    # An effect whose units are those of the level above cannot be told from that level's.
    depths = [depth for depth in range(1, len(counts)) if counts[depth] > counts[depth - 1]]
    x, values = np.array([(each.x, each.value) for each in points]).T
    if np.ptp(np.abs(x)) == 0:
        depths = [depth for depth in depths if counts[depth] < len(points)]
    if not depths or np.allclose(values, x * (x @ values) / (x @ x)):
        return {}
    if counts[1] < _FEWEST_TO_WEIGH:
        return {1: _LARGEST_RATIO}
    return dict(zip(depths, _fit_reml(points, depths), strict=True))


def _fit_reml(points: Sequence[Point], depths: Sequence[int]) -> list[float]:
    from statsmodels.regression.mixed_linear_model import MixedLM, VCSpec

    _, numbers = np.unique([each.path[0] for each in points], return_inverse=True)
    subjects = [[points[row] for row in np.flatnonzero(numbers == each).tolist()] for each in range(numbers.max() + 1)]
    x, values = np.array([(each.x, each.value) for each in points]).T
    designs = [[_design(own, depth) for own in subjects] for depth in depths]
    names = [[list(map(str, range(each.shape[1]))) for each in level] for level in designs]
    model = MixedLM(values, x[:, None], numbers, exog_vc=VCSpec(list(map(str, depths)), names, designs))
    for method in _OPTIMISERS:
        with warnings.catch_warnings(), suppress(np.linalg.LinAlgError):
            # It warns of a variance of zero, which is usual with few subjects, and of standard errors that go unused.
            warnings.simplefilter("ignore")
            fitted = model.fit(method=method, ftol=1e-6)
            if np.isfinite(ratios := fitted.vcomp / fitted.scale).all():
                return [min(float(each), _LARGEST_RATIO) for each in ratios]
    # The fit fails where the values have next to no error. Subjects then weigh the same, which keeps the interval true.
    return [_LARGEST_RATIO] + [0] * (len(depths) - 1)


def _design(points: Sequence[Point], depth: int) -> Array:
    """A column for each of one subject's units at this depth, which holds the x of that unit's points."""
    units = dict.fromkeys(each.path[:depth] for each in points)
    return np.array([[each.x * (each.path[:depth] == unit) for unit in units] for each in points], float)
