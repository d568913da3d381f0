"""Measuring a montage: its density map, its peak, its profiles and its sample windows."""

from dataclasses import dataclass, replace

import numpy as np

from aocones.core.detection import Status
from aocones.core.errors import InputError, naming
from aocones.core.scale import Scale
from aocones.core.window import Window
from aocones.formats.tables.text import TextRow, is_missing
from aocones.manifest.entry import Entry
from aocones.manifest.locations import Distance, parse_eye
from aocones.mosaic.cells import Cells
from aocones.mosaic.maps import Map
from aocones.mosaic.meridians import MERIDIANS, Frame, profiles
from aocones.mosaic.windows import place_window
from aocones.results.measurements.figures import NOMINAL, Fovea, MapFigures, Region, SampleWindow
from aocones.results.measurements.peak import survey
from aocones.results.measurements.regions import MarkedImage, measure_band, measure_window
from aocones.results.settings import MapSettings


@dataclass(frozen=True, eq=False)
class Mapped:
    """A montage's figures, with what its pictures need beside them."""

    figures: MapFigures
    grid: Map
    frame: Frame | None = None
    outlines: tuple[Window, ...] = ()
    """Of the windows that were placed."""


def measure_map(marked: MarkedImage, cells: Cells, entry: Entry, settings: MapSettings) -> Mapped:
    """`cells` are those of all its cones. Profiles and windows need the foveal centre, the eye and a scale."""
    found, scale = marked.found, marked.scale
    surveyed = survey(found, cells, marked.image, marked.device)
    with naming(entry.image):
        eye = parse_eye(entry.columns.get("eye", "")) or settings.eye
        fovea = _given_fovea(entry, settings) or (Fovea(*surveyed.centre) if surveyed.centre else None)
        fovea = fovea or _nominal_fovea(entry)
    figures = MapFigures(surveyed.peak, surveyed.why_no_peak, fovea)
    if not (fovea and eye and scale):
        needs = {"the foveal centre, which was not found (`fovea`)": fovea, "the eye (`eye`)": eye, "a scale": scale}
        note = "profiles and windows need " + " and ".join(need for need, known in needs.items() if not known)
        failed = SampleWindow("windows", Region(Status.ERROR, f"{entry.image}: {note}"))
        figures = replace(figures, why_no_profiles=note, windows=(failed,) if settings.eccentricities else ())
        return Mapped(figures, surveyed.whole)

    frame = Frame(fovea.x, fovea.y, eye, scale.um_per_px)
    samples = [
        _sample(marked, scale, frame, meridian, distance, settings.window_um)
        for distance in settings.eccentricities
        for meridian in (MERIDIANS if distance.value else ("",))
    ]
    bands = tuple(measure_band(found, band) for band in profiles(found, frame))
    windows = tuple(window for window, _ in samples)
    if fovea.source == NOMINAL:
        windows = tuple(replace(each, region=_as_nominal(each.region)) for each in windows)
        bands = tuple(map(_as_nominal, bands))
    figures = replace(figures, windows=windows, bands=bands)
    return Mapped(figures, surveyed.whole, frame, tuple(outline for _, outline in samples if outline))


def _given_fovea(entry: Entry, settings: MapSettings) -> Fovea | None:
    cells = TextRow(0, [entry.columns.get(name, "") for name in ("fovea_x", "fovea_y")], "")
    if all(map(is_missing, cells.cells)):
        return Fovea(*settings.fovea, "given") if settings.fovea else None
    if not (cells.is_number(0) and cells.is_number(1)):
        raise InputError("fovea_x and fovea_y must both be numbers, in pixels")
    return Fovea(cells.number(0), cells.number(1), "given")


def _nominal_fovea(entry: Entry) -> Fovea | None:
    """Where the positions of a stitched montage's tiles put the centre of fixation."""
    cells = TextRow(0, [entry.columns.get(name, "") for name in ("nominal_fovea_x", "nominal_fovea_y")], "")
    return Fovea(cells.number(0), cells.number(1), NOMINAL) if cells.is_number(0) and cells.is_number(1) else None


def _as_nominal(region: Region) -> Region:
    note = "its eccentricity rests on the tiles' nominal positions, and can be off by a degree or more"
    return replace(region, message="; ".join(filter(None, (region.message, note))))


def _sample(
    marked: MarkedImage, scale: Scale, frame: Frame, meridian: str, distance: Distance, side_um: float
) -> tuple[SampleWindow, Window | None]:
    name = f"{meridian or 'fovea'} {distance}"

    def unplaced(status: Status, message: str) -> tuple[SampleWindow, None]:
        return SampleWindow(name, Region(status, message, meridian=meridian), side_um), None

    if distance.unit == "deg" and not scale.um_per_degree:
        return unplaced(Status.ERROR, "eccentricities in degrees need the eye's axial length")
    placed = place_window(marked.found, frame, meridian or MERIDIANS[0], distance.um(scale.um_per_degree), side_um)
    if placed is None:
        return unplaced(Status.UNGRADABLE, "the window is not on the imaged retina")
    window = placed.window
    region = measure_window(marked.found, window, marked.model)
    region = replace(
        region,
        message="; ".join(filter(None, (region.message, placed.note))),
        spectrum=marked.spectrum(window),
        meridian=meridian,
        eccentricity_mm=float(abs(frame.offsets_um(np.array(window.centre)))) / 1000,
    )
    return SampleWindow(name, region, side_um, window.centre, placed.moved_um), window
