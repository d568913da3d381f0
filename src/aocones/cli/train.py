from pathlib import Path
from typing import Annotated, Literal

import typer

from aocones.cli import options
from aocones.cli.console import progress_bars, say
from aocones.core.extras import require_extra

Method = Literal["default", "supervised", "stssl-ip", "stssl-l2r", "mtssp", "mtssl", "code"]


def train(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            metavar="MANIFEST...",
            help="Manifests with image, points and subject columns, reviewed results folders, "
            "or a clone of the Cunefare 2017 benchmark.",
        ),
    ],
    output: options.Output,
    method: Annotated[Method | None, typer.Option(help="Default: default, or that of --from.")] = None,
    preset: Annotated[
        Literal["smoke", "cpu", "paper"],
        typer.Option(help="smoke: seconds, to check the files. cpu: minutes. paper: the full size and schedule."),
    ] = "cpu",
    start: Annotated[
        str | None, typer.Option("--from", metavar="DIR", help="Fine-tune this model, or 'default'.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=2, help="Instead of the preset's number of steps.")] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the preset.")
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate by subject, with a model per fold.")] = None,
    seed: options.Seed = 0,
    device: Literal["cpu", "cuda"] = "cpu",
    devices: Annotated[int, typer.Option(min=1, help="How many GPUs, or CPU processes, share each batch.")] = 1,
    origin: options.Origin = None,
) -> None:
    """Train a model for 'count --model'. Run the same command again to resume."""
    require_extra("train", "training")
    from aocones.detection.model import load_model, model_folder
    from aocones.training import train as training
    from aocones.training.data import read_inputs
    from aocones.training.folds import TABLE, cross_validate
    from aocones.training.hardware import Hardware
    from aocones.training.job import Job
    from aocones.training.methods.tuning import LEAST_GAIN

    given: dict[str, object] = {"seed": seed} | ({"steps": steps} if steps else {})
    given |= {name.strip(): value.strip() for name, _, value in (change.partition("=") for change in changes or [])}
    earlier = model_folder(start) if start else None
    name = method or (load_model(earlier).card.method if earlier else "default")
    with progress_bars() as progress:
        job = Job(name, output, earlier, Hardware(device, devices), progress)
        settings = training.choose_settings(job, preset, given)
        items = read_inputs(inputs, origin)
        if folds:
            if scores := cross_validate(job, items, settings, folds):
                say(f"Dice {scores.dice:.3f}, count RMSE {scores.count_rmse:.2f}. Each fold: {output / TABLE}")
            return
        card = training.train(job, items, settings)
    if not job.hardware.leads:
        return
    if card.interval is None and card.density is None:
        say("Too few marked subjects or images to calibrate on, so this model gives no interval on its counts.")
    if card.left_out_subjects:
        figures = f"Dice {card.scores['dice']:.3f}, count RMSE {card.scores['count_rmse']:.2f}"
        say(f"On subjects left out ({', '.join(card.left_out_subjects)}): {figures}")
    if "dice_before" in card.scores:
        dice, rmse = (card.scores[f"{name}_before"] for name in ("dice", "count_rmse"))
        say(f"Before fine-tuning: Dice {dice:.3f}, count RMSE {rmse:.2f}")
        if card.scores["dice"] < dice + LEAST_GAIN:
            say(f"The new model is no better than {start}. Keep using that one, or correct more images.")
            return
    elif start and not card.left_out_subjects:
        say("Whether the new model is better is unknown: that needs marked images of at least two named subjects.")
    say(f"Use the model with: aocones count IMAGES -o RESULTS --model {output}")
