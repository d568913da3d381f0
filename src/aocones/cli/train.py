from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from aocones.cli import options
from aocones.cli.console import progress_bars, say
from aocones.core.errors import SettingsError


def train(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            metavar="MANIFEST...",
            help="Manifests with image, points and subject columns, or a clone of the Cunefare 2017 benchmark.",
        ),
    ],
    output: options.Output,
    method: Literal["default"] = "default",
    preset: Annotated[
        Literal["smoke", "cpu", "paper"],
        typer.Option(help="smoke: seconds, to check the files. cpu: minutes. paper: the bundled model's schedule."),
    ] = "cpu",
    steps: Annotated[int | None, typer.Option(min=2, help="Instead of the preset's number of steps.")] = None,
    seed: options.Seed = 0,
    device: Literal["cpu", "cuda"] = "cpu",
    origin: options.Origin = None,
) -> None:
    """Train a model for 'count --model'. Run the same command again to resume."""
    if not all(map(find_spec, ("torch", "lightning_fabric", "onnxscript", "safetensors"))):
        raise SettingsError('training needs the train extra; in the aocones folder, run: pip install ".[train]"')
    from aocones.training.data import list_training_inputs
    from aocones.training.methods import default

    entries = list_training_inputs(inputs)
    settings = default.PRESETS[preset].model_copy(update={"seed": seed} | ({"steps": steps} if steps else {}))
    with progress_bars() as progress:
        card = default.train(entries, output, settings, device=device, origin=origin, progress=progress)
    if card.left_out_subjects:
        say(f"Dice on subjects left out ({', '.join(card.left_out_subjects)}): {card.scores['dice']:.3f}")
    if card.interval is None:
        say("Too few marked subjects or images to calibrate on, so this model gives no interval on its counts.")
    say(f"Use the model with: aocones count IMAGES -o RESULTS --model {output}")
