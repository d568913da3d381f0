from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

import aocones
from aocones.cli import options
from aocones.cli.console import finish, say, say_some, working
from aocones.core.errors import SettingsError
from aocones.formats.layout import REPORT

if TYPE_CHECKING:
    from aocones.diagnosis.predict import Prediction

app = Typer(no_args_is_help=True, help="Train and use a classifier of eyes on your own cohort. For research use only.")

_NO_CLASSIFIER = """aocones ships no diagnostic weights: no labelled patient cohort is public. To train your own:
  1. Write a manifest with the columns image, subject and diagnosis, and 5 or more subjects a class.
     Add um_per_px, eccentricity_mm and eye if you have them.
  2. aocones diagnose train MANIFEST -o CLASSIFIER
  3. aocones diagnose predict IMAGES --model CLASSIFIER -o RESULTS"""
_ANSWERS_SHOWN = 12
_KINDS = "features (explainable, no torch), coded (the paper's) or raw (its baseline)."
_BACKBONES = "mobilenet, resnet, inception, xception or any timm name."

Manifest = Annotated[Path, Argument(exists=True, dir_okay=False, help="With image, subject and diagnosis columns.")]
Label = Annotated[
    str | None, Option(metavar="COLUMN", help="The classes' column. Default: diagnosis, label, class or group.")
]
Preset = Annotated[
    Literal["smoke", "cpu", "paper"], Option(help="cpu trains a network's head; paper tunes it all, 20 times.")
]
Trials = Annotated[int | None, Option(min=1, help="How often to repeat the cross-validation.")]
DensityModel = Annotated[
    Path | None, Option(metavar="DIR", help="A CoDE model for coded. Default: maps of the detector's cones.")
]
Weights = Annotated[Path | None, Option(exists=True, help="The backbone's .safetensors, in place of a download.")]
Stored = Annotated[Path | None, Option("--model", metavar="DIR", help="A folder from 'aocones diagnose train'.")]


@app.command()
def train(
    manifest: Manifest,
    output: options.Output,
    classifier: Annotated[str, Option(help=_KINDS)] = "features",
    backbone: Annotated[str, Option(help=_BACKBONES)] = "mobilenet",
    label: Label = None,
    preset: Preset = "cpu",
    trials: Trials = None,
    density_model: DensityModel = None,
    weights: Weights = None,
    seed: options.Seed = 0,
    device: Literal["cpu", "cuda"] = "cpu",
    um_per_px: options.UmPerPx = None,
    scale_table: options.ScaleTable = None,
) -> None:
    """Cross-validate a classifier by subject, then fit it to the whole cohort."""
    with working() as progress:
        scored = aocones.train_classifier(**locals())
    _say_scores(scored)
    say(f"Use it with: aocones diagnose predict IMAGES --model {output} -o RESULTS")
    finish(scored)


@app.command()
def evaluate(
    manifest: Manifest,
    output: options.Output,
    model: Stored = None,
    classifier: Annotated[list[str] | None, Option(help=f"Without --model, any of: {_KINDS}")] = None,
    backbone: Annotated[list[str] | None, Option(help=f"Any of: {_BACKBONES}")] = None,
    label: Label = None,
    preset: Preset = "cpu",
    trials: Trials = None,
    density_model: DensityModel = None,
    seed: options.Seed = 0,
    device: Literal["cpu", "cuda"] = "cpu",
    um_per_px: options.UmPerPx = None,
    scale_table: options.ScaleTable = None,
) -> None:
    """Score a stored classifier on new subjects, or cross-validate several side by side."""
    with working() as progress:
        scored = aocones.evaluate_classifier(**locals())
    _say_scores(scored)
    finish(scored)


@app.command()
def predict(
    inputs: Annotated[list[Path], Argument(help="Images, folders or manifests.")],
    output: options.Output = Path("predictions"),
    model: Stored = None,
    um_per_px: options.UmPerPx = None,
    scale_table: options.ScaleTable = None,
) -> None:
    """Classify each image and each eye, or say that it cannot tell."""
    if model is None:
        raise SettingsError(_NO_CLASSIFIER)
    with working() as progress:
        predicted = aocones.predict_diagnosis(**locals())
    from aocones.diagnosis.card import RESEARCH_ONLY
    from aocones.diagnosis.predict import PREDICTIONS

    say_some(list(map(_describe, predicted.by_eye or predicted.by_image)), _ANSWERS_SHOWN)
    say(f"{RESEARCH_ONLY}. Table: {output / PREDICTIONS}")
    finish(predicted)


def _describe(prediction: Prediction) -> str:
    who, answer = prediction.who, prediction.answer
    name = " ".join(filter(None, map(who.get, ("subject", "eye", "visit")))) or prediction.cases[0].entry.label
    return f"{name}: {answer.prediction}" + (f" ({answer.reason})" if answer.reason else "")


def _say_scores(scored: aocones.ClassifierScores) -> None:
    for each in scored.validations:
        for level, scores in each.real.items():
            own, control = scores.by_name["f1"], each.shuffled[level].by_name["f1"]
            interval = f"({own.low:.2f} to {own.high:.2f})"
            say(f"{each.name}, by {level}: F1 {own.value:.2f} {interval}; shuffled labels {control.value:.2f}")
    say(f"For research use only. Report: {scored.folder / REPORT}")
