"""MTSSL's three tasks: the batches that pose them, and their losses."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aocones.core.types import Array
from aocones.detection.prepare import CHANNELS
from aocones.training.density.patches import ImagePatch
from aocones.training.density.vgg import STRIDE
from aocones.training.loop import TensorBatch

NESTED_CROPS = 5
_NESTING = 0.75
_MARGIN = 0.1
_USUAL_MEAN = 0.2
_LEAST_MEAN = 0.03
"""Added to a patch's mean density, so that an empty patch has a finite weight."""


@dataclass(frozen=True)
class Tasks:
    """The weight of each term of the loss. A task of weight 0 is not run."""

    density: float = 0
    dice: float = 0
    inpainting: float = 0
    adversarial: float = 0
    ranking: float = 0
    count: float = 6
    """The weight of the count's error within the density's."""
    is_relative: bool = False
    """Whether each patch's error is taken against its own density, so that sparse mosaics matter as dense ones do."""

    def loss(self, network: nn.Module, batch: TensorBatch) -> dict[str, Tensor]:
        """The weighted terms of the loss on a batch from `TaskBatches`, by name."""
        images, targets, corners, hidden = batch
        outputs = network(images, len(targets), corners, hidden, bool(self.adversarial))
        terms = self.map_loss(outputs["density"] * targets[:, 1], targets[:, 0] * targets[:, 1]) if self.density else {}
        if self.inpainting:
            terms["inpainting"] = self.inpainting * functional.l1_loss(outputs["inpainted"].float(), hidden)
        if self.adversarial:
            real, fake, fooled = (outputs[name].float() for name in ("real", "fake", "fooled"))
            terms["adversarial"] = self.adversarial * (fooled - 1).square().mean()
            terms["discriminator"] = ((real - 1).square().mean() + fake.square().mean()) / 2
        if self.ranking:
            terms["ranking"] = self.ranking * ranking_loss(outputs["amounts"].view(-1, NESTED_CROPS))
        return terms

    def map_loss(self, drawn: Tensor, wanted: Tensor) -> dict[str, Tensor]:
        """The weighted terms that compare two batches of density maps."""
        terms = {"mse": self.density * squared_error(drawn, wanted, self.count, self.is_relative)}
        return terms | ({"dice": self.dice * dice_loss(drawn, wanted)} if self.dice else {})


def squared_error(drawn: Tensor, wanted: Tensor, count_weight: float, is_relative: bool) -> Tensor:
    """The squared error of the maps, as the paper's algorithm has it, and of their sums, as its text does."""
    errors = drawn - wanted
    scale = (wanted.mean(dim=(1, 2)) + _LEAST_MEAN) / _USUAL_MEAN if is_relative else 1
    return (errors.square().mean(dim=(1, 2)) / scale + count_weight * (errors.mean(dim=(1, 2)) / scale).square()).mean()


def dice_loss(drawn: Tensor, wanted: Tensor) -> Tensor:
    """Soft Dice of the two maps at equal energy. Without that scaling it pays to overcount."""
    return 1 - ((drawn * wanted).sum() + 1) / ((drawn.square().sum() + 1) * (wanted.square().sum() + 1)).sqrt()


def ranking_loss(amounts: Tensor) -> Tensor:
    """A margin loss that has each crop exceed all that it contains. A row of `amounts` runs from the largest crop."""
    outer, inner = torch.triu_indices(amounts.shape[1], amounts.shape[1], 1)
    return (amounts[:, inner] - amounts[:, outer] + _MARGIN).relu().mean()


def nested_crops(channels: Array) -> list[Array]:
    """Concentric crops from the whole patch down, each resized to the patch."""
    side = channels.shape[-1]
    insets = (round(side * (1 - _NESTING**depth) / 2) for depth in range(NESTED_CROPS))
    return [
        np.stack([cv2.resize(plane[inset : side - inset, inset : side - inset], (side, side)) for plane in channels])
        for inset in insets
    ]


@dataclass(frozen=True)
class TaskBatches:
    """The batch of each number. Each task has its own random stream, so all methods see the same marked patches."""

    tasks: Tasks
    marked: Sequence[ImagePatch]
    pool: Sequence[ImagePatch]
    size: int
    mask_px: int
    seed: int

    def __call__(self, number: int) -> TensorBatch:
        side = self.pool[0].side
        counted = self._draw(self.marked, self.size * bool(self.tasks.density), number, 0)
        masked = [each[:CHANNELS] for each in self._draw(self.pool, self.size * bool(self.tasks.inpainting), number, 1)]
        ranked = self._draw(self.pool, -(-self.size // NESTED_CROPS) * bool(self.tasks.ranking), number, 2)

        rng = np.random.default_rng([self.seed, number, 3])
        corners = STRIDE * rng.integers((side - self.mask_px) // STRIDE + 1, size=(len(masked), 2))
        hidden = np.empty((len(masked), 1, self.mask_px, self.mask_px), np.float32)
        for channels, (top, left), original in zip(masked, corners, hidden, strict=True):
            hole = channels[:, top : top + self.mask_px, left : left + self.mask_px]
            original[:], hole[:] = hole[-1], 0
        images = [each[:CHANNELS] for each in counted] + masked
        images += [crop for each in ranked for crop in nested_crops(each[:CHANNELS])]
        targets = np.array([each[CHANNELS:] for each in counted], np.float32).reshape(-1, 2, side, side)
        inputs = torch.from_numpy(np.stack(images)).contiguous(memory_format=torch.channels_last)
        return inputs, *map(torch.from_numpy, (targets, corners, hidden))

    def _draw(self, patches: Sequence[ImagePatch], count: int, number: int, stream: int) -> list[Array]:
        """Moved against the network's grid, and flipped in the one way that keeps a split direction."""
        rng = np.random.default_rng([self.seed, number, stream])
        chosen = (patches[index] for index in rng.integers(len(patches), size=count).tolist())
        return [each.cut(*rng.integers(-STRIDE, STRIDE + 1, 2))[:, :: rng.choice((-1, 1))] for each in chosen]
