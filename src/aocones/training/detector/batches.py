"""The default method's stream of training batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from aocones.core.types import Array
from aocones.detection.prepare import prepare
from aocones.training.detector.augment import degrade, plain_view, random_view
from aocones.training.detector.synthetic import empty_example, fade_cones, lose_cones, open_gaps
from aocones.training.detector.targets import targets
from aocones.training.examples import Example

_SIDES = {96: 0.4, 128: 0.4, 192: 0.2}
"""Crop sides and how often each is used: small crops give variety, large ones the context of a real image."""
_EMPTY_SHARE = 0.09


@dataclass(frozen=True)
class ExamplePool:
    """Examples of one kind, with their share of the crops and how they are altered."""

    examples: Sequence[Example]
    share: float
    loss_share: float = 0
    """How often an example has many of its cones taken out."""
    gap_share: float = 0
    """How often an example has a few of its cones taken out."""
    plain: bool = False
    """Whether examples are shown at about their own size, and not degraded."""
    favour_dense: bool = False
    """Dense split mosaics are rare among the marked images, and are where counts go furthest wrong."""

    @cached_property
    def chances(self) -> Array:
        """The probability with which each example is drawn."""
        weights = np.array([example.size**-1.5 if self.favour_dense else 1.0 for example in self.examples])
        chances: Array = weights / weights.sum()
        return chances


@dataclass(frozen=True)
class Batches:
    """Batch `step` depends on the seed and the step alone, so a resumed run sees the same data."""

    pools: Sequence[ExamplePool]
    pixels_per_batch: int
    seed: int

    def __call__(self, step: int) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng([self.seed, step])
        side = int(rng.choice(list(_SIDES), p=list(_SIDES.values())))
        crops = [self._crop(rng, side) for _ in range(max(1, self.pixels_per_batch // side**2))]
        inputs, answers = (torch.stack(planes) for planes in zip(*crops, strict=True))
        return inputs.contiguous(memory_format=torch.channels_last), answers

    def _crop(self, rng: np.random.Generator, side: int) -> tuple[Tensor, Tensor]:
        """In 16-bit floats, which halves what must pass between processes."""
        view = _empty_view(rng, side) if rng.random() < _EMPTY_SHARE else self._retina_view(rng, side)
        return torch.from_numpy(prepare(view.pixels, view.imaged)[0]).half(), torch.from_numpy(targets(view)).half()

    def _retina_view(self, rng: np.random.Generator, side: int) -> Example:
        shares = np.array([pool.share * bool(pool.examples) for pool in self.pools])
        pool = self.pools[rng.choice(len(shares), p=shares / shares.sum())]
        example = pool.examples[rng.choice(len(pool.examples), p=pool.chances)]
        if example.intact and rng.random() < pool.gap_share:
            example = open_gaps(rng, example)
        if pool.plain:
            return plain_view(rng, example, side)
        if rng.random() < pool.loss_share and len(example.xy):
            example = lose_cones(rng, example)
        elif example.intact and rng.random() < (0.17 if example.directional else 0.07):
            example = fade_cones(rng, example)
        return degrade(rng, random_view(rng, example, side))


def _empty_view(rng: np.random.Generator, side: int) -> Example:
    # Noise is hardest to know where there is least of it: beside padding, and in a shrunken small image.
    view = empty_example(rng, (side, side))
    top, left = rng.integers(-side, side // 3, 2).clip(0)
    height, width = rng.integers(32, 4 * side, 2)
    view.imaged[:] = False
    view.imaged[top : top + height, left : left + width] = True
    return view
