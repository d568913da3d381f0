"""Everything that is worked out from one image. It writes nothing, so it can run anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from aocones.core.choices import Device
from aocones.core.detection import Detection
from aocones.core.errors import InputError, naming
from aocones.core.image import PixelSource
from aocones.core.scale import Scale
from aocones.core.types import Progress, Spread
from aocones.core.version import VERSION
from aocones.detection.detect import conclude, detect_in, read_candidates
from aocones.detection.marked import from_marks
from aocones.detection.model import Model
from aocones.detection.sources import Reading
from aocones.detection.traits.measure import measure_traits
from aocones.formats.points.reading import read_points_on
from aocones.manifest.entry import Entry
from aocones.manifest.montages import stitched_montage
from aocones.publish.pictures.image import draw_image, maps_of
from aocones.publish.pictures.overlay import stretch
from aocones.results.detections import encode_detection
from aocones.results.measurements.figures import Measurements
from aocones.results.measurements.image import measure_image
from aocones.results.measurements.regions import MarkedImage
from aocones.results.pixels import encode_reduced, pixels_hash
from aocones.results.records import Pairing, Record
from aocones.results.settings import MapSettings
from aocones.results.tile_counts import stitched_reading
from aocones.results.traits import encode_table_of_cones
from aocones.study.settings import CountSettings


@dataclass(frozen=True)
class Analysis:
    """An image's record, and the files to write with it, by their names in the results folder."""

    record: Record
    files: dict[str, bytes]


@dataclass(frozen=True, eq=False)
class Counted:
    """An image with its cones. It has no `model` if they are a laboratory's own marks."""

    entry: Entry
    stem: str
    found: Detection
    image: PixelSource
    scale: Scale | None
    model: Model | None

    def measure(self, mapping: MapSettings | None) -> tuple[Measurements, dict[str, bytes]]:
        """Its figures, and with `mapping` also its maps."""
        identity = self.model.card.identity if self.model else None
        device: Device = self.model.device if self.model else "cpu"
        marked = MarkedImage(self.found, self.scale, self.image, identity, device=device)
        measurements, mapped = measure_image(marked, self.entry, mapping)
        return measurements, maps_of(self.found, mapped)

    def analysis(
        self,
        measurements: Measurements,
        maps: Mapping[str, bytes],
        pairing: Pairing | None = None,
        why_unpaired: str = "",
    ) -> Analysis:
        """Its record and its files, from what `measure` gave."""
        found, stem = self.found, self.stem
        assert found.pixels is not None
        files, area_cell = encode_detection(stem, found)
        record = Record(
            stem=stem,
            entry=self.entry.absolute(),
            shape=self.image.shape,
            pixels_sha256=pixels_hash(found.pixels),
            stored_grid=self.image.stored_grid,
            scale=self.scale,
            status=found.status,
            reason=found.reason,
            count_interval=found.count_interval,
            doubt=found.areas.doubt,
            fault=found.areas.fault,
            area_cell=area_cell,
            model=self.model.card.identity if self.model else None,
            measurements=measurements,
            aocones_version=VERSION,
            pairing=pairing,
            why_unpaired=why_unpaired,
        )
        files |= encode_table_of_cones(stem, found) if found.traits.present else {}
        if record.is_reduced:
            files |= encode_reduced(stem, self.image, stretch(found.pixels, found.areas.imaged))
        return Analysis(record, files | draw_image(stem, found, found.pixels, maps))


def analyse(
    entry: Entry, stem: str, settings: CountSettings, mapping: MapSettings | None, progress: Progress, spread: Spread
) -> Analysis:
    """Finds, measures and draws the cones of one image. `spread` can send the parts of a huge one elsewhere."""
    if (model := settings.model) and (model.grades or stitched_montage(entry.image)):
        reading, scale = read_entry(entry, settings, model, progress, spread)
        found, image = conclude(reading, model), reading.image
    else:
        image, scale = settings.scaling.open(entry)
        found, image = (
            detect_in(image, model, progress, spread) if model else _marks_of(entry, image, settings, progress)
        )
    counted = Counted(entry, stem, with_diameters(found, image), image, scale, model)
    return counted.analysis(*counted.measure(mapping))


def with_diameters(found: Detection, image: PixelSource) -> Detection:
    """A study keeps no reflectances for a confocal image alone, since they would slow every count."""
    return replace(found, known_traits=measure_traits(image, found, with_reflectances=False))


def read_entry(
    entry: Entry, settings: CountSettings, model: Model, progress: Progress, spread: Spread
) -> tuple[Reading, Scale | None]:
    """The candidates of an entry's image, and its scale. Those of a stitched montage are from its tiles."""
    image, scale = settings.scaling.open(entry)
    with naming(entry.image):
        from_tiles = stitched_reading(entry.image, image, model)
    return from_tiles or read_candidates(model, image, progress, spread), scale


def _marks_of(
    entry: Entry, image: PixelSource, settings: CountSettings, progress: Progress
) -> tuple[Detection, PixelSource]:
    if entry.points is None:
        raise InputError(f"{entry.image}: it has no points file; name one in the manifest's points column")
    xy = read_points_on(entry.points, image, settings.marks.origin)
    with naming(entry.points):
        return from_marks(image, xy, progress)
