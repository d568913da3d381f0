"""What is kept of one place of an eye over its visits."""

from dataclasses import dataclass
from typing import Literal

from aocones.core.types import Shape
from aocones.formats.layout import EYES
from aocones.results.measurements.figures import Fovea
from aocones.visits.lesions import Lesion
from aocones.visits.places import Place
from aocones.visits.regions import RegionCourse

FileKind = Literal["cones.csv", "outlines.png", "rate.png", "rate.tif", "lesions.zip"]


@dataclass(frozen=True)
class EyeVisit:
    """One visit of a series."""

    about: dict[str, str]
    """Its visit and date, as far as the manifest gives them."""
    years: float | None
    """Since the first. None without dates."""
    images: tuple[str, ...]
    """The labels of those that show the place, the best first. There may be none."""
    name: str
    """Its date, or its visit, or else its number."""


@dataclass(frozen=True)
class FollowedRegion:
    """A region and its figures. A window that could not be placed has none."""

    place: Place
    course: RegionCourse | None


@dataclass(frozen=True)
class EyeCourse:
    """One place of an eye at all its visits. Positions are in the pixels of its first image."""

    first: str
    stem: str
    """Both are the first image's."""
    about: dict[str, str]
    """Its subject, eye and group, as far as the manifest gives them."""
    shape: Shape
    um_per_px: float | None
    visits: tuple[EyeVisit, ...]
    fovea: Fovea | None
    fovea_from: str | None
    """The label of the image on which the centre was found or given."""
    why_no_rings: str
    """What the rings, the meridians or the windows lack, if anything."""
    regions: tuple[FollowedRegion, ...]
    """The whole image comes first."""
    lesions: tuple[Lesion, ...]
    fates: dict[str, int]
    """How many cones have each fate."""
    has_rate_map: bool

    def file(self, kind: FileKind) -> str:
        """The name of one of its files in the results folder."""
        return f"{EYES}/{self.stem}-{kind}"
