"""How much a density differs between two images of retina that has not changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from aocones.core.errors import SettingsError

FEWEST_REPEATS = 5
_FIELD_CONES = 300
_SHARED = 0.5
"""Of the variance in a field of 300 cones: the part, such as focus, that a larger field does not average out."""


@dataclass(frozen=True)
class Repeatability:
    percent: float
    """The 95% limit of the change in a field of 300 cones."""
    source: str

    def __post_init__(self) -> None:
        if not 0 < self.percent < 100:
            raise SettingsError(f"repeatability is a percentage above 0 and under 100, not {self.percent:g}")

    def limit(self, cones: int) -> float:
        return self.percent * _relative_spread(cones)


def _relative_spread(cones: int) -> float:
    return math.sqrt(_SHARED + (1 - _SHARED) * _FIELD_CONES / max(cones, 1))


def from_repeats(changes_percent: Sequence[float], cones: Sequence[int], source: str) -> Repeatability:
    """The true change of a repeat is zero, so its whole size is error."""
    scaled = np.array(changes_percent) / list(map(_relative_spread, cones))
    limit = float(stdtrit(len(scaled), 0.975) * np.sqrt(np.mean(scaled**2)))
    # No limit is finer than one cone.
    return Repeatability(min(max(limit, 100 / _FIELD_CONES), 99), source)


OURS = Repeatability(2.2, "aocones' own, from same-day confocal repeats of healthy eyes")
"""From benchmarks/visits.py, on the training subjects of Cunefare et al. 2017."""
