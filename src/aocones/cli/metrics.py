from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from aocones.cli import options
from aocones.cli.console import complain, progress_bars, results_folder, say
from aocones.cli.studies import finish
from aocones.core.errors import SettingsError
from aocones.core.scale import REFERENCE_AXIAL_LENGTH_MM, require_positive


def metrics(
    inputs: Annotated[
        list[Path], Argument(exists=True, help="Points files, images, folders of either, manifests or results folders.")
    ],
    output: options.Output,
    unit: Literal["um", "deg", "arcmin", "px"] = "um",
    window: Annotated[str | None, Option(metavar="X,Y,W,H", help="Measure only here: top-left pixel and size.")] = None,
    window_size: Annotated[float | None, Option(help="Measure only a centred square this wide, in --unit.")] = None,
    size: Annotated[str | None, Option(metavar="W,H", help="In pixels, for points with no image beside them.")] = None,
    origin: options.Origin = None,
    um_per_px: options.UmPerPx = None,
    px_per_degree: options.PxPerDegree = None,
    axial_length: options.AxialLength = None,
    scale_table: options.ScaleTable = None,
    ignore_metadata_scale: options.IgnoreMetadata = False,
) -> None:
    """Every mosaic metric of Metricks, bound and unbound, with Fourier spacing as a check."""
    from aocones.core.window import Window
    from aocones.study.metrics import METRICS, Request, write_metrics
    from aocones.study.point_sources import list_sources
    from aocones.study.scaling import Scaling

    if window and window_size:
        raise SettingsError("give only one of --window and --window-size")
    require_positive(window_size, "--window-size")
    if unit in ("deg", "arcmin") and px_per_degree and not axial_length:
        # The eye's length cancels out of an angle.
        axial_length = REFERENCE_AXIAL_LENGTH_MM
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    box, sides = options.numbers(window, "--window", "X,Y,W,H"), options.numbers(size, "--size", "W,H")
    frame = Window(box[0] - 0.5, box[1] - 0.5, box[0] + box[2] - 0.5, box[1] + box[3] - 0.5) if box else None
    request = Request(scaling, unit, frame, window_size, (int(sides[1]), int(sides[0])) if sides else None, origin)
    sources = list_sources(inputs)
    settings = scaling.settings | {"unit": unit, "window": box, "window_size": window_size, "origin": origin}
    details = {"inputs": list(map(str, inputs)), "settings": settings}
    with results_folder(output, "metrics", details) as results, progress_bars() as progress:
        rows = write_metrics(sources, results, request, progress)
    say(f"Measured {sum(row['status'] != 'error' for row in rows):,} of {len(rows):,}. Table: {output / METRICS}")
    if unit == "um" and (unscaled := sum("px_per_px" in row for row in rows)):
        complain(f"No scale for {unscaled:,}, so their metrics are in pixels. Add --um-per-px or a --scale-table.")
    finish(rows)
