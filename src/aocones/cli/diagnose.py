from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from typer import Argument, Option, Typer

from aocones.cli import options
from aocones.cli.console import complain, progress_bars, results_folder, say
from aocones.cli.studies import finish
from aocones.core.errors import SettingsError

if TYPE_CHECKING:
    from aocones.diagnosis.card import Settings
    from aocones.diagnosis.validate import Validation

app = Typer(no_args_is_help=True, help="Train and use a classifier of eyes on your own cohort. For research use only.")

_NO_CLASSIFIER = """aocones ships no diagnostic weights: no labelled patient cohort is public. To train your own:
  1. Write a manifest with the columns image, subject and diagnosis, and 5 or more subjects a class.
     Add um_per_px, eccentricity_mm and eye if you have them.
  2. aocones diagnose train MANIFEST -o CLASSIFIER
  3. aocones diagnose predict IMAGES --model CLASSIFIER -o RESULTS"""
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
    from aocones.diagnosis.card import CARD_FILE
    from aocones.diagnosis.train import Study
    from aocones.io.manifests import read_manifest
    from aocones.study.scaling import Scaling

    if (output / CARD_FILE).exists():
        raise SettingsError(f"{output} already holds a classifier; choose another output folder")
    chosen, scaling = _settings([classifier], [backbone], preset, trials, seed), Scaling(um_per_px, table=scale_table)
    with progress_bars() as progress:
        study = Study(read_manifest(manifest), chosen, label, scaling, density_model, weights, device, progress)
        with results_folder(output, "diagnose train", {"manifest": str(manifest)}) as results:
            validation = study.train(results)
    _say_scores([validation], output)
    say(f"Use it with: aocones diagnose predict IMAGES --model {output} -o RESULTS")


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
    from aocones.diagnosis.predict import Classifier
    from aocones.diagnosis.train import Study
    from aocones.io.manifests import read_manifest
    from aocones.study.scaling import Scaling

    if model and (classifier or backbone):
        raise SettingsError("give --model or --classifier, not both")
    entries, scaling = read_manifest(manifest), Scaling(um_per_px, table=scale_table)
    folder = results_folder(output, "diagnose evaluate", {"manifest": str(manifest), "model": model and str(model)})
    with progress_bars() as progress:
        if model:
            stored = Classifier(model, scaling, progress)
            with folder as results:
                validations = [stored.evaluate(entries, label, results)]
        else:
            chosen = _settings(classifier or ["features"], backbone or ["mobilenet"], preset, trials, seed)
            study = Study(entries, chosen, label, scaling, density_model, None, device, progress)
            with folder as results:
                validations = study.compare(results)
    _say_scores(validations, output)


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
    from aocones.diagnosis.card import RESEARCH_ONLY
    from aocones.diagnosis.predict import PREDICTIONS, Classifier
    from aocones.io.inputs import list_inputs
    from aocones.study.scaling import Scaling

    entries = list_inputs(inputs)
    with progress_bars() as progress:
        stored = Classifier(model, Scaling(um_per_px, table=scale_table), progress)
        with results_folder(
            output, "diagnose predict", {"inputs": list(map(str, inputs)), "model": str(model)}
        ) as results:
            images, eyes = stored.predict(entries, results)
    if stored.detector_changed:
        complain("Note: the cone detector has changed since this classifier was trained; train it again to be safe.")
    for row in (eyes or images)[:12]:
        name = " ".join(str(row[key]) for key in ("subject", "eye", "visit") if row.get(key)) or row["image"]
        say(f"{name}: {row['prediction']}" + (f" ({row['reason']})" if row["reason"] else ""))
    say(f"{RESEARCH_ONLY}. Table: {output / PREDICTIONS}")
    finish([row | {"message": row["reason"]} for row in images])


def _settings(
    kinds: Sequence[str], backbones: Sequence[str], preset: str, trials: int | None, seed: int
) -> list["Settings"]:
    from aocones.diagnosis.card import PRESETS, Kind

    if unknown := set(kinds) - set(get_args(Kind)):
        raise SettingsError(f"--classifier {min(unknown)} is not one of: {_KINDS}")
    base = PRESETS[preset].model_copy(update={"seed": seed} | ({"trials": trials} if trials else {}))
    changes = (
        {"kind": kind} | ({} if kind == "features" else {"backbone": name}) for kind, name in product(kinds, backbones)
    )
    return list(dict.fromkeys(base.model_copy(update=change) for change in changes))


def _say_scores(validations: Sequence["Validation"], output: Path) -> None:
    for each in validations:
        for level, scores in each.real.items():
            own, control = scores.by_name["f1"], each.shuffled[level].by_name["f1"]
            interval = f"({own.low:.2f} to {own.high:.2f})"
            say(f"{each.name}, by {level}: F1 {own.value:.2f} {interval}; shuffled labels {control.value:.2f}")
    say(f"For research use only. Report: {output / 'report.html'}")
