"""What density to expect at an eccentricity: from histology, or from a study's own controls."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from aocones.core.types import Array

CREDIT = "Curcio, Sloan, Kalina and Hendrickson, J Comp Neurol 292:497, 1990"
FURTHEST_MM = 12
FEWEST_CONTROLS = 5
_CURVES = {
    "nasal": ((89189, 9.628), (69745, 4.775), (32984, 1.024), (8561, 0.04223)),
    "temporal": ((99066, 9.525), (81295, 3.043), (18110, 0.5223), (5534, 0.03726)),
    "superior": ((83102, 11.81), (88549, 4.575), (19984, 0.6745), (5086, 0.02105)),
    "inferior": ((108869, 10.76), (66560, 3.145), (17441, 0.6619), (5888, 0.03868)),
}
"""Sums of exponentials, as cones/mm² and decay per mm, from scripts/fit_norm.py."""
_NEAR_SHARE = 0.2
"""A control counts as near an eccentricity if it is within this share of it."""
_NEAR_MM = 0.04
"""A control within this distance counts too, which matters close to the fovea."""
STEP_SHARE = 0.04
LEAST_STEP_MM = 0.01
STEPS_MM = np.r_[0:0.25:LEAST_STEP_MM, 0.25 * (1 + STEP_SHARE) ** np.arange(100)].round(4)
"""The eccentricities at which controls are summed up, out to the end of the curves."""


def expected_density(eccentricity_mm: Array | float, meridian: str | None = None) -> Array:
    """The histological norm, in cones/mm². Without a meridian, it is the mean of the four."""
    terms = np.array([_CURVES[meridian]] if meridian else list(_CURVES.values()))
    decayed = terms[..., 0] * np.exp(-np.multiply.outer(eccentricity_mm, terms[..., 1]))
    return np.asarray(decayed.sum(axis=-1).mean(axis=-1))


def expected_between_meridians(eccentricity_mm: Array, nasal_um: Array, superior_um: Array) -> Array:
    """The norm at places that lie so far nasal and superior of the foveal centre, blended between two meridians."""
    across = np.where(nasal_um > 0, *(expected_density(eccentricity_mm, each) for each in ("nasal", "temporal")))
    upright = np.where(superior_um > 0, *(expected_density(eccentricity_mm, each) for each in ("superior", "inferior")))
    return np.asarray(across + (upright - across) * np.sin(np.arctan2(superior_um, nasal_um)) ** 2)


class Reference(NamedTuple):
    """The controls near one eccentricity, in percent of the curve. With too few subjects the figures are NaN."""

    subjects: int
    mean: float = math.nan
    sd: float = math.nan

    def z_score(self, percent: float) -> float | None:
        """None if the controls are too few, or all alike."""
        return (percent - self.mean) / self.sd if self.sd > 1e-9 else None


class ControlCurve(Protocol):
    """Controls at any eccentricity: a study's own, or those of a saved norm."""

    def near(self, eccentricity_mm: float, but_for: str | None = None) -> Reference:
        """Those near this eccentricity, without the subject `but_for`."""


class Controls:
    """Healthy measurements as percentages of the curve, which takes out its slope and the meridians' differences.

    A measurement that is the mean of many places has their variance in `variances`, which then adds to the spread.
    """

    def __init__(
        self,
        subjects: Sequence[str],
        eccentricities_mm: Sequence[float],
        percents: Sequence[float],
        variances: Sequence[float] | None = None,
    ) -> None:
        self._subjects, self._eccentricities, self._percents = map(np.array, (subjects, eccentricities_mm, percents))
        self._variances = np.zeros(len(percents)) if variances is None else np.array(variances)

    def near(self, eccentricity_mm: float, but_for: str | None = None) -> Reference:
        """Those near this eccentricity, without the subject `but_for`. Each subject weighs the same."""
        near = np.abs(self._eccentricities - eccentricity_mm) <= max(_NEAR_SHARE * eccentricity_mm, _NEAR_MM)
        near &= self._subjects != but_for
        _, owners, rows = np.unique(self._subjects[near], return_inverse=True, return_counts=True)
        if len(rows) < FEWEST_CONTROLS:
            return Reference(len(rows))
        mean, within = np.average([self._percents[near], self._variances[near]], axis=1, weights=1 / rows[owners])
        between = np.sum((self._percents[near] - mean) ** 2 / rows[owners]) / (len(rows) - 1)
        return Reference(len(rows), float(mean), math.sqrt(between + within))
