"""Fine-tuning a default detector on a user's own marks."""

from collections.abc import Sequence

import numpy as np

from aocones.detection.card import WEIGHTS_FILE, Card
from aocones.detection.model import Model, load_model
from aocones.detection.runtime import Network
from aocones.evaluation.agreement import agreement
from aocones.training.calibrate import calibrate, match_item, split_marked
from aocones.training.data import Item, manual_examples
from aocones.training.detector import objective
from aocones.training.detector.batches import Batches, ExamplePool
from aocones.training.detector.method import DetectorSettings
from aocones.training.detector.networks import export, network_for
from aocones.training.detector.synthetic import simulated_example
from aocones.training.export import read_weights, write_model
from aocones.training.job import Job
from aocones.training.loop import Stage, warm_then_decay
from aocones.training.provenance import describe_data

PRESETS = {
    "smoke": DetectorSettings(steps=60, simulated_images=4, pixels_per_batch=4 * 96 * 96, learning_rate=5e-4),
    "cpu": DetectorSettings(steps=2500, simulated_images=200, pixels_per_batch=8 * 96 * 96, learning_rate=8e-4),
    "paper": DetectorSettings(steps=20_000, simulated_images=1500, learning_rate=8e-4),
}
LEAST_GAIN = 0.003
"""In Dice. The new threshold is chosen on the same images, which alone gains about this much."""


def train(job: Job, items: Sequence[Item], settings: DetectorSettings) -> Card:
    """Fine-tune `job.start` and write the model. Subjects left out stay out, so the scores are of what is stored."""
    assert job.start is not None
    network, earlier = network_for(job.start / WEIGHTS_FILE), load_model(job.start)
    read_weights(job.start, network, ["default"])
    learnt, left_out = split_marked(items)
    trainer, own = job.trainer(learnt + left_out, settings), manual_examples(learnt)
    rng = np.random.default_rng(settings.seed)
    # Simulated loss and blur keep what a few healthy images would make it forget.
    simulated = [simulated_example(rng) for _ in range(settings.simulated_images)]
    pools = [
        ExamplePool(own, 0.55, gap_share=0.15, plain=True),
        ExamplePool(own, 0.25, 0.2, 0.2),
        ExamplePool(simulated, 0.2),
    ]
    batches = Batches(pools, settings.pixels_per_batch // job.hardware.devices, settings.seed)
    optimizers = objective.optimizers(network, settings.learning_rate)
    trainer.fit(
        Stage("tuning", network, optimizers, batches, objective.loss, settings.steps, warm_then_decay, workers="always")
    )

    onnx, card = export(network, job.folder.resolve().name, earlier.card.threshold)
    card = calibrate(Model(card.model_copy(update={"limits": earlier.card.limits}), Network(onnx)), left_out)
    before = agreement([match_item(item, earlier) for item in left_out]).headline if left_out else {}
    update = {
        "scores": card.scores | {f"{name}_before": value for name, value in before.items() if name != "images"},
        "training_data": earlier.card.training_data + describe_data(learnt, "unlabelled", len(simulated)),
        "settings": job.recorded(settings),
    }
    card = card.model_copy(update=update)
    if job.hardware.leads:
        trainer.write_curves()
        write_model(job.folder, card, onnx, network)
    return card
