"""The tables of images and windows, and of a montage's profiles."""

from collections.abc import Callable, Sequence

from aocones.core.detection import Status
from aocones.mosaic.meridians import MERIDIANS
from aocones.mosaic.units import Unit
from aocones.publish.findings import BothCases, Finding
from aocones.publish.report.contents import Contents, eye_name, visit_name
from aocones.publish.report.tables import Cell, Column, Table, figure, table_of
from aocones.publish.report.wording import (
    both_cases,
    has_figures,
    joined,
    lacks_controls,
    number,
    remarks,
    span,
    status_badge,
    window_name,
)

MOST_ROWS = 3000
"""More would slow the page, which links to the whole table."""


def summary_table(contents: Contents) -> Table:
    """A row for each place and window. If they are too many, those that are not ok are kept first."""
    findings = [each for place in contents.places for each in (place.whole, *place.windows)]
    if len(findings) > MOST_ROWS:
        findings = sorted(findings, key=lambda each: each.region.status == Status.OK)[:MOST_ROWS]
    naming: list[Column[Finding]] = [
        Column("Image", lambda each: Cell(each.label, window_name(each), link=contents.link_to(each)), "name"),
        Column("Subject", lambda each: Cell(eye_name(each.columns)), "text"),
        Column("Visit", lambda each: Cell(visit_name(each.columns)), "text"),
        Column("Group", lambda each: Cell(each.columns.get("group", "")), "text"),
    ]
    return table_of(findings, [*naming, *_FIGURES], remarks)


def window_table(windows: Sequence[Finding]) -> Table:
    """A row for each of one montage's windows."""
    return table_of(windows, [Column("Window", lambda each: Cell(window_name(each)), "text"), *_FIGURES], remarks)


def meridian_table(bands: Sequence[Finding]) -> Table:
    """A row for each of one montage's profiles, with its lowest band."""
    profiles = [own for name in MERIDIANS if (own := [each for each in bands if each.region.meridian == name])]
    columns: list[Column[list[Finding]]] = [
        Column("Meridian", lambda own: Cell(own[0].region.meridian or ""), "text"),
        Column("Reach (mm)", lambda own: figure(own[-1].region.eccentricity_mm, ".2f")),
        Column("Bands", lambda own: figure(len(own), ",")),
        Column("Not ok", lambda own: figure(sum(each.region.status != Status.OK for each in own), ",")),
        Column("Lowest band (% of norm)", _lowest_band),
    ]
    return table_of(profiles, columns)


def _lowest_band(bands: Sequence[Finding]) -> Cell:
    """A band with no figure may be the lowest of all, so that is said."""
    known = [(each.norm.percent, each.region.eccentricity_mm) for each in bands if each.norm.percent]
    unknown = f"{len(bands) - len(known)} with no figure may be lower" if len(known) < len(bands) else ""
    if not known:
        return Cell("no figure")
    percent, eccentricity_mm = min(known, key=lambda each: each[0].lost)
    detail = joined(f"at {number(eccentricity_mm, '.2f')} mm", unknown, between="; ")
    return Cell(both_cases(percent, ".0f"), detail, percent.lost)


def density_interval(finding: Finding) -> str:
    """The 95% interval of its density, which spans both cases. Empty if it has none."""
    count, scale = finding.region.count, finding.scale
    limits = (
        count and count.interval and scale and count.coverage.density_interval_per_mm2(count.interval, scale.um_per_px)
    )
    return span(*limits, ",.0f") if limits else ""


def _cases(cases: BothCases | None, spec: str, detail: str = "") -> Cell:
    return Cell(both_cases(cases, spec), detail, cases.lost) if cases else Cell()


def _measured(heading: str, read: Callable[[Finding], Cell]) -> Column[Finding]:
    return Column(heading, lambda each: read(each) if has_figures(each) else Cell())


def _z_score(finding: Finding) -> Cell:
    return Cell(detail="few controls") if lacks_controls(finding) else _cases(finding.norm.z_score, "+.1f")


def _eccentricity(finding: Finding) -> Cell:
    region = finding.region
    return Cell(
        number(region.eccentricity_mm, ".2f"), "" if finding.window else region.meridian or "", region.eccentricity_mm
    )


def diameter_um(finding: Finding) -> float | None:
    """The mean diameter of its inner segments. None without a scale."""
    diameters = finding.region.diameters
    return Unit.usual(finding.scale).convert(diameters.mean_px, 1) if diameters and finding.scale else None


_FIGURES: list[Column[Finding]] = [
    Column("Ecc. (mm)", _eccentricity),
    Column("Status", lambda each: Cell(badge=status_badge(each.region.status)), "text"),
    _measured("Cones", lambda each: figure(each.cones, ",")),
    _measured("Density (/mm²)", lambda each: _cases(each.density_per_mm2, ",.0f", density_interval(each))),
    _measured("% of norm", lambda each: _cases(each.norm.percent, ".0f")),
    _measured("z", _z_score),
    _measured("Dark", lambda each: figure(own.dark_fraction, ".1%") if (own := each.region.classes) else Cell()),
    _measured("Diam. (µm)", lambda each: figure(diameter_um(each), ".1f")),
    _measured("ICD (µm)", lambda each: figure(own.bound_icd_um, ".2f") if (own := each.region.metrics) else Cell()),
    _measured(
        "Six-sided (%)",
        lambda each: figure(own.bound_percent_six_sided, ".0f") if (own := each.region.metrics) else Cell(),
    ),
    Column(
        "Gradable", lambda each: figure(own.coverage.gradable_fraction, ".0%") if (own := each.region.count) else Cell()
    ),
]
