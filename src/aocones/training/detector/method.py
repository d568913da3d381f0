"""The default detector.

Stage one trains on the marked and the simulated images. Its network labels the unmarked ones, and stage two trains
on from there with those too, and with harder simulated ones. A short finish shows more of the marked images as they
are, which the heavy augmentation before it seldom does. Some subjects are left out throughout, and set the finished
network's constants.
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
from aocones.training.calibrate import calibrate, split_marked
from aocones.training.checkpoint import checkpoint_path
from aocones.training.data import Item, manual_examples, model_labelled_examples
from aocones.training.detector import objective
from aocones.training.detector.batches import Batches, ExamplePool
from aocones.training.detector.hard_cases import hard_examples
from aocones.training.detector.limits import fit_limits
from aocones.training.detector.lookalikes import rod_example, unresolved_example, with_rods
from aocones.training.detector.networks import export, network_for
from aocones.training.detector.synthetic import bare_example, simulated_example
from aocones.training.examples import Example
from aocones.training.export import write_model
from aocones.training.job import Job
from aocones.training.loop import Stage, warm_then_decay
from aocones.training.provenance import describe_data

_UNCALIBRATED_THRESHOLD = 0.28
_ROOM_FOR_RODS = 9
"""In pixels. Between finer cones, a rod would be under 2 px wide."""
_HARD_SHARE = 0.3
"""The hard cases of stage two, as a share of the simulated images. They come on top of them."""
_FINISH_GAP_SHARE = 0.6
"""Whole split mosaics, seen as they are, soon teach the network to fill gaps again."""
_STEPS_WORTH_ALL_TRIALS = 10_000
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
    network = network_for(checkpoint_path(folder, "stage-1"))
    learnt, left_out = split_marked(items)
    pools = _pools(manual_examples(learnt), settings, job.progress if job.hardware.leads else no_progress)

    def fit(name: str, pools: list[ExamplePool], steps: int, rate: float, seed: int) -> None:
        batches = Batches(pools, settings.pixels_per_batch // job.hardware.devices, seed)
        optimizers = objective.optimizers(network, rate)
        trainer.fit(Stage(name, network, optimizers, batches, objective.loss, steps, warm_then_decay, workers="always"))

    first_steps = max(1, round(_FIRST_STAGE_SHARE * settings.steps))
    fit("stage-1", pools, first_steps, settings.learning_rate, 2 * settings.seed)

    onnx, card = export(network, folder.resolve().name, _UNCALIBRATED_THRESHOLD)
    unmarked = [item for item in items if item.subject not in {each.subject for each in left_out}]
    labelled = model_labelled_examples(unmarked, Model(card, Network(onnx)))
    pools = _second_pools(pools, labelled, settings)
    fit(
        "stage-2",
        _with_plain(pools, 0.08, 0.1),
        settings.steps - first_steps,
        0.6 * settings.learning_rate,
        2 * settings.seed + 1,
    )
    finish_steps = math.ceil(_FINISH_SHARE * settings.steps)
    pools[0] = replace(pools[0], gap_share=_FINISH_GAP_SHARE)
    fit("finish", _with_plain(pools, 0.3, 0.4), finish_steps, 0.2 * settings.learning_rate, 2 * settings.seed)

    onnx, card = export(network, folder.resolve().name, _UNCALIBRATED_THRESHOLD)
    runner = Network(onnx)
    limits = fit_limits(
        Model(card, runner), manual_examples(left_out), min(1, settings.steps / _STEPS_WORTH_ALL_TRIALS)
    )
    card = calibrate(Model(card.model_copy(update={"limits": limits}), runner), left_out).model_copy(
        update={
            "training_data": describe_data(
                unmarked, "model-labelled", settings.simulated_images + _hard_count(settings)
            ),
            "settings": settings.model_dump(),
        }
    )
    if job.hardware.leads:
        trainer.write_curves()
        write_model(folder, card, onnx, network)
    return card


def _pools(manual: list[Example], settings: DetectorSettings, progress: Progress) -> list[ExamplePool]:
    """Split images get the larger share because their cones are the harder ones to learn."""
    rng, count = np.random.default_rng(settings.seed), settings.simulated_images
    bright = [example for example in manual if not example.directional]
    roomy = [example for example in bright if example.intact and example.size > _ROOM_FOR_RODS]
    scenes, rods, unresolved = list[Example](), list[Example](), list[Example]()
    for done in range(1, count + 1):
        match done % 20:
            case 0:
                scenes.append(bare_example(rng))
            case 4 | 14:
                rods.append(rod_example(rng))
            case 9:
                rods.append(with_rods(rng, roomy[rng.integers(len(roomy))]) if roomy else rod_example(rng))
            case 7 | 17:
                unresolved.append(unresolved_example(rng))
            case _:
                scenes.append(simulated_example(rng))
        progress("Simulating", done, count)
    return [
        ExamplePool([example for example in manual if example.directional], 0.42, 0.2, 0.4, favour_dense=True),
        ExamplePool(bright, 0.24, 0.2, 0.4),
        ExamplePool(scenes, 0.38),
        ExamplePool(rods, 0.07, gap_share=0.1),
        ExamplePool(unresolved, 0.06),
    ]


def _second_pools(first: list[ExamplePool], labelled: list[Example], settings: DetectorSettings) -> list[ExamplePool]:
    """Gaps and speckle are learnt by now, and more of them would cost real cones that are dim or fine."""
    split, bright, scenes, rods, unresolved = first
    rng, count = np.random.default_rng([settings.seed, 2]), _hard_count(settings)
    return [
        replace(split, gap_share=0.25),
        bright,
        replace(scenes, share=0.3),
        replace(rods, share=0.04),
        replace(unresolved, share=0.035),
        ExamplePool(hard_examples(rng, [*split.examples, *bright.examples], count), 0.17),
        ExamplePool(labelled, 0.16, 0.1, 0.25),
    ]


def _hard_count(settings: DetectorSettings) -> int:
    return round(_HARD_SHARE * settings.simulated_images)


def _with_plain(pools: list[ExamplePool], split_share: float, bright_share: float) -> list[ExamplePool]:
    """With the marked images also as they are."""
    split, bright = pools[:2]
    return [*pools, replace(split, share=split_share, plain=True), replace(bright, share=bright_share, plain=True)]
