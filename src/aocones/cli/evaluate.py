from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import aocones
from aocones.cli import options
from aocones.cli.console import finish, say, working

if TYPE_CHECKING:
    from aocones.evaluation.agreement import Agreement
    from aocones.study.evaluation.grader_trials import GraderTrial


def evaluate(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            help="A manifest with a points column, images with marks beside them, "
            "a clone of the Cunefare 2017 benchmark, or a results folder that two graders reviewed.",
        ),
    ],
    output: options.Output,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A model folder, 'default' or 'delaunay'. Give several to compare them."),
    ] = None,
    detections: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Score a folder of saved points."),
    ] = None,
    origin: options.Origin = None,
    border: Annotated[int, typer.Option(min=0, help="Ignore cones this many pixels from the edge.")] = 7,
    um_per_px: options.UmPerPx = None,
    px_per_degree: options.PxPerDegree = None,
    axial_length: options.AxialLength = None,
    scale_table: options.ScaleTable = None,
    ignore_metadata_scale: options.IgnoreMetadata = False,
) -> None:
    """Score detections against manual marks."""
    with working() as progress:
        evaluation = aocones.evaluate_study(**locals())
    from aocones.study.evaluation.grader_trials import GraderTrial
    from aocones.study.evaluation.scores import SCORES

    for trial in evaluation.trials:
        if scores := trial.scores:
            say(f"{trial.method} on {trial.images} (n = {scores.images}): {_describe(scores)}")
        if isinstance(trial, GraderTrial):
            say(_describe_graders(trial))
    say(f"All scores: {output / SCORES}")
    finish(evaluation)


def _describe(scores: Agreement) -> str:
    limits = "" if scores.limits is None else f", limits ±{scores.limits:,.1f}"
    icc = "" if scores.icc is None else f", ICC {scores.icc:.3f}"
    errors = f"count RMSE {scores.count_rmse:.2f}{icc}"
    return f"Dice {scores.dice:.4f}, {errors}, bias {scores.bias:,.1f}{limits} {scores.unit}"


def _describe_graders(trial: GraderTrial) -> str:
    both = trial.beyond_marks
    text = "  " if trial.scores else f"{trial.method} on {trial.images}: "
    if both.area_agreement is not None:
        text += f"Areas agree over {both.area_agreement:.1%} of the retina. "
        text += f"Dice is of the {both.shared_fraction:.1%} that both call gradable. "
    rejected = f"{both.rejected_by_one:,} rejected by one, {both.rejected_by_both:,} by both"
    return f"{text}Of the {trial.noun} that both finished ({both.finished_by_both:,}): {rejected}."
