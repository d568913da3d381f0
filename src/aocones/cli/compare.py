from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import aocones
from aocones.cli import options
from aocones.cli.console import say, say_some, working
from aocones.cli.studies import RESUME, finish_study
from aocones.formats.layout import CHANGES, LESIONS, REGIONS, REPORT

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import Comparison
    from aocones.publish.eyes.course import EyeCourse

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
    regions: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", exists=True, help="ImageJ areas to follow: a .roi or .zip file, or a folder."),
    ] = None,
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
    from aocones.publish.changes.comparisons import NOT_REGISTERED

    folder, pairs = output or inputs[0], results.study.pairs
    say_some([_describe(each) for each in pairs if each.verdict != NOT_REGISTERED], _ROWS_SHOWN)
    if pairs:
        say_some(
            [_describe_lesion(eye, number) for eye in results.study.eyes for number in range(len(eye.lesions))],
            _ROWS_SHOWN,
        )
        tables = [
            CHANGES,
            *([REGIONS] if results.study.eyes else []),
            *([LESIONS] if any(eye.lesions for eye in results.study.eyes) else []),
        ]
        say(f"Tables: {', '.join(str(folder / name) for name in tables)}. Report: {folder / REPORT}")
    finish_study(results, folder)


def _describe(pair: Comparison) -> str:
    text = f"{pair.before} to {pair.after}: " if pair.before else f"{pair.after}: "
    if figures := pair.figures:
        text += f"{figures.density_change_percent:+.1f}% "
        text += f"(95%: {figures.change_low_percent:+.1f} to {figures.change_high_percent:+.1f}), "
    return text + pair.verdict.replace("_", " ") + (f": {pair.message}" if pair.message else "")


def _describe_lesion(eye: EyeCourse, number: int) -> str:
    lesion = eye.lesions[number]
    last = next(each for each in reversed(lesion.visits) if each.area_px is not None)
    text = (
        f"{eye.first}, lesion {number + 1} at ({lesion.x:.0f}, {lesion.y:.0f}): {'at least ' if lesion.is_cut else ''}"
    )
    text += f"{last.area_px:,.0f} px²" if last.area_mm2 is None else f"{last.area_mm2:.3g} mm²"
    return text + (f", {lesion.growth.value:+.3g} mm² a year" if lesion.growth else "") + f" ({lesion.course})"
