"""What is measured on one image. None of it depends on any other image."""

from dataclasses import dataclass

from aocones.core.detection import Coverage, Status
from aocones.mosaic.maps import Peak

NOMINAL = "nominal positions"
"""The source of a foveal centre that is only where the instrument's fixation target stood."""
NOMINAL_NOTE = "its eccentricity rests on the tiles' nominal positions, and can be off by a degree or more"
GIVEN, BY_GRADER = "given", "grader"
"""The sources of a foveal centre that the user stated, and of one that was placed in the review page."""


@dataclass(frozen=True)
class ConeCount:
    """The cones in the gradable part of a region."""

    cones: float
    """A whole number but in a band, where a cone on the smeared edge counts in part."""
    interval: tuple[int, int] | None
    """95% limits for a grader's count."""
    coverage: Coverage
    faint_fraction: float
    """The share of the marks that lie in faint stretches."""


@dataclass(frozen=True)
class MainMetrics:
    """The mosaic metrics that the summary gives, under the names of their columns. An undefined one is None."""

    n_bound: int
    bound_density_per_mm2: float | None
    bound_nnd_um: float | None
    bound_icd_um: float | None
    bound_percent_six_sided: float | None
    bound_area_ri: float | None
    metrics_note: str
    """Why any is undefined."""


@dataclass(frozen=True)
class Classes:
    """How many of a pair's cones are of each class."""

    reflective: int
    dark: int
    unknown: int

    @property
    def dark_fraction(self) -> float | None:
        """Of the cones whose class is known. None if there are none."""
        return self.dark / (self.dark + self.reflective) if self.dark + self.reflective else None


@dataclass(frozen=True)
class Diameters:
    """The inner segments of so many `measured` cones. If there are none, the figures are withheld."""

    measured: int
    mean_px: float | None = None
    sd_px: float | None = None


@dataclass(frozen=True)
class Spectrum:
    """The spacing of rows of cones that the pixels' power spectrum gives."""

    row_spacing_px: float | None = None
    """None if the spectrum shows no ring."""
    withheld: str = ""
    """Why it was not measured; empty if it was."""


@dataclass(frozen=True)
class Region:
    """A whole image, a sample window or a band of a profile. A part that was not measured is None."""

    status: Status
    message: str
    count: ConeCount | None = None
    metrics: MainMetrics | None = None
    spectrum: Spectrum | None = None
    meridian: str | None = None
    eccentricity_mm: float | None = None
    classes: Classes | None = None
    diameters: Diameters | None = None


@dataclass(frozen=True)
class SampleWindow:
    """A square at a chosen distance from the foveal centre."""

    name: str
    region: Region
    side_um: float | None = None
    """None if no window could be placed on this image at all."""
    centre: tuple[float, float] | None = None
    """None if this one could not be placed."""
    moved_um: float = 0


@dataclass(frozen=True)
class Fovea:
    """The foveal centre, in pixels."""

    x: float
    y: float
    source: str
    """That it was given, or how it was found."""


@dataclass(frozen=True)
class MapFigures:
    """What mapping adds to a count."""

    peak: Peak | None = None
    why_no_peak: str = ""
    fovea: Fovea | None = None
    why_no_profiles: str = ""
    windows: tuple[SampleWindow, ...] = ()
    bands: tuple[Region, ...] = ()


@dataclass(frozen=True)
class Measurements:
    """All the figures of one image."""

    whole: Region
    map: MapFigures | None = None
