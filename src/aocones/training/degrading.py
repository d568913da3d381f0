"""Altered copies of images, to learn from and to fit a model's interval on."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from aocones.core.image import Image
from aocones.core.points import Points
from aocones.core.types import Array, Mask, Shape
from aocones.mosaic.sizes import sizes_from_spacing
from aocones.simulation.degrade import cone_contrast, to_flood_quality
from aocones.simulation.textures import blur, standardise, white_noise
from aocones.training.data import Item

_LARGEST_SIZE = 28
"""In pixels. A copy's cones are of any size from their own up to this."""
_ZOOM_SD = 0.2
"""Of the logarithm of a varied copy's zoom."""
_NOISY_SHARE = 0.5
_NOISE = 0.05, 1.0
"""The least and the most noise of a varied copy that has any, against the contrast of its cones."""


def poorer_copy(rng: np.random.Generator, item: Item) -> Item:
    """Enlarged, blurred and noisy by chance amounts, as another eye on another instrument might be."""
    size = _cone_size(item)
    zoom = rng.uniform(1, max(1, _LARGEST_SIZE / size)) if rng.random() < 0.5 else 1
    copy, size = zoomed(item, zoom), size * zoom
    pixels = blur(copy.image.pixels, size * rng.uniform(0, 0.2))
    pixels += _noise(rng, pixels, size) * rng.uniform(0.1, 0.8)
    return _with_pixels(copy, pixels)


def varied_copies(marked: Sequence[Item], copies: int, seed: int) -> list[Item]:
    """So many copies of each image that has cones: a little larger or smaller, and half of them noisy."""
    rng = np.random.default_rng([seed, copies])
    return [_varied_copy(rng, item) for item in marked if len(item.marks or ()) > 1 for _ in range(copies)]


def _varied_copy(rng: np.random.Generator, item: Item) -> Item:
    zoom = rng.lognormal(0, _ZOOM_SD)
    copy = zoomed(item, zoom)
    if rng.random() >= _NOISY_SHARE:
        return copy
    pixels = copy.image.pixels
    return _with_pixels(copy, pixels + _noise(rng, pixels, zoom * _cone_size(item)) * rng.uniform(*_NOISE))


def flood_copy(rng: np.random.Generator, item: Item, size: float) -> Item:
    """A confocal image, whose cones are `size` px apart, at a simulated flood camera's quality."""
    copy = zoomed(item, 1)
    return _with_pixels(copy, to_flood_quality(rng, copy.image.pixels, size))


def zoomed(item: Item, zoom: float) -> Item:
    """The image at another size, with its masks and any marks."""
    height, width = shape = round(item.image.shape[0] * zoom), round(item.image.shape[1] * zoom)
    pixels = np.nan_to_num(item.image.pixels).astype(np.float32)
    image = Image(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC), resized_mask(item.imaged, shape))
    marks = item.marks
    if marks is not None:
        marks = Points((marks.xy + 0.5) * np.divide((width, height), item.image.shape[::-1]) - 0.5, shape)
    gradable = None if item.gradable is None else resized_mask(item.gradable, shape)
    return replace(item, image=image, marks=marks, gradable=gradable, paired=None)


def resized_mask(mask: Mask, shape: Shape) -> Mask:
    """Each pixel takes the value of the nearest."""
    return cv2.resize(mask.astype(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def _cone_size(item: Item) -> float:
    assert item.marks is not None
    return float(np.median(sizes_from_spacing(item.marks.xy)))


def _noise(rng: np.random.Generator, pixels: Array, size: float) -> Array:
    """As strong as the cones' contrast, and finer than they are."""
    noise = standardise(blur(white_noise(rng, pixels.shape[:2]), size * rng.uniform(0, 0.09)))
    return noise * cone_contrast(pixels, size)


def _with_pixels(item: Item, pixels: Array) -> Item:
    return replace(item, image=Image(pixels, item.imaged))
