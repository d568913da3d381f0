"""Whether a fine-tuned detector has learnt to draw cones where there are none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aocones.core.image import Image
from aocones.core.points import values_at
from aocones.core.types import Mask
from aocones.detection.detect import detect
from aocones.detection.model import Model
from aocones.mosaic.rasters import nearest_cone
from aocones.simulation.degrade import cone_contrast
from aocones.simulation.textures import blur, ramp, white_noise
from aocones.training.examples import Example

_MOST_LESIONS = 40
"""Of each kind."""
_ERASED_RADIUS = 3
"""In cone sizes."""
_EMPTY_BEYOND = 1.5
"""Retina is empty this many cone sizes from any cone."""
_LEAST_ROOM = 30
"""In cones. Lesions with less room in all say too little."""


@dataclass(frozen=True)
class Lesion:
    """An image, a part of it that has no cones, and how many would fill that part."""

    image: Image
    empty: Mask
    room: float

    @staticmethod
    def of(example: Example, image: Image, empty: Mask) -> Lesion:
        """With the room worked out from the size of the example's cones."""
        return Lesion(image, empty, float(empty.sum() / (np.sqrt(3) / 2 * example.size**2)))


def lesions_in(examples: Sequence[Example]) -> list[list[Lesion]]:
    """Two kinds: discs that are erased from the mosaics, and the empty retina that the examples really have."""
    rng, with_cones = np.random.default_rng(0), [example for example in examples if len(example.xy) > 1]
    own = [lesion for example in examples if (lesion := _own_lesion(example)).room >= 1]
    chosen = np.linspace(0, len(with_cones) - 1, _MOST_LESIONS * bool(with_cones)).astype(int)
    kinds = [_erased(rng, with_cones[at]) for at in chosen], own[:: 1 + len(own) // _MOST_LESIONS]
    return [kind for kind in kinds if sum(lesion.room for lesion in kind) >= _LEAST_ROOM]


def filled_share(model: Model, kinds: Sequence[Sequence[Lesion]]) -> float:
    """The cones that `model` finds in the lesions as a share of those that would fill them, for the worst kind."""

    def share(lesions: Sequence[Lesion]) -> float:
        found = sum(values_at(each.empty, detect(each.image, model=model).points.xy).sum() for each in lesions)
        return float(found / sum(each.room for each in lesions))

    return max(map(share, kinds), default=0)


def _own_lesion(example: Example) -> Lesion:
    distance = nearest_cone(example.xy, example.shape)[1] if len(example.xy) else np.inf
    empty = example.known & (distance > _EMPTY_BEYOND * example.size)
    return Lesion.of(example, Image(example.pixels, np.array(example.imaged)), empty)


def _erased(rng: np.random.Generator, example: Example) -> Lesion:
    """The ground is made otherwise than in training, so that knowing that ground is not enough to pass."""
    pixels, size = example.pixels, example.size
    centre = example.xy[rng.integers(len(example.xy))]
    distance = nearest_cone(centre[None], example.shape)[1] / size
    grain = blur(white_noise(rng, example.shape), rng.uniform(0, 0.08) * size)
    ground = blur(pixels, size) + grain * rng.uniform(0.2, 0.6) * cone_contrast(pixels, size)
    erased = pixels + ramp(distance, _ERASED_RADIUS + 0.3, _ERASED_RADIUS) * (ground - pixels)
    empty = example.imaged & (distance < _ERASED_RADIUS - 0.5)
    return Lesion.of(example, Image(erased, np.array(example.imaged)), empty)
