"""The default detector.

Stage one trains without some subjects. They then set the threshold and the interval, and the network labels
the unmarked images. Stage two trains on from there with everything, and keeps that calibration. A short
finish then shows mostly the marked images as they are, which the heavy augmentation before it seldom does.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from aocones.core.strict import Strict
from aocones.core.types import Progress, no_progress
from aocones.detection.card import Card
from aocones.detection.model import Model
from aocones.detection.runtime import Network
from aocones.training.calibrate import calibrate, choose_left_out
from aocones.training.data import Item, manual_examples, model_labelled_examples
from aocones.training.detector import objective
from aocones.training.detector.batches import Batches, ExamplePool
from aocones.training.detector.synthetic import bare_example, simulated_example
from aocones.training.detector.unet import STRIDE, ConeNet, Predictor
from aocones.training.examples import Example
from aocones.training.export import draft_card, measure_reach, to_onnx, write_model
from aocones.training.job import Job
from aocones.training.loop import Stage, warm_then_decay
from aocones.training.provenance import describe_data

_UNCALIBRATED_THRESHOLD = 0.28
_BARE_EVERY = 20
_FIRST_STAGE_SHARE = 0.5
_FINISH_SHARE = 0.05
"""The length of the finish, as a share of the steps. It comes on top of them."""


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


def train(job: Job, items: Sequence[Item], settings: DetectorSettings) -> Card:
    """Train a detector from random weights, or resume, and write the model folder."""
    trainer, folder = job.trainer(items, settings), job.folder
    simulated = _simulate(settings, job.progress if job.hardware.leads else no_progress)
    network = ConeNet()
    reach = measure_reach(Predictor(network), STRIDE)

    def fit(name: str, pools: list[ExamplePool], steps: int, rate: float, seed: int) -> None:
        batches = Batches(pools, settings.pixels_per_batch // job.hardware.devices, seed)
        optimizers = objective.optimizers(network, rate)
        trainer.fit(Stage(name, network, optimizers, batches, objective.loss, steps, warm_then_decay, workers="always"))

    def export() -> tuple[bytes, Card]:
        onnx = to_onnx(Predictor(network), STRIDE)
        return onnx, draft_card(folder.resolve().name, "default", onnx, STRIDE, reach, _UNCALIBRATED_THRESHOLD)

    left_out = choose_left_out(items)
    first_steps = max(1, round(_FIRST_STAGE_SHARE * settings.steps))
    manual = manual_examples([item for item in items if item.subject not in left_out])
    fit("stage-1", _pools(manual, simulated, []), first_steps, settings.learning_rate, 2 * settings.seed)

    onnx, card = export()
    runner = Network(onnx)
    calibrated = calibrate(Model(card, runner), [item for item in items if item.subject in left_out])
    manual = manual_examples(items)
    pools = _pools(manual, simulated, model_labelled_examples(items, Model(calibrated, runner)))
    fit("stage-2", pools, settings.steps - first_steps, 0.6 * settings.learning_rate, 2 * settings.seed + 1)
    split, bright = pools[:2]
    pools += [replace(split, share=0.35, plain=True), replace(bright, share=1.2, plain=True)]
    fit("finish", pools, math.ceil(_FINISH_SHARE * settings.steps), 0.2 * settings.learning_rate, 2 * settings.seed)

    onnx, card = export()
    card = calibrated.model_copy(
        update={
            "onnx_sha256": card.onnx_sha256,
            "training_data": describe_data(items, "model-labelled", len(simulated)),
            "settings": settings.model_dump(),
        }
    )
    if job.hardware.leads:
        trainer.write_curves()
        write_model(folder, card, onnx, network)
    return card


def _simulate(settings: DetectorSettings, progress: Progress) -> list[Example]:
    rng, examples = np.random.default_rng(settings.seed), []
    for done in range(1, settings.simulated_images + 1):
        examples.append(simulated_example(rng) if done % _BARE_EVERY else bare_example(rng))
        progress("Simulating", done, settings.simulated_images)
    return examples


def _pools(manual: list[Example], simulated: list[Example], model_labelled: list[Example]) -> list[ExamplePool]:
    """Split images get the larger share because their cones are the harder ones to learn."""
    return [
        ExamplePool([example for example in manual if example.directional], 0.42, 0.2, 0.25, favour_dense=True),
        ExamplePool([example for example in manual if not example.directional], 0.24, 0.2, 0.4),
        ExamplePool(simulated, 0.36),
        ExamplePool(model_labelled, 0.12, 0.05, 0.25),
    ]
