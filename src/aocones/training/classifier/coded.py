"""CoDED's transfer learning: the head on a frozen backbone, then the whole network."""

import copy
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from aocones.core.types import Array, Progress, no_progress
from aocones.training.classifier.network import Backbone, Head, ImageClassifier, over_flips
from aocones.training.density.code import augmented
from aocones.training.hardware import Hardware
from aocones.training.loop import Stage, TensorBatch, Trainer

_RATE = 1e-4
_HEAD_BATCH = 32
"""The batch size while only the head learns."""
_TUNING_BATCH = 8
"""The batch size while the whole network learns."""
_PICTURES_AT_ONCE = 16
"""How many pictures go through the frozen backbone between reports of progress."""


class Transfer:
    """Fits many classifiers to parts of one set of pictures, whose frozen features are worked out once."""

    def __init__(
        self, backbone: str, weights: Path | None, head_steps: int, tuning_epochs: float, hardware: Hardware
    ) -> None:
        self._backbone = Backbone(backbone, weights=weights).to(hardware.fabric.device)
        self._head_steps, self._tuning_epochs, self._hardware = head_steps, tuning_epochs, hardware

    def load(self, pictures: Sequence[Array], progress: Progress) -> None:
        """Take in the pictures, and work out their features with the frozen backbone."""
        parts = []
        for start in range(0, len(pictures), _PICTURES_AT_ONCE):
            parts.append(over_flips(self._backbone, pictures[start : start + _PICTURES_AT_ONCE]))
            progress("Running the backbone", min(start + _PICTURES_AT_ONCE, len(pictures)), len(pictures))
        self._pictures, self._features = pictures, torch.cat(parts, dim=1)

    def fit(self, learnt: Array, labels: Array, classes: int, seed: int) -> ImageClassifier:
        """Train a classifier on the pictures whose numbers are in `learnt`, and which have these `labels`."""
        torch.manual_seed(seed)
        head, features = Head(self._backbone.width, classes), self._features[:, learnt]
        head.centre.copy_(features.mean(dim=(0, 1)))
        head.spread.copy_((features - head.centre).std() + 1e-6)
        chances = 1 / np.bincount(labels)[labels]

        def run(
            network: nn.Module, steps: int, size: int, inputs: Callable[[np.random.Generator, Array], Tensor]
        ) -> None:
            def batch(number: int) -> TensorBatch:
                """Classes are drawn equally often."""
                rng = np.random.default_rng([seed, number])
                chosen = rng.choice(len(labels), size, p=chances / chances.sum())
                return inputs(rng, chosen), torch.from_numpy(labels[chosen]).long()

            optimizer = torch.optim.RMSprop(network.parameters(), _RATE, alpha=0.9, eps=1e-7, foreach=True)
            stage = Stage("classifier", network, [optimizer], batch, _loss, steps, _rate, workers="never")
            Trainer(None, "", self._hardware, no_progress).fit(stage)

        def stored(rng: np.random.Generator, chosen: Array) -> Tensor:
            return features[rng.integers(len(features), size=len(chosen)).tolist(), chosen.tolist()]

        def fresh(rng: np.random.Generator, chosen: Array) -> Tensor:
            # An empty corner would look like lost cones.
            return torch.from_numpy(
                np.concatenate([augmented(rng, self._pictures[at][None], cv2.BORDER_REFLECT) for at in learnt[chosen]])
            )

        run(head, self._head_steps, _HEAD_BATCH, stored)
        if not self._tuning_epochs:
            return ImageClassifier(self._backbone, head)
        network = ImageClassifier(copy.deepcopy(self._backbone), head)
        run(network, math.ceil(self._tuning_epochs * len(labels) / _TUNING_BATCH), _TUNING_BATCH, fresh)
        return network

    def test(self, network: ImageClassifier, tested: Array) -> Array:
        """The logits of `network` for the pictures whose numbers are in `tested`."""
        if self._tuning_epochs:
            return network.classify([self._pictures[at] for at in tested])
        with torch.no_grad():
            logits: Array = network[1].cpu().eval()(self._features[:, tested]).mean(dim=0).numpy()
        return logits


def _rate(done: float) -> float:
    """RMSProp's first steps are large, and at the full rate would undo what the backbone and the head know."""
    return min((done / 0.3) ** 2, (1 - done) / 0.7)


def _loss(network: nn.Module, batch: TensorBatch) -> dict[str, Tensor]:
    return {"cross_entropy": nn.functional.cross_entropy(network(batch[0]), batch[1])}
