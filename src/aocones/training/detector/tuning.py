"""Fine-tuning a default detector on a user's own images: first on any marks, and then on any images without."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aocones.core.errors import InputError, ModelError
from aocones.detection.card import WEIGHTS_FILE, Card
from aocones.detection.model import Model, load_model
from aocones.detection.runtime import Network
from aocones.evaluation.agreement import agreement
from aocones.training.calibrate import calibrate, match_item, split_marked
from aocones.training.data import Item, fingerprint, manual_examples
from aocones.training.detector import objective
from aocones.training.detector.batches import Batches, ExamplePool
from aocones.training.detector.filling import filled_share, lesions_in
from aocones.training.detector.method import DetectorSettings
from aocones.training.detector.networks import DetectorNet, export, network_for
from aocones.training.detector.synthetic import simulated_example
from aocones.training.detector.teacher import Labelled, label
from aocones.training.examples import Example
from aocones.training.export import read_weights, write_model
from aocones.training.job import Job
from aocones.training.loop import Stage, Trainer, warm_then_decay
from aocones.training.provenance import describe_data

PRESETS = {
    "smoke": DetectorSettings(steps=60, simulated_images=4, pixels_per_batch=4 * 96 * 96, learning_rate=5e-4),
    "cpu": DetectorSettings(steps=2500, simulated_images=200, pixels_per_batch=8 * 96 * 96, learning_rate=8e-4),
    "paper": DetectorSettings(steps=20_000, simulated_images=1500, learning_rate=8e-4),
}
_LEAST_GAIN = 0.003
"""In Dice. The new threshold is chosen on the same images, which alone gains about this much."""
_MOST_FILLED = 0.1
"""Of the cones that would fit in a lesion. The bundled model draws up to 8% of them in simulated atrophy."""
_FILLED_BY_CHANCE = 0.02
"""Where the earlier model filled more still, the new one may exceed it by this much."""
_LEFT_OUT_EVERY = 4
_TEACHERS_DOUBT = 0.3
_TEACHERS_SHARE_OF_THRESHOLD = 0.8
"""A mean over views is lower than one view's score. At this share, the two give the same count."""
_TUNED_THRESHOLD = 0.35
"""With no marks left out to set it. A network is surer of images like those it has learnt, its false peaks included."""


@dataclass(frozen=True)
class _Tuning:
    """The network as it learns, and what each of its stages needs."""

    job: Job
    settings: DetectorSettings
    earlier: Model
    network: DetectorNet
    trainer: Trainer
    threshold: float

    @cached_property
    def simulated(self) -> list[Example]:
        """Simulated loss and blur keep what a few healthy images would make it forget."""
        rng = np.random.default_rng(self.settings.seed)
        return [simulated_example(rng) for _ in range(self.settings.simulated_images)]

    def fit(self, name: str, own_pools: list[ExamplePool], seed: int, data: str = "") -> None:
        """Run a stage. `data` identifies what it learns from besides the marked images."""
        settings, pools = self.settings, [*own_pools, ExamplePool(self.simulated, 0.2)]
        batches = Batches(pools, settings.pixels_per_batch // self.job.hardware.devices, seed)
        optimizers = objective.optimizers(self.network, settings.learning_rate)
        stage = name, self.network, optimizers, batches, objective.loss, settings.steps, warm_then_decay
        self.trainer.fit(Stage(*stage, workers="always", data=data))

    def exported(self, left_out: Sequence[Item]) -> tuple[bytes, Model]:
        """The network as it is now, calibrated on any marked images that were `left_out`."""
        onnx, card = export(self.network, self.job.folder.resolve().name, self.threshold)
        model = Model(card.model_copy(update={"limits": self.earlier.card.limits}), Network(onnx))
        return onnx, Model(calibrate(model, left_out), model.network)


def train(job: Job, items: Sequence[Item], settings: DetectorSettings) -> Card:
    """Fine-tune `job.start` and write the model. Subjects left out stay out, so the scores are of what is stored."""
    assert job.start is not None
    network, earlier = network_for(job.start / WEIGHTS_FILE), load_model(job.start)
    read_weights(job.start, network, ["default"])
    learnt, left_out = split_marked(items)
    unmarked = _unmarked(items, left_out)
    labelled = [] if learnt else _first_labels(earlier, unmarked, job)
    threshold = _TUNED_THRESHOLD if learnt else earlier.card.threshold
    tuning = _Tuning(job, settings, earlier, network, job.trainer(learnt + left_out, settings), threshold)
    if own := manual_examples(learnt):
        pools = [ExamplePool(own, 0.55, gap_share=0.15, plain=True), ExamplePool(own, 0.25, 0.2, 0.2)]
        tuning.fit("tuning", pools, settings.seed)
        labelled = label(_less_strict(tuning.exported(left_out)[1]), unmarked, job.progress) if unmarked else []
    labelled, unseen = (labelled, []) if learnt else _split_labelled(labelled)
    if taught := [example for each in labelled for example in each.examples()]:
        pools = [
            ExamplePool(own, 0.15, gap_share=0.15, plain=True),
            ExamplePool(own, 0.05, 0.2, 0.2),
            ExamplePool(taught, 0.4, gap_share=0.15, plain=True),
            ExamplePool(taught, 0.2, 0.2, 0.2),
        ]
        tuning.fit("self-training", pools, settings.seed + 1, fingerprint(unmarked, ""))

    onnx, model = tuning.exported(left_out)
    scores = model.card.scores | _filling(
        model, earlier, own + [piece for each in labelled for piece in each.examples(1)]
    )
    if left_out:
        before = agreement([match_item(item, earlier) for item in left_out]).headline
        scores |= {f"{name}_before": value for name, value in before.items() if name != "images"}
    for name, each in (("views_dice", model), ("views_dice_before", earlier)) if unseen else ():
        scores[name] = round(agreement([match_item(window, each) for window in unseen]).dice, 4)
    sources = describe_data(learnt + (unmarked if taught else []), "model-labelled", settings.simulated_images)
    update = {"scores": scores, "training_data": earlier.card.training_data + sources}
    card = model.card.model_copy(update=update | {"settings": job.recorded(settings)})
    if job.hardware.leads:
        tuning.trainer.write_curves()
        write_model(job.folder, card, onnx, network)
    return card


def is_better(card: Card) -> bool | None:
    """Whether fine-tuning gained, by the marks that were left out or else by the many views. None if not measured."""
    for name in ("dice", "views_dice"):
        if f"{name}_before" in card.scores:
            return card.scores[name] >= card.scores[f"{name}_before"] + _LEAST_GAIN
    return None


def _unmarked(items: Sequence[Item], left_out: Sequence[Item]) -> list[Item]:
    """A folder of images may hold the marked ones too, and those that are left out must stay out."""
    subjects = {item.subject for item in left_out}
    files = {item.entry.image.resolve() for item in items if item.marks is not None}
    return [item for item in items if item.subject not in subjects and item.entry.image.resolve() not in files]


def _first_labels(earlier: Model, unmarked: Sequence[Item], job: Job) -> list[Labelled]:
    labelled = label(earlier, unmarked, job.progress)
    if not any(any(each.examples()) for each in labelled):
        raise InputError(
            "the model is sure of too few cones in these images to teach itself; "
            "mark the cones of one or two images, and give those with the others"
        )
    return labelled


def _less_strict(model: Model) -> Model:
    """A model that has learnt from a few marks is certain of little else. As it is, it would teach that cones which
    some views miss are not there, and that most retina is ungradable.
    """
    threshold = _TEACHERS_SHARE_OF_THRESHOLD * model.card.threshold
    card = model.with_limits(certain_doubt=_TEACHERS_DOUBT).card
    return Model(card.model_copy(update={"threshold": threshold}), model.network)


def _split_labelled(labelled: Sequence[Labelled]) -> tuple[list[Labelled], list[Item]]:
    """The windows to learn from, and those of every fourth subject. Without subjects, each image counts as one."""
    owners = [each.item.subject or each.item.entry.label for each in labelled]
    kept_out = set(sorted(set(owners))[1::_LEFT_OUT_EVERY])
    learnt = [each for each, owner in zip(labelled, owners, strict=True) if owner not in kept_out]
    return learnt, [each.item for each, owner in zip(labelled, owners, strict=True) if owner in kept_out]


def _filling(model: Model, earlier: Model, examples: Sequence[Example]) -> dict[str, float]:
    lesions = lesions_in(examples)
    now, before = (round(filled_share(each, lesions), 4) for each in (model, earlier))
    if now > max(_MOST_FILLED, before + _FILLED_BY_CHANCE):
        raise ModelError(
            f"the new model fills {now:.0%} of a lesion with cones, where the earlier one filled {before:.0%}, "
            "so it was not written; train it again with some marked images that show loss"
        )
    return {"lesion_filled": now, "lesion_filled_before": before}
