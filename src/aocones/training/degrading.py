"""Poorer copies of marked images, on which a model's interval is fitted too."""

from dataclasses import replace

import cv2
import numpy as np

from aocones.core.image import Image
from aocones.core.points import Points
from aocones.core.types import Array
from aocones.mosaic.sizes import sizes_from_spacing
from aocones.simulation.degrade import cone_contrast
from aocones.simulation.textures import blur, standardise, white_noise
from aocones.training.data import Item

_LARGEST_SIZE = 28
"""In pixels. A copy's cones are of any size from their own up to this."""


def poorer_copy(rng: np.random.Generator, item: Item) -> Item:
    """Enlarged, blurred and noisy by chance amounts, as another eye on another instrument might be."""
    assert item.marks is not None
    size = float(np.median(sizes_from_spacing(item.marks.xy)))
    zoom = rng.uniform(1, max(1, _LARGEST_SIZE / size)) if rng.random() < 0.5 else 1
    height, width = (round(side * zoom) for side in item.image.shape)

    def resized(plane: Array, interpolation: int) -> Array:
        return cv2.resize(plane, (width, height), interpolation=interpolation)

    pixels, size = resized(np.nan_to_num(item.image.pixels).astype(np.float32), cv2.INTER_CUBIC), size * zoom
    pixels = blur(pixels, size * rng.uniform(0, 0.2))
    noise = standardise(blur(white_noise(rng, (height, width)), size * rng.uniform(0, 0.09)))
    pixels += noise * cone_contrast(pixels, size) * rng.uniform(0.1, 0.8)
    imaged, gradable = (
        None if mask is None else resized(mask.astype(np.uint8), cv2.INTER_NEAREST) > 0
        for mask in (item.imaged, item.gradable)
    )
    xy = (item.marks.xy + 0.5) * np.divide((width, height), item.image.shape[::-1]) - 0.5
    return replace(item, image=Image(pixels, imaged), marks=Points(xy, (height, width)), gradable=gradable, paired=None)
