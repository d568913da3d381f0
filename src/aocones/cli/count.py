from pathlib import Path
from typing import Annotated

import typer

import aocones
from aocones.cli import options
from aocones.cli.console import working
from aocones.cli.studies import RESUME, finish_count


def count(
    inputs: Annotated[list[Path], typer.Argument(help="Images, folders of images, or manifests (CSV or Excel).")],
    output: options.Output,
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
    """Count cones: a table and a report, and points and a marked picture for each image."""
    with working(RESUME) as progress:
        results = aocones.count_study(**locals())
    finish_count(results, output)
