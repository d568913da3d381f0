"""Everything that is worked out from one image. It writes nothing, so it can run anywhere."""

from dataclasses import dataclass

from aocones.core.detection import Detection
from aocones.core.errors import InputError, naming
from aocones.core.image import PixelSource
from aocones.core.types import Progress, Spread
from aocones.core.version import VERSION
from aocones.detection.detect import conclude, detect_in
from aocones.detection.marked import from_marks
from aocones.formats.points.reading import read_points_on
from aocones.manifest.entry import Entry
from aocones.publish.pictures.image import draw_image
from aocones.publish.pictures.overlay import stretch
from aocones.results.detections import encode_detection
from aocones.results.measurements.image import measure_image
from aocones.results.measurements.regions import MarkedImage
from aocones.results.pixels import encode_reduced, pixels_hash
from aocones.results.records import Record
from aocones.results.settings import MapSettings
from aocones.results.tile_counts import stitched_reading
from aocones.study.settings import CountSettings


@dataclass(frozen=True)
class Analysis:
    """An image's record, and the files to write with it, by their names in the results folder."""

    record: Record
    files: dict[str, bytes]


def analyse(
    entry: Entry, stem: str, settings: CountSettings, mapping: MapSettings | None, progress: Progress, spread: Spread
) -> Analysis:
    """Finds, measures and draws the cones of one image. `spread` can send the parts of a huge one elsewhere."""
    (image, scale), model = settings.scaling.open(entry), settings.model
    with naming(entry.image):
        from_tiles = model and stitched_reading(entry.image, image, model)
    if model and from_tiles:
        found = conclude(from_tiles, model)
    else:
        found, image = (
            detect_in(image, model, progress, spread) if model else _marks_of(entry, image, settings, progress)
        )
    assert found.pixels is not None
    identity = model.card.identity if model else None
    marked = MarkedImage(found, scale, image, identity, device=model.device if model else "cpu")
    measurements, mapped = measure_image(marked, entry, mapping)
    files, area_cell = encode_detection(stem, found)
    record = Record(
        stem=stem,
        entry=entry.absolute(),
        shape=image.shape,
        pixels_sha256=pixels_hash(found.pixels),
        stored_grid=image.stored_grid,
        scale=scale,
        status=found.status,
        reason=found.reason,
        count_interval=found.count_interval,
        doubt=found.areas.doubt,
        fault=found.areas.fault,
        area_cell=area_cell,
        model=identity,
        measurements=measurements,
        aocones_version=VERSION,
    )
    if record.is_reduced:
        files |= encode_reduced(stem, image, stretch(found.pixels, found.areas.imaged))
    return Analysis(record, files | draw_image(stem, found, found.pixels, mapped))


def _marks_of(
    entry: Entry, image: PixelSource, settings: CountSettings, progress: Progress
) -> tuple[Detection, PixelSource]:
    if entry.points is None:
        raise InputError(f"{entry.image}: it has no points file; name one in the manifest's points column")
    xy = read_points_on(entry.points, image, settings.marks.origin)
    with naming(entry.points):
        return from_marks(image, xy, progress)
