from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aocones.cli import options
from aocones.cli.console import complain, progress_bars, results_folder, say

if TYPE_CHECKING:
    from aocones.evaluation.agreement import Agreement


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
    from aocones.detection.model import load_model
    from aocones.study.edits import EDITS
    from aocones.study.evaluate import plan_trials, run_trial
    from aocones.study.graders import compare_graders
    from aocones.study.scaling import Scaling
    from aocones.study.scores import SCORES, write_outcomes

    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    loaded = [load_model(name) for name in model or []] or ([] if detections else [load_model()])
    between_graders = len(inputs) == 1 and (inputs[0] / EDITS).is_dir() and not (model or detections)
    outcomes = compare_graders(inputs[0], border) if between_graders else []
    trials = [] if between_graders else plan_trials(inputs, loaded, detections, origin)
    details = {
        "inputs": list(map(str, inputs)),
        "settings": {**scaling.settings, "origin": origin, "border": border},
        "detections": detections and str(detections),
        "models": [each.card.identity for each in loaded],
    }
    with results_folder(output, "evaluate", details) as results, progress_bars() as progress:
        outcomes += [run_trial(trial, scaling, origin, border, progress) for trial in trials]
        write_outcomes(outcomes, results)

    for outcome in outcomes:
        if scores := outcome.scores:
            say(f"{outcome.method} on {outcome.images} (n = {scores.images}): {_describe(scores)}")
    say(f"All scores: {output / SCORES}")
    failures = dict.fromkeys(message for outcome in outcomes for _, message in outcome.failures)
    for message in failures:
        complain(f"Error: {message}")
    raise typer.Exit(int(bool(failures)))


def _describe(scores: "Agreement") -> str:
    limits = "" if scores.limits is None else f", limits ±{scores.limits:,.1f}"
    icc = "" if scores.icc is None else f", ICC {scores.icc:.3f}"
    errors = f"count RMSE {scores.count_rmse:.2f}{icc}"
    return f"Dice {scores.dice:.4f}, {errors}, bias {scores.bias:,.1f}{limits} {scores.unit}"
