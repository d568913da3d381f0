"""All mosaic metrics of one set of points, which any tool may have made."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic import Field, PositiveInt

from aocones.core.detection import Areas, Status
from aocones.core.errors import InputError, naming
from aocones.core.image import PixelSource
from aocones.core.scale import Scale
from aocones.core.strict import Strict
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.detection.detect import detect_in
from aocones.detection.marked import cones_from_marks, unmarked_margins
from aocones.detection.model import load_model
from aocones.detection.quality import OK_FRACTION
from aocones.detection.sources import read_imaged
from aocones.formats.points.reading import read_points, read_points_on
from aocones.manifest.entry import Entry
from aocones.manifest.scaling import Scaling
from aocones.mosaic.cells import find_cells
from aocones.mosaic.metrics import Metrics, measure_cells
from aocones.mosaic.units import Unit, UnitName
from aocones.results.marks import current_marks
from aocones.results.measurements.figures import Spectrum
from aocones.results.measurements.regions import MarkedImage, measure_spectrum
from aocones.results.pixels import counted_image
from aocones.results.records import Failure
from aocones.study.metrics.sources import CountedImage, PointSource
from aocones.study.settings import Origin


class MetricsSettings(Strict):
    """The keywords of `measure_study`, but for the scale."""

    unit: UnitName = "um"
    window: tuple[float, float, float, float] | None = None
    window_size: float | None = Field(default=None, gt=0, lt=1e12)
    size: tuple[PositiveInt, PositiveInt] | None = None
    origin: Origin | None = None

    @property
    def frame(self) -> Window | None:
        """The `window` by its edges."""
        if self.window is None:
            return None
        x, y, width, height = self.window
        return Window(x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5)


@dataclass(frozen=True)
class Provenance:
    """Where a set of points came from, and whether it can be used as it stands."""

    points_source: str
    status: Status = Status.OK
    message: str = ""
    is_rejected: bool = False
    """Whether a grader rejected the image."""


@dataclass(frozen=True)
class MeasuredMosaic:
    """The metrics of one set of points."""

    label: str
    columns: Mapping[str, str]
    """What the manifest says of its image."""
    provenance: Provenance
    window: Window
    unit: Unit
    metrics: Metrics
    spectrum: Spectrum | None


@dataclass(frozen=True, eq=False)
class _Mosaic:
    xy: Array
    frame: Window
    scale: Scale | None
    provenance: Provenance
    areas: Areas | None = None
    image: PixelSource | None = None
    counted: MarkedImage | None = None
    """Set for an image in a results folder."""
    marked: Areas | None = None
    """For a points file beside its image: the part that its marks cover, as the gradable area."""


def measure_source(source: PointSource, scaling: Scaling, settings: MetricsSettings) -> MeasuredMosaic | Failure:
    """Its metrics, or the failure whose message says why there are none."""
    if isinstance(source, Failure):
        return source
    entry = source if isinstance(source, Entry) else source.record.entry
    try:
        mosaic = _from_files(source, scaling, settings) if isinstance(source, Entry) else _from_results(source, scaling)
        with naming(entry.points or entry.image):
            return _measure(entry, mosaic, settings)
    except InputError as error:
        return Failure.of(entry, str(error))


def _from_results(source: CountedImage, scaling: Scaling) -> _Mosaic:
    record, marks = source.record, current_marks(source.folder, source.record, source.grader)
    found, scale = marks.found, scaling.scale_of(replace(record.entry, scale=record.scale))
    provenance = Provenance(marks.source, found.status, found.reason, marks.review == "rejected")
    counted = MarkedImage(found, scale, counted_image(source.folder, record), is_altered=marks.is_altered)
    return _Mosaic(found.points.xy, Window.of(record.shape), scale, provenance, found.areas, counted=counted)


def _from_files(entry: Entry, scaling: Scaling, settings: MetricsSettings) -> _Mosaic:
    if entry.image == entry.points:
        return _from_points_alone(entry, scaling.scale_of(entry), settings)
    image, scale = scaling.open(entry)
    if entry.points is None:
        found, image = detect_in(image, load_model())
        provenance = Provenance("model default", found.status, found.reason)
        return _Mosaic(found.points.xy, Window.of(image.shape), scale, provenance, found.areas, image)
    xy, reading = read_points_on(entry.points, image, settings.origin), read_imaged(image)
    areas = None if reading.areas.imaged.all() else reading.areas
    imaged, cell = reading.areas.imaged, reading.areas.cell
    marked = (
        Areas(imaged, imaged & ~unmarked_margins(imaged, cell, cones_from_marks(xy)), cell=cell) if len(xy) else None
    )
    return _Mosaic(
        xy, Window.of(image.shape), scale, Provenance(entry.points.name), areas, reading.image, marked=marked
    )


def _from_points_alone(entry: Entry, scale: Scale | None, settings: MetricsSettings) -> _Mosaic:
    shape = settings.size[::-1] if settings.size else None
    xy = read_points(entry.image, shape, settings.origin, scale.um_per_px if scale else None)
    if frame := Window.of(shape) if shape else settings.frame:
        return _Mosaic(xy, frame, scale, Provenance(entry.image.name))
    corners = (*xy.min(axis=0) - 0.5, *xy.max(axis=0) + 0.5) if len(xy) else (0, 0, 1, 1)
    message = "with no image, `size` or `window`, the window is the points' bounding box"
    return _Mosaic(xy, Window(*map(float, corners)), scale, Provenance(entry.image.name, message=message))


def _measure(entry: Entry, mosaic: _Mosaic, settings: MetricsSettings) -> MeasuredMosaic:
    # Spacing in pixels is more use than a row of blanks.
    unit = Unit.usual(mosaic.scale) if settings.unit == "um" else Unit.named(settings.unit, mosaic.scale)
    window = settings.frame or mosaic.frame
    if settings.window_size:
        if unit.length != settings.unit:
            raise InputError("`window_size` needs a scale, or `unit='px'`")
        window = Window.around(mosaic.frame.centre, settings.window_size / (unit.per_px or 1))
    if window.within(mosaic.frame) != window:
        raise InputError(f"the window reaches beyond the {mosaic.frame.width:g} × {mosaic.frame.height:g} px image")
    metrics = measure_cells(find_cells(mosaic.xy, window, mosaic.areas), window, mosaic.areas, None)
    if mosaic.counted:
        spectrum = mosaic.counted.spectrum(window)
    else:
        spectrum = measure_spectrum(mosaic.image, mosaic.areas, window) if mosaic.image else None
    provenance = mosaic.provenance
    if mosaic.marked and (share := mosaic.marked.coverage_of(window).gradable_fraction) < OK_FRACTION:
        message = (
            f"{1 - share:.0%} of the retina has no marks, and counts as empty; if it was not marked, give a `window`"
        )
        provenance = replace(provenance, status=Status.LOSS_OR_BLUR, message=message)
    return MeasuredMosaic(entry.label, entry.columns, provenance, window, unit, metrics, spectrum)
