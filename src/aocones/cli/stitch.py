from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import aocones
from aocones.cli import options
from aocones.cli.console import say, working
from aocones.cli.studies import RESUME, finish_count
from aocones.formats.layout import LAYOUT, TILES


def stitch(
    inputs: Annotated[list[Path], Argument(help="The tiles of one eye: images, folders of them, or manifests.")],
    output: options.Output,
    positions: Annotated[
        Path | None,
        Option(metavar="FILE", exists=True, dir_okay=False, help="Of AOAutomontaging or Fixation_GUI. Not needed."),
    ] = None,
    model: options.GradingModel = None,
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
    """Join an eye's tiles into a montage, and count each place in the tile that shows it best."""
    with working(RESUME) as progress:
        made = aocones.stitch_study(**locals())
    pieces = "one piece" if made.pieces == 1 else f"{made.pieces:,} pieces"
    say(f"The tiles make {pieces}. Places: {output / TILES}. Picture: {output / LAYOUT}")
    finish_count(made, output)
