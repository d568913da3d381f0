"""What a study found in each image, window and band, and how that stands against the norms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from aocones.core.detection import Status
from aocones.core.errors import InputError, SettingsError
from aocones.core.scale import Scale
from aocones.manifest.locations import eccentricity_in
from aocones.mosaic.faint import MOST_FAINT_SHARE
from aocones.mosaic.norms import FEWEST_CONTROLS, FURTHEST_MM, ControlCurve, Controls, expected_density
from aocones.mosaic.units import Unit
from aocones.publish.current import ImageResult
from aocones.results.measurements.figures import MapFigures, Region, SampleWindow
from aocones.results.records import Failure
from aocones.results.run import Run

_USUAL_CONTROL_GROUPS = {"control", "controls", "healthy", "normal"}
_MOSTLY_FAINT = 0.5
"""In an image with this share of faint marks, a small part that has none is only lucky."""
MEASURED = (Status.OK, Status.LOSS_OR_BLUR, Status.NO_CONES)
"""The statuses whose density is worth setting beside a norm."""


@dataclass(frozen=True)
class BothCases:
    """A figure if the cones in the unsettled area are hidden, and if they are lost."""

    hidden: float
    lost: float


@dataclass(frozen=True)
class Norm:
    """A density against histology and against the study's controls, or those of a saved norm."""

    percent: BothCases | None = None
    z_score: BothCases | None = None
    control_subjects: int | None = None
    """How many were measured nearby. None if the study has no controls."""
    note: str = ""
    """Why a figure is missing."""


@dataclass(frozen=True)
class Finding:
    """An image, a window or a band in its study. Each becomes a row of the summary or of the profiles."""

    label: str
    columns: Mapping[str, str]
    """What the manifest says of the image."""
    region: Region
    image: ImageResult | None = None
    """None if it could not be counted."""
    window: SampleWindow | None = None
    is_band: bool = False
    place_note: str = ""
    """What is wrong with the eccentricity that the manifest states, or was assumed about it."""
    norm: Norm = Norm()

    @property
    def scale(self) -> Scale | None:
        """That of its image."""
        return self.image.record.scale if self.image else None

    @property
    def subject(self) -> str:
        """In lower case, so that two spellings are one person; empty if the manifest names none."""
        return self.columns.get("subject", "").casefold()

    @property
    def is_whole_image(self) -> bool:
        """Whether it is a counted image, and not a part of one."""
        return self.image is not None and self.window is None and not self.is_band

    @property
    def is_duplicate(self) -> bool:
        """Whether the other image of its pair stands for this place, so that statistics leave it out."""
        return bool(self.image and self.image.is_duplicate)

    @property
    def is_rejected(self) -> bool:
        """Whether a grader rejected its image. It then has no count, since zero would read as total loss."""
        return bool(self.image and self.image.correction and self.image.correction.review == "rejected")

    @property
    def review(self) -> str:
        """What a grader did to it; empty if nothing. A window has a review of its own, and a band has its image's."""
        if not (correction := self.image.correction if self.image else None):
            return ""
        return (
            correction.windows.get(self.window.name, "") if self.window and not self.is_rejected else correction.review
        )

    @property
    def is_faint(self) -> bool:
        """Whether its marks may be too many or too few."""
        if (count := self.region.count) is None or self.region.status == Status.OK:
            return False
        whole = self.image.measurements.whole.count if self.image else None
        return count.faint_fraction > MOST_FAINT_SHARE or bool(whole and whole.faint_fraction > _MOSTLY_FAINT)

    @property
    def cones(self) -> int | None:
        """The count of its gradable area, if it has one."""
        return None if self.region.count is None or self.is_rejected else round(self.region.count.cones)

    @property
    def density_per_mm2(self) -> BothCases | None:
        """None without a scale or a gradable area."""
        if self.region.count is None or self.scale is None:
            return None
        coverage, figures = self.region.count.coverage, (self.region.count.cones, self.scale.um_per_px)
        hidden, lost = coverage.density_per_mm2(*figures), coverage.density_if_lost_per_mm2(*figures)
        return None if hidden is None or lost is None else BothCases(hidden, lost)

    @property
    def map(self) -> MapFigures | None:
        """The figures of a whole image that was mapped."""
        return self.image.measurements.map if self.image and self.is_whole_image else None

    @property
    def peak_density(self) -> float | None:
        """Per mm², or per square pixel if the scale is unknown. None unless it was mapped and can be trusted."""
        return Unit.usual(self.scale).convert(self.map.peak.density, -2) if self.map and self.map.peak else None

    @property
    def norm_note(self) -> str:
        """All that there is to say of its place and its norm."""
        return "; ".join(filter(None, (self.place_note, self.norm.note)))

    def is_control(self, controls: str | None) -> bool:
        """Whether its group is `controls`, or else one of the usual names for healthy subjects."""
        return self.columns.get("group", "").casefold() in (
            {controls.casefold()} if controls else _USUAL_CONTROL_GROUPS
        )


def list_findings(images: Iterable[ImageResult | Failure], run: Run) -> tuple[list[Finding], list[Finding]]:
    """Those of the summary, which are each image and then its windows, and those of the profiles."""
    summary, profile = [], []
    for image in images:
        if isinstance(image, Failure):
            summary.append(Finding(image.label, image.columns, Region(image.status, image.message)))
            continue
        entry, parts = image.record.entry, image.measurements.map or MapFigures()
        whole = Finding(entry.label, entry.columns, image.measurements.whole, image)
        summary += [
            _at_stated_place(whole),
            *(replace(whole, region=each.region, window=each) for each in parts.windows),
        ]
        profile += [replace(whole, region=band, is_band=True) for band in parts.bands]
    return (
        _with_norms(summary, run.controls, run.norm.samples if run.norm else None),
        _with_norms(profile, run.controls, run.norm.bands if run.norm else None),
    )


def controls_among(findings: Iterable[Finding], group: str | None) -> Controls | None:
    """The clear measurements of the controls, if there are any."""
    # Controls with no subject may all be one person. They are healthy, so their unsettled cones count as hidden.
    healthy = [
        (each.subject, each.region.eccentricity_mm, each.norm.percent.hidden)
        for each in findings
        if each.norm.percent and each.region.status == Status.OK and each.is_control(group) and not each.is_duplicate
    ]
    return Controls(*zip(*healthy, strict=True)) if healthy else None


def require_group(controls: str | None, manifest_rows: Iterable[Mapping[str, str]]) -> None:
    """Refuses a group of controls that no image belongs to."""
    if controls and not any(row.get("group", "").casefold() == controls.casefold() for row in manifest_rows):
        raise SettingsError(f"`controls`: no row of the manifest has {controls!r} in a column named 'group'")


def _at_stated_place(whole: Finding) -> Finding:
    try:
        place = eccentricity_in(whole.columns)
    except InputError as error:
        return replace(whole, place_note=str(error))
    if place is None:
        return whole
    (distance, meridian), per_degree = place, whole.scale.um_per_degree if whole.scale else None
    region = replace(whole.region, meridian=meridian, eccentricity_mm=distance.um(per_degree) / 1000)
    is_assumed = distance.unit == "deg" and not per_degree
    return replace(whole, region=region, place_note="degrees taken as those of a 24 mm eye" if is_assumed else "")


def _with_norms(findings: Sequence[Finding], group: str | None, saved: ControlCurve | None) -> list[Finding]:
    findings = [replace(each, norm=_against_histology(each)) for each in findings]
    if (controls := saved or controls_among(findings, group)) is None:
        return findings
    why = (
        "the saved norm has no controls measured in this way near this eccentricity"
        if saved
        else f"a z-score needs {FEWEST_CONTROLS} other control subjects near this eccentricity"
    )
    return [replace(each, norm=_against_controls(each, controls, why)) for each in findings]


def _against_histology(finding: Finding) -> Norm:
    region, density = finding.region, finding.density_per_mm2
    if region.eccentricity_mm is None or region.count is None or density is None or region.status not in MEASURED:
        return Norm()
    if region.eccentricity_mm > FURTHEST_MM:
        return Norm(note=f"the norm ends at {FURTHEST_MM} mm; check the eccentricity's unit")
    if finding.is_faint:
        return Norm(note="faint marks may be too many or too few, so they are not set beside the norm")
    expected = float(expected_density(region.eccentricity_mm, region.meridian))
    return Norm(BothCases(100 * density.hidden / expected, 100 * density.lost / expected))


def _against_controls(finding: Finding, controls: ControlCurve, why_none: str) -> Norm:
    percent, eccentricity_mm = finding.norm.percent, finding.region.eccentricity_mm
    if percent is None or eccentricity_mm is None:
        return finding.norm
    near = controls.near(eccentricity_mm, but_for=finding.subject)
    hidden, lost = near.z_score(percent.hidden), near.z_score(percent.lost)
    if hidden is None or lost is None:
        return Norm(percent, None, near.subjects, why_none)
    return Norm(percent, BothCases(hidden, lost), near.subjects)
