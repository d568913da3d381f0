"""Training, scoring and using a classifier of eyes, as a user asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import PositiveInt

from aocones.core.choices import Device, Preset
from aocones.core.errors import SettingsError
from aocones.core.strict import Strict, checking_settings
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.diagnosis import card
from aocones.diagnosis.card import CARD_FILE, ClassifierSettings, Kind
from aocones.diagnosis.outputs import is_simulated, score_rows
from aocones.diagnosis.predict import Classifier, Prediction
from aocones.diagnosis.train import CohortTrial
from aocones.diagnosis.validate import Validation
from aocones.formats.files import as_path
from aocones.formats.tables.writing import data_frame
from aocones.manifest.inputs import Inputs, as_paths, list_inputs
from aocones.manifest.reading import read_manifest
from aocones.manifest.scaling import Scaling
from aocones.results.writer import Call, ResultsWriter
from aocones.study.outputs import Outputs

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierScores(Outputs):
    """How well classifiers did on subjects that they had not seen, beside a control with shuffled labels.

    Attributes:
        validations: One for each classifier.
        is_simulated: Whether the cohort holds simulated images.
    """

    validations: tuple[Validation, ...]
    is_simulated: bool

    @cached_property
    def scores(self) -> DataFrame:
        """A row for each score of each classifier, with the columns of `scores.csv`."""
        return data_frame(score_rows(self.validations, self.is_simulated))

    def _repr_html_(self) -> str:
        return self.html_with(self.scores)


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(Outputs):
    """A classifier's answers. They are for research use only.

    Attributes:
        by_image: One for each image.
        by_eye: One for each eye of a named subject, at each visit.
    """

    by_image: tuple[Prediction, ...]
    by_eye: tuple[Prediction, ...]

    @cached_property
    def images(self) -> DataFrame:
        """A row for each image, with the columns of `predictions.csv`."""
        return data_frame([each.row() for each in self.by_image])

    @cached_property
    def eyes(self) -> DataFrame:
        """A row for each eye, with the columns of `eyes.csv`."""
        return data_frame([each.row() for each in self.by_eye])

    def _repr_html_(self) -> str:
        return self.html_with(self.eyes if self.by_eye else self.images)


class _Choices(Strict):
    classifier: list[Kind]
    backbone: list[str]
    preset: Preset
    trials: PositiveInt | None
    seed: int
    device: Device

    @property
    def settings(self) -> list[ClassifierSettings]:
        """Each classifier with each backbone, if it has one."""
        base = card.PRESETS[self.preset]
        base = base.model_copy(update={"seed": self.seed, "trials": self.trials or base.trials})
        pairs = product(self.classifier, self.backbone)
        changes = ({"kind": kind, "backbone": base.backbone if kind == "features" else name} for kind, name in pairs)
        return list(dict.fromkeys(base.model_copy(update=change) for change in changes))


class _Stored(Strict):
    model: Path


def train_classifier(
    manifest: AnyPath,
    output: AnyPath,
    *,
    classifier: str = "features",
    backbone: str = "mobilenet",
    label: str | None = None,
    preset: Preset = "cpu",
    trials: int | None = None,
    density_model: AnyPath | None = None,
    weights: AnyPath | None = None,
    seed: int = 0,
    device: Device = "cpu",
    um_per_px: float | None = None,
    scale_table: AnyPath | None = None,
    progress: Progress = no_progress,
) -> ClassifierScores:
    """Cross-validate a classifier by subject, and then fit it to the whole cohort, as `aocones diagnose train` does.

    Args:
        manifest: With image, subject and diagnosis columns, and at least five subjects in each class.
        output: The classifier's folder to write.
        classifier: "features" is explainable and needs no torch. "coded" is the paper's and "raw" is its baseline;
            both need the diagnose extra.
        backbone: Of a network: "mobilenet", "resnet", "inception", "xception" or any timm name.
        label: The classes' column. The default is diagnosis, label, class or group.
        preset: "cpu" trains a network's head, and "paper" tunes it all, 20 times.
        trials: How often to repeat the cross-validation.
        density_model: A CoDE model for "coded". The default is maps of the detector's cones.
        weights: The backbone's .safetensors file, in place of a download.
        seed: The same seed gives the same result.
        device: "cpu" or "cuda".
        um_per_px, scale_table, progress: As for `count_study`.

    Returns:
        The scores of the cross-validation. Its `folder` is what `predict_diagnosis` takes as its `model`.

    Raises:
        AOConesError: If a setting is wrong, the cohort is too small or an image fails, or `output` holds a classifier.
    """
    if (as_path(output) / CARD_FILE).exists():
        raise SettingsError(f"{output} already holds a classifier; choose another output folder")
    chosen, entries = _choose(classifier, backbone, preset, trials, seed, device), read_manifest(as_path(manifest))
    scaling = Scaling(um_per_px, scale_table=scale_table)
    trial = CohortTrial(
        entries, chosen.settings, label, scaling, _path(density_model), _path(weights), device, progress
    )
    with ResultsWriter(output, Call("diagnose train", [as_path(manifest)], (scaling.settings, chosen))) as writer:
        validation = trial.train(writer)
    return ClassifierScores(writer.folder, (validation,), is_simulated(entries), notes=writer.notes)


def evaluate_classifier(
    manifest: AnyPath,
    output: AnyPath,
    *,
    model: AnyPath | None = None,
    classifier: str | Sequence[str] | None = None,
    backbone: str | Sequence[str] | None = None,
    label: str | None = None,
    preset: Preset = "cpu",
    trials: int | None = None,
    density_model: AnyPath | None = None,
    seed: int = 0,
    device: Device = "cpu",
    um_per_px: float | None = None,
    scale_table: AnyPath | None = None,
    progress: Progress = no_progress,
) -> ClassifierScores:
    """Score a stored classifier on new subjects, or cross-validate several, as `aocones diagnose evaluate` does.

    Args:
        manifest: With image, subject and diagnosis columns.
        output: The folder for the tables and the report.
        model: A folder from `train_classifier`, to score on subjects that it has not seen.
        classifier, backbone: Without `model`, one or several of each, to cross-validate side by side.
        label, preset, trials, density_model, seed, device, um_per_px, scale_table, progress: As for
            `train_classifier`.

    Returns:
        The scores.

    Raises:
        AOConesError: If a setting is wrong, the cohort is too small or an image fails, or `model` has seen a subject.
    """
    if model and (classifier or backbone):
        raise SettingsError("give `model` or `classifier`, not both")
    entries, scaling = read_manifest(as_path(manifest)), Scaling(um_per_px, scale_table=scale_table)
    chosen = _choose(classifier or "features", backbone or "mobilenet", preset, trials, seed, device)
    call = Call(
        "diagnose evaluate", [as_path(manifest)], (scaling.settings, _Stored(model=as_path(model)) if model else chosen)
    )
    if model:
        stored = Classifier(as_path(model), scaling, progress)
        with ResultsWriter(output, call) as writer:
            validations = [stored.evaluate(entries, label, writer)]
    else:
        trial = CohortTrial(entries, chosen.settings, label, scaling, _path(density_model), None, device, progress)
        with ResultsWriter(output, call) as writer:
            validations = trial.compare(writer)
    return ClassifierScores(writer.folder, tuple(validations), is_simulated(entries), notes=writer.notes)


def predict_diagnosis(
    inputs: Inputs,
    output: AnyPath = "predictions",
    *,
    model: AnyPath,
    um_per_px: float | None = None,
    scale_table: AnyPath | None = None,
    progress: Progress = no_progress,
) -> Predictions:
    """Classify each image and each eye, or say that it cannot be told, as `aocones diagnose predict` does.

    Args:
        inputs: Images, folders of images or manifests.
        output: The folder for the tables.
        model: A folder from `train_classifier`. None is shipped, since no labelled patient cohort is public.
        um_per_px, scale_table, progress: As for `count_study`.

    Returns:
        The answers. An image that cannot be read has a row with the status `error`, and its message is in `errors`.

    Raises:
        AOConesError: If a setting is wrong, `model` cannot be read, or `output` cannot be written.
    """
    entries, scaling = list_inputs(paths := as_paths(inputs)), Scaling(um_per_px, scale_table=scale_table)
    stored = Classifier(as_path(model), scaling, progress)
    with ResultsWriter(
        output, Call("diagnose predict", paths, (scaling.settings, _Stored(model=as_path(model))))
    ) as writer:
        images, eyes = stored.predict(entries, writer)
    notes = writer.notes
    if stored.detector_changed:
        notes += ("The cone detector has changed since this classifier was trained; train it again to be safe.",)
    errors = tuple(dict.fromkeys(each.answer.reason for each in images if each.cases[0].failed))
    return Predictions(writer.folder, tuple(images), tuple(eyes), notes=notes, errors=errors)


def _choose(
    classifier: str | Sequence[str],
    backbone: str | Sequence[str],
    preset: Preset,
    trials: int | None,
    seed: int,
    device: Device,
) -> _Choices:
    kinds, backbones = ([given] if isinstance(given, str) else given for given in (classifier, backbone))
    with checking_settings():
        return _Choices.model_validate(
            {
                "classifier": kinds,
                "backbone": backbones,
                "preset": preset,
                "trials": trials,
                "seed": seed,
                "device": device,
            }
        )


def _path(given: AnyPath | None) -> Path | None:
    return None if given is None else as_path(given)
