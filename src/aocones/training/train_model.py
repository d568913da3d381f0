"""Training as a user asks for it. This module loads without torch, so that it can say when that is missing."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel, Field, PositiveInt

from aocones.core.choices import Device, Method, Preset
from aocones.core.extras import require_extra
from aocones.core.strict import Strict, checking_settings
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.detection.card import Card
from aocones.detection.model import load_model, model_folder
from aocones.evaluation.agreement import Agreement
from aocones.formats.files import as_path
from aocones.manifest.inputs import Inputs, as_paths
from aocones.study.outputs import Outputs
from aocones.study.settings import Origin


class _Choices(Strict):
    method: Method | None
    preset: Preset
    folds: int | None = Field(ge=2)
    device: Device
    devices: PositiveInt
    origin: Origin | None


@dataclass(frozen=True)
class Training(Outputs):
    """What `train_model` made. With several `devices`, only the first process has a card or scores.

    Attributes:
        folder: The model folder, which `detect` and `count_study` take as their `model`.
        card: The model's card, with its `scores` on the subjects that were left out. None after cross-validation.
        cross_validation: The scores pooled over the `folds`, if there were any.
        is_better: Whether fine-tuning beat the model that it started from. None if that was not measured. With no
            marks at all, it is measured against the earlier model's reading of many views.
        misses_its_marks: Whether a fine-tuned model fails even on the images that it learnt from. Do not use it then.
    """

    card: Card | None = None
    cross_validation: Agreement | None = None
    is_better: bool | None = None
    misses_its_marks: bool = False


def train_model(
    inputs: Inputs,
    output: AnyPath,
    *,
    method: Method | None = None,
    preset: Preset = "cpu",
    start: AnyPath | None = None,
    steps: int | None = None,
    changes: Mapping[str, object] | None = None,
    folds: int | None = None,
    seed: int = 0,
    device: Device = "cpu",
    devices: int = 1,
    origin: Origin | None = None,
    progress: Progress = no_progress,
) -> Training:
    """Train a model that counts cones, as `aocones train` does. It needs the train extra. Call it again to resume.

    Args:
        inputs: Manifests with image, points and subject columns, reviewed results folders, or a clone of the
            Cunefare 2017 benchmark. Images without marks may be given too, as files, folders or rows. Fine-tuning a
            model of the default method needs nothing else.
        output: The model folder to write.
        method: The default is "default", or the method of `start`.
        preset: "smoke" takes seconds and checks the files, "cpu" takes minutes, and "paper" is the full size.
        start: A model folder to fine-tune, or "default" for the bundled model.
        steps: In place of the preset's number of steps.
        changes: Other settings of the preset to change, by name.
        folds: Cross-validate by subject, with a model for each fold.
        seed: The same seed gives the same model.
        device: "cpu" or "cuda".
        devices: How many GPUs, or CPU processes, share each batch. With more than one, the calling script is started
            again for each, so a notebook cannot use it.
        origin: The number of the first pixel in points files whose form does not show it.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        The model's folder, card and scores.

    Raises:
        AOConesError: If the extra is missing, a setting is wrong, an input cannot be read, marks are needed and no
            image has any, or fine-tuning has taught the model to fill lesions.
    """
    require_extra("train", "training")
    with checking_settings():
        _Choices(method=method, preset=preset, folds=folds, device=device, devices=devices, origin=origin)
    from aocones.training.checkpoint import OtherRunError
    from aocones.training.data import read_inputs
    from aocones.training.detector.tuning import is_better, misses_its_marks
    from aocones.training.folds import cross_validate
    from aocones.training.hardware import Hardware
    from aocones.training.job import Job
    from aocones.training.train import choose_settings, first_settings, train

    earlier = model_folder(start) if start else None
    name = method or (load_model(earlier).card.method if earlier else "default")
    job = Job(name, as_path(output), earlier, Hardware(device, devices), progress)
    changes = {"seed": seed, **({} if steps is None else {"steps": steps}), **(changes or {})}
    settings = choose_settings(job, preset, changes)
    items = read_inputs(as_paths(inputs), origin, needs_marks=bool(folds or not earlier or name != "default"))

    def train_with(settings: BaseModel) -> Training:
        if folds:
            return Training(job.folder, cross_validation=cross_validate(job, items, settings, folds))
        card = train(job, items, settings)
        if not job.hardware.leads:
            return Training(job.folder)
        return Training(job.folder, card, is_better=is_better(card), misses_its_marks=misses_its_marks(card))

    try:
        return train_with(settings)
    except OtherRunError:
        if first := first_settings(job, preset, changes):
            return train_with(first)
        raise
