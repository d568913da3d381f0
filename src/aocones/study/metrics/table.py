"""The table of all mosaic metrics."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from aocones.core.detection import Status
from aocones.core.errors import SettingsError
from aocones.core.scale import REFERENCE_AXIAL_LENGTH_MM
from aocones.core.strict import checking_settings
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.formats.tables.workbooks import encode_workbook
from aocones.formats.tables.writing import Row, data_frame, encode_table
from aocones.manifest.inputs import Inputs, as_paths
from aocones.manifest.scaling import Scaling
from aocones.mosaic.units import UnitName
from aocones.publish.rows import spectrum_columns
from aocones.results.records import Failure
from aocones.results.writer import Call, ResultsWriter
from aocones.study.metrics.measure import MeasuredMosaic, MetricsSettings, measure_source
from aocones.study.metrics.sources import list_sources
from aocones.study.outputs import Outputs
from aocones.study.settings import Origin

if TYPE_CHECKING:
    from pandas import DataFrame

METRICS = "metrics.csv"


@dataclass(frozen=True, eq=False, repr=False)
class MetricsTable(Outputs):
    """What `measure_study` found.

    Attributes:
        mosaics: For each set of points, its metrics or its failure.
    """

    mosaics: tuple[MeasuredMosaic | Failure, ...]

    @cached_property
    def table(self) -> DataFrame:
        """A row for each set of points, with the columns of `metrics.csv`."""
        return data_frame(list(map(_row, self.mosaics)))

    def _repr_html_(self) -> str:
        return self.html_with(self.table)


def measure_study(
    inputs: Inputs,
    output: AnyPath,
    *,
    unit: UnitName = "um",
    window: tuple[float, float, float, float] | None = None,
    window_size: float | None = None,
    size: tuple[int, int] | None = None,
    origin: Origin | None = None,
    um_per_px: float | None = None,
    px_per_degree: float | None = None,
    axial_length: float | None = None,
    scale_table: AnyPath | None = None,
    ignore_metadata_scale: bool = False,
    progress: Progress = no_progress,
) -> MetricsTable:
    """Work out every mosaic metric of Metricks, with Fourier spacing as a check, as `aocones metrics` does.

    Args:
        inputs: Points files, images, folders of either, manifests or results folders. An image with no points file
            is counted by the bundled model.
        output: The folder for `metrics.csv` and `metrics.xlsx`.
        unit: "um", "deg", "arcmin" or "px".
        window: Measure only here: the top-left pixel's x and y, and a width and height in pixels.
        window_size: Measure only a centred square this wide, in `unit`.
        size: The width and height in pixels, for points that have no image beside them.
        origin, um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale, progress: As for
            `count_study`.

    Returns:
        The metrics. An input that fails has a row with the status `error`, and its message is in `errors`.

    Raises:
        AOConesError: If a setting is wrong, or `output` cannot be written.
    """
    with checking_settings():
        settings = MetricsSettings(unit=unit, window=window, window_size=window_size, size=size, origin=origin)
    if settings.frame and settings.window_size:
        raise SettingsError("give only one of `window` and `window_size`")
    if unit in ("deg", "arcmin") and px_per_degree and not axial_length:
        # The eye's length cancels out of an angle.
        axial_length = REFERENCE_AXIAL_LENGTH_MM
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    sources, mosaics = list_sources(paths := as_paths(inputs)), []
    with ResultsWriter(output, Call("metrics", paths, (scaling.settings, settings))) as writer:
        for done, source in enumerate(sources, 1):
            mosaics.append(measure_source(source, scaling, settings))
            progress("Measuring", done, len(sources))
        rows = list(map(_row, mosaics))
        writer.write_all({METRICS: encode_table(rows), "metrics.xlsx": encode_workbook({"Metrics": rows})})
    notes = writer.notes
    if unscaled := sum(isinstance(each, MeasuredMosaic) and each.unit.length != unit for each in mosaics):
        notes += (f"No scale for {unscaled:,}, so their metrics are in pixels. Give `um_per_px` or a `scale_table`.",)
    errors = tuple(
        dict.fromkeys(each.message for each in mosaics if isinstance(each, Failure) and each.status == Status.ERROR)
    )
    return MetricsTable(writer.folder, tuple(mosaics), notes=notes, errors=errors)


def _row(result: MeasuredMosaic | Failure) -> Row:
    row: Row = {"status": result.status, "message": result.message} if isinstance(result, Failure) else _figures(result)
    own = {f"manifest_{name}" if name in row else name: text for name, text in result.columns.items()}
    return {"image": result.label, **row, **own}


def _figures(mosaic: MeasuredMosaic) -> Row:
    about, window, spectrum = mosaic.provenance, mosaic.window, mosaic.spectrum
    values, reasons = mosaic.metrics.in_unit(mosaic.unit)
    row: Row = {"status": about.status, **values}
    if about.is_rejected:
        # Zeros would read as total loss.
        row, reasons = row | dict.fromkeys(values), {}
    elif spectrum and spectrum.withheld:
        reasons["the Fourier figures"] = spectrum.withheld
    elif spectrum:
        row |= (fourier := spectrum_columns(spectrum, mosaic.unit))
        reasons |= {} if spectrum.row_spacing_px else dict.fromkeys(fourier, "no ring in the image's spectrum")
    undefined = (
        f"{why}: {', '.join(name for name in reasons if reasons[name] == why)}"
        for why in dict.fromkeys(reasons.values())
    )
    row |= {"window_x": window.left + 0.5, "window_y": window.top + 0.5}
    row |= {"window_width_px": window.width, "window_height_px": window.height}
    row[f"{mosaic.unit.length}_per_px"] = mosaic.unit.per_px
    return row | {"message": about.message, "points_source": about.points_source, "undefined": "; ".join(undefined)}
