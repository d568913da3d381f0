from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import aocones
from aocones.cli import options
from aocones.cli.console import say, say_some, working
from aocones.cli.studies import RESUME, finish_study
from aocones.formats.layout import CHANGES, REPORT

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import Comparison

_ROWS_SHOWN = 20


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
    repeatability: Annotated[
        float | None,
        typer.Option(help="Your 95% limit, in percent, for 300 cones. It is used where a pair's own is narrower."),
    ] = None,
    model: options.ModelFolder = None,
    separately: options.Separately = False,
    use_points: options.UsePoints = False,
    origin: options.Origin = None,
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
        results = aocones.compare_study(**locals())
    from aocones.publish.changes.comparisons import NOT_REGISTERED

    folder, pairs = output or inputs[0], results.study.pairs
    say_some([_describe(each) for each in pairs if each.verdict != NOT_REGISTERED], _ROWS_SHOWN)
    if pairs:
        say(f"Table: {folder / CHANGES}. Report: {folder / REPORT}")
    finish_study(results, folder)


def _describe(pair: Comparison) -> str:
    text = f"{pair.before} to {pair.after}: " if pair.before else f"{pair.after}: "
    if figures := pair.figures:
        text += f"{figures.density_change_percent:+.1f}% "
        text += f"(95%: {figures.change_low_percent:+.1f} to {figures.change_high_percent:+.1f}), "
    return text + pair.verdict.replace("_", " ") + (f": {pair.message}" if pair.message else "")
