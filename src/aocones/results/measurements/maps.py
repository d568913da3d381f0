"""Measuring a montage: its density map, its peak, its profiles and its sample windows."""

from dataclasses import dataclass, replace

import numpy as np

from aocones.core.detection import Status
from aocones.core.window import Window
from aocones.manifest.entry import Entry
from aocones.mosaic.cells import Cells
from aocones.mosaic.maps import Map
from aocones.mosaic.meridians import Frame, profiles
from aocones.results.measurements.figures import NOMINAL, NOMINAL_NOTE, Fovea, MapFigures, Region, SampleWindow
from aocones.results.measurements.peak import survey
from aocones.results.measurements.places import Sample, find_places
from aocones.results.measurements.regions import MarkedImage, measure_band, measure_reviewed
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
    found = marked.found
    surveyed = survey(found, cells, marked.image, marked.device)
    centre = Fovea(*surveyed.centre) if surveyed.centre else None
    places = marked.places or find_places(found, marked.scale, entry, settings, lambda: centre)
    figures, frame = MapFigures(surveyed.peak, surveyed.why_no_peak, places.fovea), places.frame
    if not (frame and places.fovea):
        failed = SampleWindow("windows", Region(Status.ERROR, f"{entry.image}: {places.why_no_frame}"))
        windows: tuple[SampleWindow, ...] = (failed,) if settings.eccentricities else ()
        return Mapped(replace(figures, why_no_profiles=places.why_no_frame, windows=windows), surveyed.whole)

    bands = tuple(measure_band(found, band) for band in profiles(found, frame))
    windows = tuple(_measure_sample(marked, frame, each, settings.window_um) for each in places.samples)
    if places.fovea.source == NOMINAL:
        windows = tuple(replace(each, region=_as_nominal(each.region)) for each in windows)
        bands = tuple(map(_as_nominal, bands))
    return Mapped(replace(figures, windows=windows, bands=bands), surveyed.whole, frame, tuple(places.windows.values()))


def _as_nominal(region: Region) -> Region:
    return replace(region, message="; ".join(filter(None, (region.message, NOMINAL_NOTE))))


def _measure_sample(marked: MarkedImage, frame: Frame, sample: Sample, side_um: float) -> SampleWindow:
    if (placed := sample.placed) is None:
        return SampleWindow(sample.name, Region(sample.status, sample.why_unplaced, meridian=sample.meridian), side_um)
    window = placed.window
    region = measure_reviewed(marked.found, window, marked.review_of(window), marked.model, marked.uncorrected)
    region = replace(
        region,
        message="; ".join(filter(None, (region.message, placed.note))),
        spectrum=marked.spectrum(window) if region.count else None,
        meridian=sample.meridian,
        eccentricity_mm=float(abs(frame.offsets_um(np.array(window.centre)))) / 1000,
    )
    return SampleWindow(sample.name, region, side_um, window.centre, placed.moved_um)
