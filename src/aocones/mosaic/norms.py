"""What density to expect at an eccentricity: from histology, or from a study's own controls."""

from collections.abc import Sequence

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


def expected_density(eccentricity_mm: Array | float, meridian: str | None = None) -> Array:
    """The histological norm, in cones/mm². Without a meridian, it is the mean of the four."""
    terms = np.array([_CURVES[meridian]] if meridian else list(_CURVES.values()))
    decayed = terms[..., 0] * np.exp(-np.multiply.outer(eccentricity_mm, terms[..., 1]))
    return np.asarray(decayed.sum(axis=-1).mean(axis=-1))


class Controls:
    """Healthy measurements as percentages of the curve, which takes out its slope and the meridians' differences."""

    def __init__(self, subjects: Sequence[str], eccentricities_mm: Sequence[float], percents: Sequence[float]) -> None:
        self._subjects, self._eccentricities, self._percents = map(np.array, (subjects, eccentricities_mm, percents))

    def z_score(self, subject: str, eccentricity_mm: float, percent: float) -> tuple[float | None, int]:
        """The z-score against the other subjects near this eccentricity, each weighing the same; and their number."""
        near = np.abs(self._eccentricities - eccentricity_mm) <= max(_NEAR_SHARE * eccentricity_mm, _NEAR_MM)
        near &= self._subjects != subject
        _, owners, rows = np.unique(self._subjects[near], return_inverse=True, return_counts=True)
        if len(rows) < FEWEST_CONTROLS:
            return None, len(rows)
        mean = np.average(self._percents[near], weights=1 / rows[owners])
        spread = np.sqrt(np.sum((self._percents[near] - mean) ** 2 / rows[owners]) / (len(rows) - 1))
        return (float((percent - mean) / spread) if spread > 1e-9 else None), len(rows)
