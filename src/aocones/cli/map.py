from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import aocones
from aocones.cli import options
from aocones.cli.console import working
from aocones.cli.studies import RESUME, finish_count


def map_(
    inputs: Annotated[list[Path], Argument(help="Montages, folders of them, stitched folders, or manifests.")],
    output: options.Output,
    layers: Annotated[bool, Option("--layers", help="The inputs are the same-size layers of one montage.")] = False,
    eye: options.Eye = None,
    fovea: Annotated[str | None, Option(metavar="X,Y", help="The foveal centre in pixels. Default: found.")] = None,
    eccentricities: options.Eccentricities = None,
    window_um: options.WindowSide = 100,
    model: options.ModelFolder = None,
    separately: options.Separately = False,
    use_points: options.UsePoints = False,
    origin: options.Origin = None,
    controls: options.Controls = None,
    norm: options.Norm = None,
    page: options.Page = None,
    channel: options.Channel = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    device: options.Device = "cpu",
    um_per_px: options.UmPerPx = None,
    px_per_degree: options.PxPerDegree = None,
    axial_length: options.AxialLength = None,
    scale_table: options.ScaleTable = None,
    ignore_metadata_scale: options.IgnoreMetadata = False,
) -> None:
    """Count a montage, and add density and spacing maps, profiles on the meridians and sample windows."""
    with working(RESUME) as progress:
        keywords = dict(locals())
        keywords["fovea"] = options.numbers(fovea, "--fovea", "X,Y")
        results = aocones.map_study(**keywords)
    finish_count(results, output)
