"""The default detector.

Stage one trains on the marked and the simulated images. Its network labels the unmarked ones, and stage two trains
on from there with those too, and with harder simulated ones. A short finish shows more of the marked images as they
are, which the heavy augmentation before it seldom does. Some subjects are left out throughout, and set the finished
network's constants.
"""

import math
from collections.abc import Sequence

from pydantic import Field

from aocones.core.strict import Strict
from aocones.detection.card import Card
from aocones.detection.model import Model
from aocones.detection.runtime import Network
from aocones.training.calibrate import calibrate, split_marked
from aocones.training.checkpoint import checkpoint_path
from aocones.training.data import Item, manual_examples, model_labelled_examples
from aocones.training.detector import objective
from aocones.training.detector.batches import Batches, ExamplePool
from aocones.training.detector.lessons import Lessons
from aocones.training.detector.limits import fit_limits
from aocones.training.detector.networks import DetectorNet, export, network_for
from aocones.training.export import write_model
from aocones.training.job import Job
from aocones.training.loop import Stage, warm_then_decay
from aocones.training.provenance import describe_data

_UNCALIBRATED_THRESHOLD = 0.28
_STEPS_WORTH_ALL_TRIALS = 10_000
_FIRST_STAGE_SHARE = 0.5
_MENDING_STEPS = 600
"""The most that the first stage takes for a network that has learnt already."""
_FINISH_SHARE, _LONGEST_FINISH = 0.25, 5000
"""The length of the finish, as a share of the steps and in steps. It comes on top of them."""


class DetectorSettings(Strict):
    """The settings of the default detector's training and fine-tuning."""

    steps: int = Field(ge=2)
    simulated_images: int = Field(ge=0)
    pixels_per_batch: int = Field(default=16 * 96 * 96, gt=0)
    learning_rate: float = Field(default=2e-3, gt=0)
    seed: int = Field(default=0, ge=0)


PRESETS = {
    "smoke": DetectorSettings(steps=300, simulated_images=8, pixels_per_batch=4 * 96 * 96),
    "cpu": DetectorSettings(steps=16_000, simulated_images=1500),
    "paper": DetectorSettings(steps=100_000, simulated_images=5000),
}


def train(job: Job, items: Sequence[Item], settings: DetectorSettings, start: DetectorNet | None = None) -> Card:
    """Train a detector from random weights or those of `start`, or resume, and write the model folder."""
    trainer, folder = job.trainer(items, settings), job.folder
    network = start or network_for(checkpoint_path(folder, "stage-1"))
    learnt, left_out = split_marked(items)
    lessons = Lessons(manual_examples(learnt), settings.simulated_images, settings.seed, job)

    def fit(name: str, pools: list[ExamplePool], steps: int, rate: float, seed: int) -> None:
        batches = Batches(pools, settings.pixels_per_batch // job.hardware.devices, seed)
        optimizers = objective.optimizers(network, rate)
        trainer.fit(Stage(name, network, optimizers, batches, objective.loss, steps, warm_then_decay, workers="always"))

    first_steps = max(1, round(_FIRST_STAGE_SHARE * settings.steps))
    first_steps = min(first_steps, _MENDING_STEPS) if start else first_steps
    fit("stage-1", lessons.first, first_steps, settings.learning_rate, 2 * settings.seed)

    onnx, card = export(network, folder.resolve().name, _UNCALIBRATED_THRESHOLD)
    unmarked = [item for item in items if item.subject not in {each.subject for each in left_out}]
    labelled = model_labelled_examples(unmarked, Model(card, Network(onnx)))
    second_steps = settings.steps - first_steps
    finish_steps = min(math.ceil(_FINISH_SHARE * settings.steps), _LONGEST_FINISH)
    fit("stage-2", lessons.second(labelled), second_steps, 0.6 * settings.learning_rate, 2 * settings.seed + 1)
    fit("finish", lessons.finish(labelled), finish_steps, 0.2 * settings.learning_rate, 2 * settings.seed)

    onnx, card = export(network, folder.resolve().name, _UNCALIBRATED_THRESHOLD)
    runner = Network(onnx)
    limits = fit_limits(
        Model(card, runner), manual_examples(left_out), min(1, settings.steps / _STEPS_WORTH_ALL_TRIALS)
    )
    card = calibrate(Model(card.model_copy(update={"limits": limits}), runner), left_out).model_copy(
        update={
            "training_data": describe_data(unmarked, "model-labelled", lessons.simulated_count),
            "settings": settings.model_dump(),
        }
    )
    if job.hardware.leads:
        trainer.write_curves()
        write_model(folder, card, onnx, network)
    return card
