from pathlib import Path
from typing import Annotated

from typer import Argument

import aocones
from aocones.cli import options
from aocones.cli.console import working
from aocones.cli.eyes import finish_run
from aocones.cli.studies import RESUME


def run(
    manifest: Annotated[
        Path, Argument(help="A table with a row for each visit: its folder of tiles, subject, eye, date and scale.")
    ],
    output: options.Output,
    eccentricities: options.Eccentricities = None,
    window_um: options.WindowSide = 100,
    regions: options.Regions = None,
    repeatability: options.Repeatability = None,
    controls: options.Controls = None,
    norm: options.Norm = None,
    model: options.GradingModel = None,
    separately: options.Separately = False,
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
    """Take a whole study from folders of tiles to each eye's rate of loss, and a report."""
    with working(RESUME, as_one=True) as progress:
        results = aocones.run_study(**locals())
    finish_run(results, output)
