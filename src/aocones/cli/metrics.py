from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import aocones
from aocones.cli import options
from aocones.cli.console import finish, say, working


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
    with working() as progress:
        keywords = dict(locals())
        keywords["window"] = options.numbers(window, "--window", "X,Y,W,H")
        keywords["size"] = options.numbers(size, "--size", "W,H")
        measured = aocones.measure_study(**keywords)
    from aocones.study.metrics.measure import MeasuredMosaic
    from aocones.study.metrics.table import METRICS

    count = sum(isinstance(each, MeasuredMosaic) for each in measured.mosaics)
    say(f"Measured {count:,} of {len(measured.mosaics):,}. Table: {output / METRICS}")
    finish(measured)
