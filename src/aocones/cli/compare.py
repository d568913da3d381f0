from pathlib import Path
from typing import Annotated

import typer

import aocones
from aocones.cli import options
from aocones.cli.console import working
from aocones.cli.eyes import say_changes
from aocones.cli.studies import RESUME, finish_study


def compare(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            exists=True, help="Two images, the earlier first; a manifest with subject and date; or a results folder."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="Not for a results folder.")
    ] = None,
    repeatability: options.Repeatability = None,
    regions: options.Regions = None,
    eye: options.Eye = None,
    fovea: Annotated[
        str | None, typer.Option(metavar="X,Y", help="The foveal centre in the first image. Default: found.")
    ] = None,
    eccentricities: options.Eccentricities = None,
    window_um: Annotated[
        float | None, typer.Option(min=5, max=5000, help="The side of a window. Default: 100.")
    ] = None,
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
    """Register visits, pair their cones, and say whether the retina has lost any."""
    with working(RESUME) as progress:
        keywords = dict(locals())
        keywords["fovea"] = options.numbers(fovea, "--fovea", "X,Y")
        results = aocones.compare_study(**keywords)
    say_changes(results, folder := output or inputs[0])
    finish_study(results, folder)
