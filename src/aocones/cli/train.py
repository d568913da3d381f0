from pathlib import Path
from typing import Annotated

import typer

import aocones
from aocones.cli import options
from aocones.cli.console import say, working
from aocones.core.choices import Device, Method, Preset


def train(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            metavar="MANIFEST...",
            help="Manifests with image, points and subject columns, reviewed results folders, "
            "a clone of the Cunefare 2017 benchmark, or images without marks.",
        ),
    ],
    output: options.Output,
    method: Annotated[Method | None, typer.Option(help="Default: default, or that of --from.")] = None,
    preset: Annotated[
        Preset,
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
    device: Device = "cpu",
    devices: Annotated[int, typer.Option(min=1, help="How many GPUs, or CPU processes, share each batch.")] = 1,
    origin: options.Origin = None,
) -> None:
    """Train a model for 'count --model'. Run the same command again to resume."""
    with working() as progress:
        keywords = dict(locals())
        keywords["changes"] = _by_name(changes or [])
        trained = aocones.train_model(**keywords)
    if scores := trained.cross_validation:
        from aocones.training.folds import TABLE

        say(f"Dice {scores.dice:.3f}, count RMSE {scores.count_rmse:.2f}. Each fold: {output / TABLE}")
    if (card := trained.card) is None:
        return
    if given := card.scores.get("unmarked_images"):
        say(f"It learnt from {card.scores['unmarked_learnt']:,.0f} of the {given:,.0f} unmarked images.")
    if trained.misses_its_marks:
        say(f"Do not use this model: on the images that you marked, its Dice is only {card.scores['learnt_dice']:.2f}.")
        say("Train again into another folder, with more --steps or more marked images.")
        return
    if card.interval is None and card.density is None:
        say("Too few marked subjects or images to calibrate on, so this model gives no interval on its counts.")
    if card.left_out_subjects:
        figures = f"Dice {card.scores['dice']:.3f}, count RMSE {card.scores['count_rmse']:.2f}"
        say(f"On subjects left out ({', '.join(card.left_out_subjects)}): {figures}")
    if "views_dice" in card.scores:
        now, before = card.scores["views_dice"], card.scores["views_dice_before"]
        images = f"{card.scores['views_images']:,.0f} of the images"
        say(f"Dice with {start}'s reading of eight views, on {images}, left out: {now:.3f}; before: {before:.3f}")
        say("That shows how steady the model is. Only marked images can show how accurate it is.")
    elif trained.is_better is not None:
        dice, rmse = card.scores["dice_before"], card.scores["count_rmse_before"]
        say(f"Before fine-tuning: Dice {dice:.3f}, count RMSE {rmse:.2f}")
    elif start and not card.left_out_subjects:
        say("Whether the new model is better is unknown: that needs marked images of at least two named subjects.")
    if "lesion_filled" in card.scores:
        now, before = card.scores["lesion_filled"], card.scores["lesion_filled_before"]
        say(f"It fills {now:.1%} of a test lesion with cones; before: {before:.1%}")
    if trained.is_better is False:
        say(f"The new model is no better than {start}. Keep using that one, or train with more marked images.")
    else:
        say(f"Use the model with: aocones count IMAGES -o RESULTS --model {output}")


def _by_name(changes: list[str]) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (change.partition("=") for change in changes)}
