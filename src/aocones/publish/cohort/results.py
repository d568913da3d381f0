"""What the statistics of a study's groups found."""

from dataclasses import dataclass
from typing import Literal

from aocones.cohort.density import DensityLevel
from aocones.cohort.estimates import Estimate
from aocones.cohort.repeatability import Interval
from aocones.cohort.trials import TrialPlan

type RepeatMeasure = Literal["density", "paired change", "count in tile overlaps"]


@dataclass(frozen=True)
class Precision:
    """How well one measure repeats on one day. A figure that is None is withheld, or does not apply to it."""

    measure: RepeatMeasure
    subjects: int
    pairs: int
    left_out_pairs: int
    """These are too small or too poor, and are not among the `pairs`."""
    median_cones: float | None
    """In a pair's shared retina. A larger field repeats better."""
    sd_percent: Interval | None = None
    """The within-subject SD of one measurement."""
    sd_per_mm2: Interval | None = None
    icc: Interval | None = None
    withheld: str = ""


@dataclass(frozen=True)
class Cohort:
    """The statistics of a study with several subjects. A part for which it has no data is empty."""

    samples: tuple[DensityLevel, ...] = ()
    """Density by group and eccentricity, from whole images and windows."""
    profiles: tuple[DensityLevel, ...] = ()
    """The same from the bands of montages."""
    rates: tuple[Estimate, ...] = ()
    """In percent a year: each group's, and then their differences."""
    repeatability: tuple[Precision, ...] = ()
    trials: tuple[TrialPlan, ...] = ()
    notes: tuple[str, ...] = ()
    """What could not be used, a sentence each."""
