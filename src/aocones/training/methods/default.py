"""The default detector.

Stage one trains without some subjects. They then set the threshold and the interval, and the network labels
the unmarked images. Stage two trains on from there with everything, and keeps that calibration. A short
finish then shows mostly the marked images as they are, which the heavy augmentation before it seldom does.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from aocones.core.types import Progress, no_progress
from aocones.detection.card import Card, Strict
from aocones.detection.model import Model
from aocones.detection.runtime import Network
from aocones.io.manifests import Entry
from aocones.training import objective
from aocones.training.batches import Batches, Source
from aocones.training.calibrate import calibrate, choose_left_out
from aocones.training.data import fingerprint, manual_examples, model_labelled_examples, read_items
from aocones.training.examples import Example
from aocones.training.export import draft_card, measure_reach, to_onnx, write_model
from aocones.training.loop import Device, Stage, Trainer
from aocones.training.networks.unet import STRIDE, ConeNet, Predictor
from aocones.training.provenance import describe_data
from aocones.training.synthetic import simulated_example

_UNCALIBRATED_THRESHOLD = 0.28
_FIRST_STAGE_SHARE = 0.5
_FINISH_SHARE = 0.05
"""Of the steps, and on top of them."""


class Settings(Strict):
    steps: int
    simulated_images: int
    pixels_per_batch: int = 16 * 96 * 96
    learning_rate: float = 2e-3
    seed: int = 0


PRESETS = {
    "smoke": Settings(steps=300, simulated_images=8, pixels_per_batch=4 * 96 * 96),
    "cpu": Settings(steps=16_000, simulated_images=1500),
    "paper": Settings(steps=100_000, simulated_images=5000),
}


def train(
    entries: Sequence[Entry],
    folder: Path,
    settings: Settings,
    *,
    device: Device = "cpu",
    origin: int | None = None,
    progress: Progress = no_progress,
) -> Card:
    """Train, or resume, and write the model to `folder`."""
    items = read_items(entries, origin)
    trainer = Trainer(folder, fingerprint(items, settings.model_dump_json()), device, progress)
    simulated = _simulate(settings, progress)
    torch.manual_seed(settings.seed)
    network = ConeNet()
    reach = measure_reach(Predictor(network), STRIDE)

    def fit(name: str, sources: list[Source], steps: int, rate: float, seed: int) -> None:
        batches = Batches(sources, settings.pixels_per_batch, seed)
        optimizers = objective.optimizers(network, rate)
        trainer.fit(Stage(name, network, optimizers, batches, objective.loss, steps, objective.warm_then_decay))

    def export() -> tuple[bytes, Card]:
        onnx = to_onnx(Predictor(network), STRIDE)
        return onnx, draft_card(folder.resolve().name, "default", onnx, STRIDE, reach, _UNCALIBRATED_THRESHOLD)

    left_out = choose_left_out(items)
    first_steps = max(1, round(_FIRST_STAGE_SHARE * settings.steps))
    manual = manual_examples([item for item in items if item.subject not in left_out])
    fit("stage-1", _sources(manual, simulated, []), first_steps, settings.learning_rate, 2 * settings.seed)

    onnx, card = export()
    runner = Network(onnx)
    calibrated = calibrate(Model(card, runner), [item for item in items if item.subject in left_out])
    manual = manual_examples(items)
    sources = _sources(manual, simulated, model_labelled_examples(items, Model(calibrated, runner)))
    fit("stage-2", sources, settings.steps - first_steps, 0.6 * settings.learning_rate, 2 * settings.seed + 1)
    split, bright = sources[:2]
    sources += [replace(split, share=0.35, plain=True), replace(bright, share=1.2, plain=True)]
    fit("finish", sources, math.ceil(_FINISH_SHARE * settings.steps), 0.2 * settings.learning_rate, 2 * settings.seed)

    onnx, card = export()
    card = calibrated.model_copy(
        update={
            "onnx_sha256": card.onnx_sha256,
            "training_data": describe_data(items, len(simulated)),
            "settings": settings.model_dump(),
        }
    )
    write_model(folder, card, onnx, network)
    return card


def _simulate(settings: Settings, progress: Progress) -> list[Example]:
    rng, examples = np.random.default_rng(settings.seed), []
    for done in range(1, settings.simulated_images + 1):
        examples.append(simulated_example(rng))
        progress("Simulating", done, settings.simulated_images)
    return examples


def _sources(manual: list[Example], simulated: list[Example], model_labelled: list[Example]) -> list[Source]:
    """Split images get the larger share because their cones are the harder ones to learn."""
    return [
        Source([example for example in manual if example.directional], 0.42, loss_share=0.2, favour_dense=True),
        Source([example for example in manual if not example.directional], 0.22, loss_share=0.2),
        Source(simulated, 0.36),
        Source(model_labelled, 0.12, loss_share=0.05),
    ]
