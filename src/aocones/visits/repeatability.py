"""How much a density differs between two images of retina that has not changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from aocones.core.errors import SettingsError

FEWEST_REPEATS = 5
GIVEN = "given"
"""The source of a limit that the user states."""
_FIELD_CONES = 300
_ONE_CONE_PERCENT = 100 / _FIELD_CONES
_OUTLIER = 4.5
"""A repeat is an outlier beyond this many times the median error, which is 3 SD if errors are normal."""
_SHARED = 0.5
"""The share of the variance in a field of 300 cones, such as that of focus, that no larger field averages out."""


@dataclass(frozen=True)
class Repeatability:
    """A limit of change from repeated images or from the user, and where it came from."""

    percent: float
    """The 95% limit of the change in a field of 300 cones."""
    source: str

    def __post_init__(self) -> None:
        if not 0 < self.percent < 100:
            raise SettingsError(f"repeatability is a percentage above 0 and under 100, not {self.percent:g}")

    def limit(self, cones: int) -> float:
        """The 95% limit, in percent, for a field with this many cones."""
        return self.percent * _relative_spread(cones)


def _relative_spread(cones: int) -> float:
    return math.sqrt(_SHARED + (1 - _SHARED) * _FIELD_CONES / max(cones, 1))


def from_repeats(changes_percent: Sequence[float], cones: Sequence[int], source: str) -> Repeatability:
    """Estimate the limit from repeats. The true change of a repeat is zero, so its whole size is error.

    A repeat far beyond the others is of a poor image. It is left out: a pair with such an image gets a wide limit
    of its own.
    """
    sizes = np.abs(changes_percent) / list(map(_relative_spread, cones))
    usual = sizes[sizes <= _OUTLIER * max(float(np.median(sizes)), _ONE_CONE_PERCENT)]
    limit = float(stdtrit(len(usual), 0.975) * np.sqrt(np.mean(usual**2)))
    return Repeatability(min(max(limit, _ONE_CONE_PERCENT), 99), source)
