"""An image's figures as they stand now: with any corrections, and by today's rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from aocones.core.errors import InputError
from aocones.core.image import PixelSource
from aocones.publish.pictures.backdrop import backdrop
from aocones.publish.pictures.image import draw_image, maps_of, named_maps
from aocones.results.detections import encode_cones
from aocones.results.grading.verdicts import Moves, moves_in
from aocones.results.marks import Marks, current_marks, stands_behind, version_of_marks
from aocones.results.measurements.figures import Measurements
from aocones.results.measurements.image import measure_image
from aocones.results.measurements.regions import MarkedImage
from aocones.results.outdated import brought_up_to_date, judged_again
from aocones.results.pixels import counted_image, overview_of
from aocones.results.records import Failure, Record
from aocones.results.run import Run
from aocones.results.settings import MapSettings
from aocones.results.traits import encode_table_of_cones
from aocones.results.writer import ResultsWriter


@dataclass(frozen=True)
class GraderCorrection:
    """What was done to an image's marks after they were counted."""

    review: str
    """Rejected, accepted or edited."""
    grader: str
    added_and_deleted: tuple[int, int] | None
    """A moved cone is one of each. None if the points file itself was edited."""
    windows: Mapping[str, str] = field(default_factory=dict)
    """The `review` of each window that has a place, by its name. It is empty for one that no edit has reached."""
    adjudicated_between: tuple[str, ...] = ()
    """The two graders whose differences `grader` settled, if that is what they did."""


@dataclass(frozen=True)
class ImageResult:
    """A counted image."""

    record: Record
    measurements: Measurements
    """Those of the record, unless it was corrected or is outdated."""
    origin: Record
    """The count that its marks began as. A grader's corrections keep theirs when the image is counted again."""
    correction: GraderCorrection | None = None
    marks_version: str = ""
    """The `version_of_marks` that it was measured on."""
    is_duplicate: bool = False
    """Whether the other image of its pair stands for this place in the study's statistics."""


def current_result(folder: Path, record: Record, run: Run, writer: ResultsWriter | None) -> ImageResult | Failure:
    """With a `writer`, its pictures and its corrected points are brought up to date as well."""
    try:
        version = version_of_marks(folder, record, run.grader)
        # The pictures may show corrections that no longer stand.
        if version or (writer and writer.holds(record.corrected_file)):
            corrected = _from_marks(folder, record, run, writer)
            if version:
                return replace(corrected, marks_version=version)
        measurements = _from_earlier_format(folder, record, run, writer) if record.is_outdated else record.measurements
    except InputError as error:
        return Failure.of(record.entry, str(error))
    return ImageResult(record, measurements, record)


def one_place_a_pair(
    folder: Path, results: Sequence[ImageResult | Failure], grader: str | None
) -> list[ImageResult | Failure]:
    """One image of each pair is marked as a duplicate."""
    by_stem = {each.record.stem: each for each in results if isinstance(each, ImageResult)}

    def settled(result: ImageResult) -> ImageResult:
        pairing = result.record.pairing
        partner = by_stem.get(pairing.stem or "") if pairing else None
        if not (partner and stands_behind(folder, result.record, partner.record, grader)):
            return result
        shares_marks = result.marks_version and result.marks_version == partner.marks_version
        source = partner if shares_marks else result
        return replace(result, is_duplicate=True, measurements=source.measurements, correction=source.correction)

    return [settled(each) if isinstance(each, ImageResult) else each for each in results]


def _from_marks(folder: Path, record: Record, run: Run, writer: ResultsWriter | None) -> ImageResult:
    marks, image = current_marks(folder, record, run.grader), counted_image(folder, record)
    marked = _marked_image(marks, record, image, run.sampling)
    measurements, mapped = measure_image(marked, record.entry, run.sampling)
    if writer:
        pixels = backdrop(folder, record, overview_of(folder, record, image))
        writer.write_all(draw_image(record.stem, marks.found, pixels, maps_of(marks.found, mapped)))
        writer.write_all(encode_table_of_cones(record.stem, marks.found) if record.measurements.whole.diameters else {})
        writer.write_all({record.corrected_file: encode_cones(marks.found)} if marks.review else {})
    cones = marks.grading.cones if marks.grading else None
    windows = marked.places.windows if marked.places else {}
    correction = GraderCorrection(
        marks.review,
        marks.grader,
        (len(cones.added), cones.deleted_count) if cones else None,
        {name: marks.review_of(window).review for name, window in windows.items()},
        marks.adjudicated_between,
    )
    return ImageResult(record, measurements, marks.origin, correction)


def _marked_image(marks: Marks, record: Record, image: PixelSource | None, sampling: MapSettings | None) -> MarkedImage:
    marked = MarkedImage(marks.found, record.scale, image, is_altered=marks.is_altered, review_of=marks.review_of)
    if sampling is None:
        return marked
    # A plain count starts sooner without it.
    from aocones.results.places import FrozenPlaces

    grading = marks.grading
    start, moves = (grading.start, moves_in(grading.standing)) if grading else (marks.found, Moves())
    places = FrozenPlaces(record, marks.origin, start, sampling).after(moves)
    return replace(marked, model=marks.origin.model if grading else None, uncorrected=start, places=places)


def _from_earlier_format(folder: Path, record: Record, run: Run, writer: ResultsWriter | None) -> Measurements:
    found, mapped = judged_again(folder, record), None
    if run.sampling:
        marked = MarkedImage(found, record.scale, counted_image(folder, record), record.model)
        mapped = measure_image(marked, record.entry, run.sampling)[1]
    if writer:
        writer.write_all(named_maps(record.stem, maps_of(found, mapped)))
    return brought_up_to_date(record.measurements, found, mapped.figures if mapped else None)
