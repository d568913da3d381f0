"""From a series of visits to its figures and its files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.mosaic.meridians import Frame
from aocones.publish.current import ImageResult
from aocones.publish.eyes.centre import Centre
from aocones.publish.eyes.course import EyeCourse, EyeVisit, FileKind, FollowedRegion
from aocones.publish.eyes.files import encode_histories, encode_outlines, encode_rate_map
from aocones.publish.pictures.backdrop import backdrop
from aocones.publish.pictures.series import SeriesCanvas
from aocones.results.grading.verdicts import Moves
from aocones.results.measurements.figures import NOMINAL, NOMINAL_NOTE
from aocones.results.measurements.places import Places, find_places
from aocones.results.pixels import grid_of
from aocones.results.settings import MapSettings, windows_of
from aocones.visits.histories import Fate, Sightings, cone_histories
from aocones.visits.lesions import find_lesions
from aocones.visits.places import Place, Polar, squares_in_outlines, squares_in_window
from aocones.visits.rate_map import rate_map
from aocones.visits.regions import follow_region
from aocones.visits.series import Series

_LEAST_AREA_SPACINGS = 30
"""In square spacings. A ring or a sector with less retina than this is a sliver at the image's edge."""


@dataclass(frozen=True, eq=False)
class FollowedPlace:
    """All that the images of one place gave. Positions are in the pixels of the `first`."""

    first: ImageResult
    series: Series
    visits: Sequence[EyeVisit]
    sightings: Sequence[Sequence[Sightings]]
    """For each later visit, of each of its images."""
    centre: Centre | None
    drawn: Mapping[str, Sequence[Array]]
    """The outlines of each region that the user drew, by its name."""


def measure_place(
    folder: Path, place: FollowedPlace, sampling: MapSettings, with_files: bool
) -> tuple[EyeCourse, dict[str, bytes]]:
    """Its figures, and if they are wanted its files, by their names in the results `folder`."""
    series, record, centre = place.series, place.first.record, place.centre
    places = _place_windows(place, sampling)
    later_marks = np.vstack(
        [np.empty((0, 2)), *(each.firm for visit in series.trusted for each in place.sightings[visit - 1])]
    )
    lesions = find_lesions(series, later_marks)
    histories, rates = cone_histories(series, place.sightings), rate_map(series, lesions)
    columns = record.entry.columns
    course = EyeCourse(
        first=record.entry.label,
        stem=record.stem,
        about={name: columns[name] for name in ("subject", "eye", "group") if name in columns},
        shape=record.shape,
        um_per_px=record.um_per_px,
        visits=tuple(place.visits),
        fovea=centre.fovea if centre else None,
        fovea_from=centre.label if centre else None,
        why_no_rings=places.why_no_frame.replace(
            "profiles", "meridians" if centre and record.scale else "rings, meridians"
        ),
        regions=tuple(_follow_regions(place, places, bool(sampling.eccentricities))),
        lesions=tuple(each.lesion for each in lesions),
        fates={fate.name.lower(): int(np.count_nonzero(histories.fates == fate)) for fate in Fate},
        has_rate_map=rates is not None,
    )
    if not with_files:
        return course, {}
    names, canvas = (
        [each.name for each in place.visits],
        SeriesCanvas(series, backdrop(folder, record, series.first.pixels)),
    )
    files: dict[FileKind, bytes] = {
        "cones.csv": encode_histories(histories, names),
        "outlines.png": canvas.with_outlines(lesions, course.fovea, places.windows, place.drawn),
    }
    if rates is not None:
        files |= {"rate.png": canvas.with_rates(rates), "rate.tif": encode_rate_map(rates, series)}
    if lesions:
        files["lesions.zip"] = encode_outlines(lesions, series.zones, names, grid_of(record))
    return course, {course.file(kind): content for kind, content in files.items()}


def _place_windows(place: FollowedPlace, sampling: MapSettings) -> Places:
    """Where the first image was mapped round the same centre, its windows stay as they are, moved or not."""
    record, mapped, fovea = (
        place.first.record,
        place.first.measurements.map,
        place.centre.fovea if place.centre else None,
    )
    kept = {}
    if mapped and mapped.fovea == fovea and record.um_per_px:
        side = sampling.window_um / record.um_per_px
        kept = {each.name: Window.around(each.centre, side) for each in mapped.windows if each.centre}
    entry = replace(record.entry, columns={"eye": record.entry.columns.get("eye", "")})
    settings, found = windows_of(sampling), place.series.first.found
    return find_places(found, record.scale, entry, settings, lambda: fovea, Moves(windows=kept))


def _follow_regions(place: FollowedPlace, places: Places, wants_windows: bool) -> Iterator[FollowedRegion]:
    series, zones, fovea, scale = place.series, place.series.zones, places.fovea, place.first.record.um_per_px
    # Rings are the same in either eye.
    frame = places.frame or (Frame(fovea.x, fovea.y, "OD", scale) if fovea and scale else None)
    polar = frame and Polar(zones, frame)

    def followed(where: Place, squares: Mask) -> FollowedRegion:
        if not (retina := squares & series.imaged).any():
            return FollowedRegion(replace(where, note="it is not on the first image's retina"), None)
        if polar and fovea:
            notes = where.note, NOMINAL_NOTE if fovea.source == NOMINAL else ""
            where = replace(where, eccentricity_mm=polar.eccentricity_mm(retina), note="; ".join(filter(None, notes)))
        return FollowedRegion(where, follow_region(series, retina, where.kind not in ("whole", "drawn")))

    yield followed(Place("whole", "whole"), series.imaged)
    for name, outlines in place.drawn.items():
        yield followed(Place(name, "drawn"), squares_in_outlines(zones, outlines))
    if wants_windows and not places.frame:
        yield FollowedRegion(Place("windows", "window", note=places.why_no_frame), None)
    for sample in places.samples:
        where = Place(
            sample.name, "window", sample.meridian, note=sample.placed.note if sample.placed else sample.why_unplaced
        )
        yield (
            followed(where, squares_in_window(zones, sample.placed.window))
            if sample.placed
            else FollowedRegion(where, None)
        )
    least_squares = _LEAST_AREA_SPACINGS * (series.spacing_px / zones.cell) ** 2
    for where, squares in polar.regions(with_meridians=places.frame is not None) if polar else ():
        if np.count_nonzero(squares & series.imaged) >= least_squares:
            yield followed(where, squares)
