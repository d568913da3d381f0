"""The panel of each place that was followed over time: its regions, its lesions and what became of its cones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from aocones.publish.eyes.course import EyeCourse, FollowedRegion
from aocones.publish.pictures import overlay, series
from aocones.publish.pictures.chart import Plot
from aocones.publish.pictures.scale_bar import scale_bar
from aocones.publish.report.album import Album, Picture, files_among, hex_colour
from aocones.publish.report.changes import WORTH_SAYING, lost_area_cell
from aocones.publish.report.contents import FollowedPlace
from aocones.publish.report.course_plots import lesion_plot, region_plot
from aocones.publish.report.tables import Cell, Column, Table, figure, table_of
from aocones.publish.report.wording import Badge, joined, lesion_area, number, span, verdict_badge
from aocones.visits.balance import Verdict
from aocones.visits.lesions import Lesion
from aocones.visits.rate import Rate
from aocones.visits.regions import RegionAtVisit

_FATES = {
    "present": "still seen",
    "returned": "dimmed and came back",
    "missing": "unseen at the last visit",
    "lost": "lost",
    "unknown": "not shown at the last visit",
}


@dataclass(frozen=True)
class CoursePanel:
    """What the page shows of one place over time."""

    followed: FollowedPlace
    facts: Sequence[tuple[str, Cell]]
    notes: Sequence[str]
    pictures: Sequence[Picture]
    region_plot: Plot | None
    region_table: Table
    lesion_plot: Plot | None
    lesion_table: Table
    files: Sequence[tuple[str, str]]


def course_panels(folder: Path, places: Sequence[FollowedPlace], megabytes: float) -> dict[FollowedPlace, CoursePanel]:
    """If there is no room for all the pictures, the first places get theirs."""
    album, panels = Album(folder, megabytes, 2 * len(places)), {}
    for followed in places:
        eye = followed.course
        regions = [each for each in eye.regions if each.place.kind != "sector"]
        names = {"Each cone's history": eye.file("cones.csv"), "Lesions for ImageJ": eye.file("lesions.zip")}
        panels[followed] = CoursePanel(
            followed,
            list(_facts(eye)),
            list(_notes(eye)),
            list(_pictures(folder, eye, album)),
            region_plot(eye),
            table_of(regions, _REGION_COLUMNS, _region_note),
            lesion_plot(eye),
            table_of(list(enumerate(eye.lesions, 1)), _LESION_COLUMNS, lambda row: row[1].message),
            [(f"{what}, {kind}", link) for what, name in names.items() for kind, link in files_among(folder, name)],
        )
    return panels


def _facts(eye: EyeCourse) -> Iterator[tuple[str, Cell]]:
    whole = eye.regions[0]
    facts = {"Change (%)": _change(whole), "Per year (%)": _rate(whole), "Lost area (mm²)": _lost_area(whole)}
    yield from ((name, cell) for name, cell in facts.items() if cell)
    if (unsettled := _at(whole, -1).unsettled_fraction or 0) >= WORTH_SAYING:
        yield "Unsettled", Cell(number(unsettled, ".0%"), "may be hidden or lost")
    none = "cannot be ruled out" if _at(whole, -1).verdict == Verdict.CANNOT_TELL else "none found"
    yield "Lesions", Cell(number(len(eye.lesions), ",") if eye.lesions else none)


def _notes(eye: EyeCourse) -> Iterator[str]:
    if len(eye.visits) > 2:
        yield "These figures are of the retina that the visits share, so a single pair's can differ from them."
    if fates := [f"{eye.fates[fate]:,} {words}" for fate, words in _FATES.items() if eye.fates.get(fate)]:
        yield f"Cones: {', '.join(fates)}."
    if eye.fovea and eye.fovea_from:
        yield f"The foveal centre of all visits is that of {eye.fovea_from} ({eye.fovea.source})."
    if eye.why_no_rings:
        yield f"{eye.why_no_rings[:1].upper()}{eye.why_no_rings[1:]}."


def _pictures(folder: Path, eye: EyeCourse, album: Album) -> Iterator[Picture]:
    bar = scale_bar(eye.shape[1], eye.um_per_px)
    if eye.has_rate_map:
        rates = [(hex_colour(colour), number(rate, "+d")) for rate, colour in series.RATE_COLOURS.items()]
        key = [*rates, (hex_colour(overlay.UNSETTLED), "hidden or lost"), (hex_colour(overlay.OUTSIDE), "not compared")]
        files = files_among(folder, eye.file("rate.png"), eye.file("rate.tif"))
        yield album.with_file(Picture("Change a year (%)", files, bar, key), eye.file("rate.png"))
    has_regions = bool(eye.fovea) or any(each.place.kind == "drawn" for each in eye.regions)
    if eye.lesions or has_regions:
        key = [
            (hex_colour(series.outline_colour(at, len(eye.visits))), visit.name)
            for at, visit in enumerate(eye.visits)
            if any(lesion.visits[at].area_px for lesion in eye.lesions)
        ]
        key += [(hex_colour(series.REGION), "foveal centre, windows and drawn regions")] if has_regions else []
        caption = "Lesions at each visit" if eye.lesions else "Regions"
        files = files_among(folder, eye.file("outlines.png"))
        yield album.with_file(Picture(f"{caption}, on the first image", files, bar, key), eye.file("outlines.png"))


def _at(region: FollowedRegion, visit: int) -> RegionAtVisit:
    return region.course.visits[visit] if region.course else RegionAtVisit()


def _region_note(region: FollowedRegion) -> str:
    return joined(_at(region, 0).message, _at(region, -1).message, region.place.note, between="; ")


def _density(visit: RegionAtVisit) -> Cell:
    hidden, lost = visit.density_per_mm2, visit.density_if_lost_per_mm2
    if hidden is None:
        return Cell(number(lost, ",.0f"), "if lost" if lost is not None else "", lost)
    return Cell(span(hidden if lost is None else lost, hidden, ",.0f"), order=hidden)


def _change(region: FollowedRegion) -> Cell:
    last = _at(region, -1)
    return figure(last.density_change_percent, "+.1f", last.change_low_percent, last.change_high_percent)


def _rate(region: FollowedRegion) -> Cell:
    return figure(rate.value, "+.1f", rate.low, rate.high) if region.course and (rate := region.course.rate) else Cell()


def _lost_area(region: FollowedRegion) -> Cell:
    return lost_area_cell(_at(region, -1))


def _verdict(region: FollowedRegion) -> Cell:
    """It is no link, since the concerns list whole images."""
    verdict = _at(region, -1).verdict
    return Cell(badge=Badge(badge.text, badge.tone)) if verdict and (badge := verdict_badge(verdict)) else Cell()


def _growth(lesion: Lesion, rate: Rate | None, spec: str) -> Cell:
    """A lesion that runs out of the image may grow faster than is seen, so it has no upper limit."""
    if rate is None:
        return Cell()
    if lesion.is_cut:
        return Cell(f"at least {number(rate.value, spec)}", f"lower limit {number(rate.low, spec)}", rate.value)
    return figure(rate.value, spec, rate.low, rate.high)


def _thinning(lesion: Lesion) -> Cell:
    if not (band := lesion.thinning):
        return Cell()
    width = f"{band.band_width_px:.0f} px" if band.band_width_um is None else f"{band.band_width_um:.0f} µm"
    return Cell(width, "" if band.band_change_percent is None else f"{number(band.band_change_percent, '+.0f')}%")


_REGION_COLUMNS: list[Column[FollowedRegion]] = [
    Column("Region", lambda each: Cell(each.place.name.replace(" um", " µm")), "text"),
    Column("At the last visit", _verdict, "text"),
    Column("First (/mm²)", lambda each: _density(_at(each, 0))),
    Column("Last (/mm²)", lambda each: _density(_at(each, -1))),
    Column("Change (%)", _change),
    Column("Per year (%)", _rate),
    Column("Lost area (mm²)", _lost_area),
    Column("Share measured", lambda each: figure(each.course.measured_fraction, ".0%") if each.course else Cell()),
]
_LESION_COLUMNS: list[Column[tuple[int, Lesion]]] = [
    Column("Lesion", lambda row: Cell(f"{row[0]}: {row[1].course}"), "text"),
    Column("First area", lambda row: Cell(lesion_area(row[1], 0))),
    Column("Last area", lambda row: Cell(lesion_area(row[1], -1))),
    Column("Growth (mm² a year)", lambda row: _growth(row[1], row[1].growth, "+.5f")),
    Column("Of its root (mm a year)", lambda row: _growth(row[1], row[1].root_growth, "+.3f")),
    Column("Band of thinning", lambda row: _thinning(row[1])),
]
