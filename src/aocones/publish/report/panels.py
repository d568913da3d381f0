"""The panel of each image: its figures, its pictures and, for a montage, its profiles and windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aocones.formats.layout import MAPS, OVERLAYS
from aocones.publish.cohort.z_maps import ZMap
from aocones.publish.findings import Finding
from aocones.publish.pictures import overlay
from aocones.publish.pictures.chart import Plot
from aocones.publish.pictures.eccentricity import Sample, eccentricity_plot, has_place_on_plot
from aocones.publish.pictures.scale_bar import scale_bar
from aocones.publish.pictures.voronoi import SIDE_COLOURS, draw_voronoi
from aocones.publish.report.album import Album, Picture, files_among, hex_colour
from aocones.publish.report.contents import Place, visit_name
from aocones.publish.report.measurements import density_interval, diameter_um, meridian_table, window_table
from aocones.publish.report.tables import Cell, Table
from aocones.publish.report.wording import both_cases, has_figures, joined, number, span
from aocones.publish.study import Study
from aocones.results.marks import current_marks
from aocones.results.records import Record

_MAIN_SHARE = 0.7
"""Of the room, for overlays and maps of density and z-scores. Other maps and Voronoi cells have the rest."""
_MAP_SIDE = 1200
_MAP_CAPTIONS = {"density": "Density", "spacing": "Spacing", "dark": "Dark cones", "diameter": "Diameter"}
VORONOI_KEY = [
    (colour, {4: "4 sides or fewer", 8: "8 or more"}.get(sides, str(sides))) for sides, colour in SIDE_COLOURS.items()
]


@dataclass
class ImagePanel:
    """What the page shows of one place."""

    place: Place
    about: str
    """When and where it was taken, and with which other image."""
    facts: list[tuple[str, Cell]]
    pictures: list[Picture] = field(default_factory=list)
    profile: Plot | None = None
    tables: Sequence[Table] = ()


def image_panels(folder: Path, study: Study, places: Sequence[Place], megabytes: float) -> dict[Place, ImagePanel]:
    """If there is no room for all the pictures, the first places get theirs."""
    mapped = sum(bool(place.whole.map) for place in places)
    main = Album(folder, _MAIN_SHARE * megabytes, len(places) + mapped)
    others = Album(folder, (1 - _MAIN_SHARE) * megabytes, len(places) + mapped)
    panels, z_maps = {}, {each.stem: each for each in study.z_maps}
    for place in places:
        panels[place] = panel = ImagePanel(place, _about(place), list(_facts(place.whole)))
        if record := place.record:
            maps = list(_maps(folder, place.whole, record, main, others))
            if z_map := z_maps.get(record.stem):
                panel.facts.append(("Below the controls' range", _share_below(z_map)))
                if files := files_among(folder, *map(z_map.file, ("png", "svg", "tif"))):
                    maps.insert(1, main.with_file(Picture("Against the controls", files), z_map.file("png"), _MAP_SIDE))
            panel.pictures += [*maps[:2], *_overlays(folder, record, main), *maps[2:]]
            if others.has_room and (voronoi := draw_voronoi(current_marks(folder, record, study.run.grader).found)):
                panel.pictures.append(others.with_pixels(Picture(voronoi[0]), voronoi[1]))
            panel.profile = _profile(place)
            panel.tables = list(filter(None, (window_table(place.windows), meridian_table(place.bands))))
    return panels


def overlay_key(places: Sequence[Place]) -> list[tuple[str, str]]:
    """The colours of these places' overlays, and what each means."""
    has_pairs = any(place.record and place.record.pairing for place in places)
    has_hidden = any(place.whole.region.count and place.whole.region.count.coverage.hidden_px for place in places)
    colours = [
        (overlay.CLEAR, "cone", True),
        (overlay.DOUBTFUL, "doubtful cone", True),
        (overlay.DARK, "dark cone", has_pairs),
        (overlay.UNCLASSED, "class unknown", has_pairs),
        (overlay.UNSETTLED, "ungradable", True),
        (overlay.HIDDEN, "hidden, by a grader", has_hidden),
        (overlay.OUTSIDE, "outside", True),
    ]
    return [(hex_colour(colour), meaning) for colour, meaning, is_used in colours if is_used]


def _about(place: Place) -> str:
    region, pairing = place.whole.region, place.record and place.record.pairing
    distance = None if region.eccentricity_mm is None else f"{region.eccentricity_mm:.2f} mm"
    where = joined(distance, region.meridian, between=" ")
    return joined(visit_name(place.whole.columns), where, f"with {pairing.label}" if pairing else "")


def _facts(finding: Finding) -> Iterator[tuple[str, Cell]]:
    region, count, density = finding.region, finding.region.count, finding.density_per_mm2
    if count is None:
        return
    if not has_figures(finding):
        yield "Cones", Cell("no count", "too little can be graded")
        return
    yield "Cones", Cell(number(finding.cones, ","), span(*count.interval, ",") if count.interval else "")
    if density is None:
        yield "Density", Cell("none", "the scale is unknown")
    elif number(density.lost, ".0f") == number(density.hidden, ".0f"):
        yield "Density (/mm²)", Cell(number(density.hidden, ",.0f"), density_interval(finding))
    else:
        yield "Density (/mm²)", Cell(number(density.hidden, ",.0f"), "if ungradable cones are hidden")
        yield "Density if lost", Cell(number(density.lost, ",.0f"), "if they are lost")
    others = {
        "% of norm": both_cases(finding.norm.percent, ".0f"),
        "z": both_cases(finding.norm.z_score, "+.1f"),
        "Diameter (µm)": number(diameter_um(finding), ".1f"),
        "Gradable": number(count.coverage.gradable_fraction, ".0%"),
    }
    yield from ((name, Cell(text)) for name, text in others.items() if text)
    if classes := region.classes:
        unknown = f"{classes.unknown:,} of unknown class" if classes.unknown else ""
        yield "Dark", Cell(number(classes.dark_fraction, ".1%") or "withheld", unknown)
    if finding.map and finding.map.why_no_peak:
        yield "Peak density", Cell("withheld", finding.map.why_no_peak)
    elif finding.scale and finding.peak_density:
        yield "Peak density (/mm²)", Cell(number(finding.peak_density, ",.0f"))


def _share_below(z_map: ZMap) -> Cell:
    if z_map.share_below is None:
        return Cell("withheld", z_map.withheld)
    return Cell(both_cases(z_map.share_below, ".0%"), "of the map; 2.5% in an average healthy eye")


def _overlays(folder: Path, record: Record, album: Album) -> Iterator[Picture]:
    names = {"Cones": record.overlay_file}
    if record.pairing and record.pairing.stem:
        own, other = ("Split detector", "Confocal") if record.pairing.is_split else ("Confocal", "Split detector")
        names = {own: record.overlay_file, other: f"{OVERLAYS}/{record.pairing.stem}.png"}
    bar = scale_bar(record.shape[1], record.um_per_px)
    for caption, name in names.items():
        if files := files_among(folder, name):
            yield album.with_file(Picture(caption, files, bar), name)


def _maps(folder: Path, finding: Finding, record: Record, main: Album, others: Album) -> Iterator[Picture]:
    for kind, caption in _MAP_CAPTIONS.items() if finding.map else ():
        start = f"{MAPS}/{record.stem}-{kind}"
        if files := files_among(folder, f"{start}.png", f"{start}.svg", f"{start}.tif"):
            yield (main if kind == "density" else others).with_file(Picture(caption, files), f"{start}.png", _MAP_SIDE)


def _profile(place: Place) -> Plot | None:
    windows, bands = (
        [Sample.of(each) for each in part if has_place_on_plot(each)] for part in (place.windows, place.bands)
    )
    return eccentricity_plot(windows, bands) if any(each.percent_of_norm for each in (*windows, *bands)) else None
