"""Comparisons of visits in the report: their table, and the panel of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from aocones.publish.changes.comparisons import ChangeFigures, Comparison
from aocones.publish.pictures import change, overlay
from aocones.publish.pictures.scale_bar import scale_bar
from aocones.publish.report.album import Album, Picture, files_among, hex_colour
from aocones.publish.report.contents import Contents, VisitPair, eye_name, verdict_rank, visit_name
from aocones.publish.report.measurements import MOST_ROWS
from aocones.publish.report.tables import Cell, Column, Table, figure, table_of
from aocones.publish.report.wording import number, verdict_badge
from aocones.publish.study import Study
from aocones.visits.regions import RegionAtVisit

WORTH_SAYING = 0.005
"""A smaller share would be written as 0%."""
_MAP_SHARE = 0.55
"""Of the room, for change maps. The views that flicker have the rest."""


@dataclass(frozen=True)
class ChangePanel:
    """What the page shows of one comparison."""

    pair: VisitPair
    title: str
    facts: Sequence[tuple[str, Cell]]
    visits: Sequence[Picture] = ()
    """Before and after, on the same pixels. Each caption says which visit it is."""
    map: Picture | None = None


def change_table(contents: Contents) -> Table:
    """A row for each comparison. Losses come first, since a long table shows only its first rows at once."""
    pairs = sorted(contents.pairs, key=verdict_rank)[:MOST_ROWS]

    def name(pair: VisitPair) -> Cell:
        before = pair.comparison.before
        return Cell(pair.comparison.after, f"against {before}" if before else "", link=contents.link_to_pair(pair))

    columns: list[Column[VisitPair]] = [
        Column("Later image", name, "name"),
        Column("Subject", lambda pair: Cell(eye_name(pair.comparison.about)), "text"),
        Column("Visit", lambda pair: Cell(visit_name(pair.comparison.about)), "text"),
        Column("Verdict", lambda pair: Cell(badge=verdict_badge(pair.comparison.verdict)), "text"),
        *_FIGURES,
    ]
    return table_of(pairs, columns, lambda pair: pair.comparison.message)


def change_panels(
    folder: Path, study: Study, pairs: Sequence[VisitPair], megabytes: float
) -> dict[VisitPair, ChangePanel]:
    """If there is no room for all the pictures, the first pairs get theirs."""
    records = {image.record.entry.label: image.record for image in study.images}
    maps = Album(folder, _MAP_SHARE * megabytes, len(pairs))
    flickers = Album(folder, (1 - _MAP_SHARE) * megabytes, 2 * len(pairs))
    panels = {}
    for pair in pairs:
        comparison, first = pair.comparison, records.get(pair.comparison.before or "")
        times = visit_name(first.entry.columns) if first else "", visit_name(comparison.about)
        title = " → ".join(times if all(times) else (comparison.before or "No earlier image", comparison.after))
        if not (comparison.figures and first):
            panels[pair] = ChangePanel(pair, title, [])
            continue
        bar = scale_bar(first.shape[1], first.um_per_px)
        captions = {
            "before": f"Before: {times[0] or comparison.before}",
            "after": f"After: {times[1] or comparison.after}",
            "map": "Change, on the later image",
        }
        before, after, changed = (
            Picture(caption, files_among(folder, comparison.file(kind)), bar) for kind, caption in captions.items()
        )
        visits = flickers.with_files([before, after], [comparison.file("before"), comparison.file("after")])
        panels[pair] = ChangePanel(
            pair, title, list(_facts(pair)), visits, maps.with_file(changed, comparison.file("map"))
        )
    return panels


def change_key(comparisons: Sequence[Comparison]) -> list[tuple[str, str]]:
    """The colours of their change maps, and what each means."""
    colours = {
        change.ONLY_BEFORE: "seen only before",
        change.ONLY_AFTER: "seen only after",
        change.LOST_PATCH: "edge of a lost patch",
        overlay.UNSETTLED: "hidden or lost",
        overlay.OUTSIDE: "not compared",
    } | ({overlay.DARK: "went dark"} if any(each.darkening for each in comparisons) else {})
    return [(hex_colour(colour), meaning) for colour, meaning in colours.items()]


def change_cell(pair: VisitPair) -> Cell:
    """The change in density, in percent, over its interval."""
    if not (figures := pair.comparison.figures):
        return Cell()
    return figure(figures.density_change_percent, "+.1f", figures.change_low_percent, figures.change_high_percent)


def _rate(pair: VisitPair) -> Cell:
    return figure(rate.value, "+.1f", rate.low, rate.high) if (rate := pair.comparison.rate) else Cell()


def lost_area_cell(figures: ChangeFigures | RegionAtVisit) -> Cell:
    """Where some retina is unsettled, the area is only the least that was lost."""
    area_mm2, unsettled_fraction = figures.lost_area_mm2, figures.unsettled_fraction or 0
    if figures.density_change_percent is not None and figures.lost_area_px is None:
        return Cell("withheld")
    if area_mm2 is not None and unsettled_fraction >= WORTH_SAYING:
        return Cell(number(area_mm2, ".5f"), "or more", area_mm2)
    return figure(area_mm2, ".5f")


def _facts(pair: VisitPair) -> Iterator[tuple[str, Cell]]:
    return ((column.heading, cell) for column in _FIGURES if (cell := column.read(pair)))


_FIGURES: list[Column[VisitPair]] = [
    Column("Years", lambda pair: figure(pair.comparison.years, ".2f")),
    Column("Change (%)", change_cell),
    Column("Per year (%)", _rate),
    Column(
        "Lost area (mm²)",
        lambda pair: lost_area_cell(own) if (own := pair.comparison.figures) else Cell(),
    ),
    Column(
        "Cones paired", lambda pair: figure(own.paired_fraction, ".0%") if (own := pair.comparison.figures) else Cell()
    ),
]
