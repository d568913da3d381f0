"""What was measured in the eyes of a cohort."""

from dataclasses import dataclass
from typing import Literal

type Case = Literal["hidden", "lost"]
"""What became of the cones in unsettled retina."""
CASES: tuple[Case, Case] = ("hidden", "lost")
FEWEST_SUBJECTS = 3
"""Two subjects say almost nothing of how subjects differ."""


@dataclass(frozen=True)
class Eye:
    """One eye. A subject's two eyes may be in different groups, as a treated eye and its fellow are."""

    subject: str
    side: str
    group: str


@dataclass(frozen=True)
class Reading:
    """A value if the unsettled cones are hidden, and if they are lost.

    An image that shows too little has a value only if they are lost. One that says nothing of the retina has neither.
    """

    hidden: float | None = None
    lost: float | None = None

    def case(self, case: Case) -> float | None:
        """Its value in one case."""
        return self.hidden if case == "hidden" else self.lost

    @property
    def is_left_out(self) -> bool:
        """Whether it has a value in neither case."""
        return self.hidden is None and self.lost is None


@dataclass(frozen=True)
class Sample:
    """The density of an image, a window or a band."""

    eye: Eye
    eccentricity_mm: float
    density: Reading
    """In cones/mm²."""
    expected: float
    """What histology gives at this place, in cones/mm²."""
    planned: str = ""
    """The eccentricity that the study aimed at, such as "2 deg", if it names one."""
    time: float = 0
    """Sorts an eye's visits."""


@dataclass(frozen=True)
class FollowUp:
    """The change of a place since its first visit."""

    eye: Eye
    place: str
    """Tells an eye's places apart."""
    years: float
    percent: Reading
    """Below zero for a loss."""


@dataclass(frozen=True)
class Repeat:
    """Two measurements of the same retina on one day, in any unit."""

    subject: str
    first: float
    second: float
