"""The test of the whole field: the share of sure cones that went missing, less the share that turned up."""

import math
from dataclasses import dataclass

import numpy as np

from aocones.core.types import Array

MISSED_PER_FADED = 0.6
"""At most how many cones a poorer image misses for each that it shows faded, in blurred or noisy training repeats."""
MISSED_PER_UNSURE = 0.3
"""At most how many reliable marks go missing in a healthy eye for each unreliable one that does, as rods do.

`left_out` in benchmarks/visits.py tries other values of it, and of `CLEAR_SCORE`, `ROOM`, `EDGE_SPACINGS` and `ALIKE`.
"""
_LEAST_MARGIN = 0.005
"""What no number of cones averages out."""
_Z = 1.96


@dataclass(frozen=True)
class Tally:
    """What became of one visit's cones at the other, as shares of the number that are reliable."""

    reliable: int
    missing: float
    faded: float
    unsure_missing: float
    """The other marks that are missing."""
    returning: float
    """Those of the `missing` that a still later visit shows again."""

    @property
    def variance(self) -> float:
        """The binomial variance of `missing`."""
        return self.missing * (1 - self.missing) / self.reliable


@dataclass(frozen=True)
class FieldChange:
    """The change outside any patches, and its margins, as shares of the first visit's cones."""

    value: float
    margin_for_loss: float
    """The loss that chance and a poorer later image exceed once in 40 times."""
    margin_for_gain: float


def net_change(missing: Array | float, new: Array | float, gone: Array | float) -> Array:
    """From the shares of the first visit's cones that are `missing`, and of the later one's that are `new`.

    Each image misses some of the other's cones; if they are equally good, those shares cancel. A cone that comes back
    was only dim, so the loss is never more than the share that is `gone` for good.
    """
    kept_before: Array = np.maximum(1 - new, 1e-6)
    change: Array = (1 - missing) / kept_before - 1
    bounded: Array = np.maximum(change, -gone)
    return bounded


def field_change(forward: Tally, backward: Tally) -> FieldChange:
    """The net change and its margins."""
    gone = forward.missing - forward.returning
    value = float(net_change(forward.missing, min(backward.missing, 1 - 1 / backward.reliable), gone))
    # Where none is missing, one might as well have been in each direction.
    chance = _Z * max(
        math.sqrt(forward.variance + backward.variance), math.hypot(1 / forward.reliable, 1 / backward.reliable)
    )

    def margin(own: Tally, other: Tally) -> float:
        poorer = MISSED_PER_FADED * max(own.faded - other.faded, 0)
        fewer_rods = MISSED_PER_UNSURE * max(own.unsure_missing - other.unsure_missing, 0)
        return max(math.hypot(chance, poorer + fewer_rods), _LEAST_MARGIN)

    # However many cones the first image missed, no more were lost than have gone missing from the second.
    furthest = value + gone + max(chance, _LEAST_MARGIN)
    return FieldChange(value, margin(forward, backward), min(margin(backward, forward), furthest))
