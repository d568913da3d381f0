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
from aocones.training.detector.thresholds import threshold_for_counts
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
_LEAST_LEARNT_DICE, _MOST_RECOUNTED = 0.7, 10
_LEFT_OUT_EVERY = 4
_LABELLED_SHARE = 0.75
"""Of the user's images that the second stage draws."""
_TUNED_THRESHOLD = 0.35
"""With no other images to set it. A network is surer of images like those it has learnt, its false peaks included."""
_CAUTIOUS_THRESHOLDS = 0.25, 0.3, _TUNED_THRESHOLD


def marked_pools(marked: Sequence[Example], share: float = 1) -> list[ExamplePool]:
    """The user's images, mostly as they are. `share` scales how often they are drawn."""
    return [ExamplePool(marked, 0.55 * share, gap_share=0.15, plain=True), ExamplePool(marked, 0.25 * share, 0.2, 0.2)]


def simulated_pool(settings: DetectorSettings) -> ExamplePool:
    """Simulated loss and blur keep what a few healthy images would make a network forget."""
    rng = np.random.default_rng(settings.seed)
    return ExamplePool([simulated_example(rng) for _ in range(settings.simulated_images)], 0.2)


@dataclass(frozen=True)
class _Tuning:
    """The network as it learns, and what each of its stages needs."""

    job: Job
    settings: DetectorSettings
    earlier: Model
    network: DetectorNet
    trainer: Trainer
    learnt: Sequence[Item]
    left_out: Sequence[Item]

    @cached_property
    def marked(self) -> list[Example]:
        return manual_examples(self.learnt)

    @cached_property
    def _simulated(self) -> ExamplePool:
        return simulated_pool(self.settings)

    def learn_marks(self) -> None:
        self._fit("tuning", marked_pools(self.marked), self.settings.seed)

    def learn_labels(self, labelled: Sequence[Labelled], data: str) -> None:
        """`data` identifies the images that were labelled."""
        taught = [example for each in labelled for example in each.examples()]
        pools = [*marked_pools(self.marked, 1 - _LABELLED_SHARE), *marked_pools(taught, _LABELLED_SHARE)]
        self._fit("self-training", pools, self.settings.seed + 1, data)

    def exported(self, labelled: Sequence[Labelled] = ()) -> tuple[bytes, Model]:
        """The network as it is now, calibrated on the marks that were left out, or else on any `labelled` windows."""
        onnx, card = export(self.network, self.job.folder.resolve().name, _TUNED_THRESHOLD)
        model = Model(card.model_copy(update={"limits": self.earlier.card.limits}), Network(onnx))
        if labelled and not self.left_out:
            threshold = threshold_for_counts(model, [each.item for each in labelled], self.learnt)
            card = model.card.model_copy(update={"threshold": threshold})
        else:
            card = calibrate(model, self.left_out)
        return onnx, Model(card, model.network)

    def _fit(self, name: str, pools: list[ExamplePool], seed: int, data: str = "") -> None:
        settings = self.settings
        batches = Batches([*pools, self._simulated], settings.pixels_per_batch // self.job.hardware.devices, seed)
        optimizers = objective.optimizers(self.network, settings.learning_rate)
        stage = name, self.network, optimizers, batches, objective.loss, settings.steps, warm_then_decay
        self.trainer.fit(Stage(*stage, workers="always", data=data))


def train(job: Job, items: Sequence[Item], settings: DetectorSettings) -> Card:
    """Fine-tune `job.start` and write the model. Subjects left out stay out, so the scores are of what is stored."""
    assert job.start is not None
    network, earlier = network_for(job.start / WEIGHTS_FILE), load_model(job.start)
    read_weights(job.start, network, ["default"])
    learnt, left_out = split_marked(items)
    unmarked = _unmarked(items, left_out)
    # With no marks, the images may be of no use. That is found out before the folder is made.
    labelled, unseen = ([], []) if learnt else _split_labelled(_first_labels(earlier, unmarked, job))
    trainer = job.trainer(learnt + left_out, settings)
    tuning = _Tuning(job, settings, earlier, network, trainer, learnt, left_out)
    if tuning.marked:
        tuning.learn_marks()
    if tuning.marked and unmarked:
        labelled = label(tuning.exported()[1], unmarked, job.progress, is_tuned=True)
    if labelled:
        tuning.learn_labels(labelled, fingerprint(unmarked, ""))

    onnx, model = tuning.exported(labelled)
    seen = [*tuning.marked, *(piece for each in labelled for piece in each.examples(1))]
    model = _sparing_lesions(model, earlier, seen, may_raise_threshold=not left_out)
    scores = model.card.scores | _gains(model, earlier, left_out, unseen)
    taught = {each.item.entry.label for each in labelled}
    used = [item for item in unmarked if item.entry.label in taught]
    scores |= {"unmarked_images": len(unmarked), "unmarked_learnt": len(used)} if unmarked else {}
    if with_cones := [item for item in learnt if item.marks][:_MOST_RECOUNTED]:
        scores["learnt_dice"] = round(agreement([match_item(item, model) for item in with_cones]).dice, 4)
    sources = describe_data(learnt + used, "model-labelled", settings.simulated_images)
    update = {"scores": scores, "training_data": earlier.card.training_data + sources}
    card = model.card.model_copy(update=update | {"settings": job.recorded(settings)})
    if job.hardware.leads:
        trainer.write_curves()
        write_model(job.folder, card, onnx, network)
    return card


def _gains(model: Model, earlier: Model, left_out: Sequence[Item], unseen: Sequence[Item]) -> dict[str, float]:
    """The scores that `is_better` reads, besides the new model's own on the marks that were `left_out`."""
    scores: dict[str, float] = {}
    if left_out:
        before = agreement([match_item(item, earlier) for item in left_out]).headline
        scores |= {f"{name}_before": value for name, value in before.items() if name != "images"}
    if unseen:
        scores["views_images"] = len({window.entry.label for window in unseen})
        for name, each in (("views_dice", model), ("views_dice_before", earlier)):
            scores[name] = round(agreement([match_item(window, each) for window in unseen]).dice, 4)
    return scores


def misses_its_marks(card: Card) -> bool:
    """Whether a fine-tuned model fails even on the marked images that it learnt from."""
    return card.scores.get("learnt_dice", 1) < _LEAST_LEARNT_DICE


def is_better(card: Card) -> bool | None:
    """Whether fine-tuning gained, by the marks that were left out or else by the many views. None if not measured."""
    if misses_its_marks(card):
        return False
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
    if not (labelled := label(earlier, unmarked, job.progress)):
        raise InputError(
            "the model is sure of too few cones in these images to teach itself; "
            "mark the cones of one or two images, and give those with the others"
        )
    return labelled


def _split_labelled(labelled: Sequence[Labelled]) -> tuple[list[Labelled], list[Item]]:
    """The windows to learn from, and those of every fourth subject. Without subjects, each image counts as one."""
    owners = [each.item.subject or each.item.entry.label for each in labelled]
    kept_out = set(sorted(set(owners))[1::_LEFT_OUT_EVERY])
    learnt = [each for each, owner in zip(labelled, owners, strict=True) if owner not in kept_out]
    return learnt, [each.item for each, owner in zip(labelled, owners, strict=True) if owner in kept_out]


def _sparing_lesions(model: Model, earlier: Model, examples: Sequence[Example], may_raise_threshold: bool) -> Model:
    """`model` with the scores of the lesion check. A low threshold that no marks have set is raised until it passes."""
    lesions, threshold = lesions_in(examples), model.card.threshold
    before = round(filled_share(earlier, lesions), 4)
    higher = [each for each in _CAUTIOUS_THRESHOLDS if may_raise_threshold and each > threshold]
    for each in (threshold, *higher):
        card = model.card.model_copy(update={"threshold": each})
        now = round(filled_share(Model(card, model.network), lesions), 4)
        if now <= max(_MOST_FILLED, before + _FILLED_BY_CHANCE):
            scores = card.scores | {"lesion_filled": now, "lesion_filled_before": before}
            return Model(card.model_copy(update={"scores": scores}), model.network)
    raise ModelError(
        f"the new model fills {now:.0%} of a lesion with cones, where the earlier one filled {before:.0%}, "
        "so it was not written; train it again with some marked images that show loss"
    )
