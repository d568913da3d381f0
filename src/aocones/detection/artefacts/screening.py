"""Looking for each artefact in an image, before its cones are sought.

The limits lie between what the Cunefare training crops give as they are, and with each artefact laid on them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from aocones.core.types import Array, Mask
from aocones.detection.artefacts.hot_pixels import has_hot_pixels, without_hot_pixels
from aocones.detection.artefacts.scale_bars import find_scale_bars
from aocones.detection.artefacts.stripes import levelled, stripe_share

Clarity = Callable[[Array, Mask, int], float]
"""For some pixels and where they are imaged, the share of the retina that the model's cones cover.

Each cone counts for its score to the power that is given.
"""
_SAMPLE_SIDE = 256
"""Most tests look only at a square this wide in the middle of the retina."""
_LEVELS_SAMPLED = 4000
"""About so many pixels, from all over the image, give its range and its grey levels."""
_FEWEST_PIXELS = 1000
"""A smaller sample shows nothing."""
_WINDOW = (17, 17)
"""Detail is the difference from the mean of a square a little wider than most cones."""
_MOST_COVERED = 0.012
"""Of the retina, by a scale bar. The cones beside it are missed too, and together they near 5% of the count."""
_STRIPED = 0.07
"""Of `stripe_share`. Clean crops reach 0.05, and stripes that move a count by 4% give 0.08 or more."""
_CLEARER_LEVELLED = 1.01
"""A factor on `Clarity`. Less can be chance."""
_BADLY_STRIPED = 0.5
"""Of `stripe_share`. Above this, levelling leaves about one count in twenty over 5% off."""
_MOST_CLIPPED = 0.04
"""Of the pixels of a striped image. What is clipped to black or white cannot be levelled."""
_FEW_LEVELS = 48
"""With more grey levels than this, low contrast is a property of the retina and not of the file."""
_LEAST_CONTRAST = 1.1
"""The median detail, in grey levels. Counts fall by over 5% in a quarter of crops at 0.6, and in none above 1."""
_NEGATIVE_SKEW = -0.3
"""Of the detail. Bright cones give over 0.5, and their negatives the opposite; split-detector crops lie near 0."""
_CLEARER_INVERTED = 0.18
"""A gain in `Clarity`. Negatives gain 0.25 or more when inverted, and split-detector crops at most 0.11."""


@dataclass(frozen=True, eq=False)
class Screened:
    """An image as the network is to see it."""

    pixels: Array
    imaged: Mask
    fault: str = ""
    """Why its figures cannot be used as they stand; empty if nothing was found, or all was repaired."""
    is_countable: bool = True
    is_repaired: bool = False
    """Whether its pixels are no longer those that were given, and are as `_as_floats` makes them."""


def screen(pixels: Array, imaged: Mask, clarity: Clarity) -> Screened:
    """Leaves out a scale bar, repairs hot pixels and stripes, and names a negative or too few grey levels."""
    image = Screened(pixels, imaged)
    if not imaged.any():
        return image
    if (bars := find_scale_bars(pixels, imaged)) is not None:
        share = np.count_nonzero(bars) / np.count_nonzero(imaged)
        fault = (
            f"a scale bar covers {share:.0%} of the image, and hides the cones there" if share > _MOST_COVERED else ""
        )
        image = Screened(pixels, imaged & ~bars, fault)
    middle = _middle(image.imaged)
    if np.count_nonzero(shown := image.imaged[middle]) < _FEWEST_PIXELS:
        return image
    step = max(2, math.isqrt(pixels.size // _LEVELS_SAMPLED))
    levels = np.sort(pixels[::step, ::step][image.imaged[::step, ::step]]).astype(np.float64)
    if len(levels) < 2 or not (span := float(levels[-1 - len(levels) // 20] - levels[len(levels) // 20])):
        return image
    as_floats = partial(_as_floats, black=levels[0], span=span)
    sample = as_floats(pixels[middle], shown)
    image = replace(image, fault=image.fault or _too_few_greys(sample, shown, np.diff(levels) / span))
    if has_hot_pixels(sample, shown):
        image = replace(image, pixels=without_hot_pixels(as_floats(pixels, image.imaged)), is_repaired=True)
    image = _without_stripes(image, middle, as_floats, clarity)
    sample = image.pixels[middle] if image.is_repaired else sample
    if (
        _skew(sample, shown) < _NEGATIVE_SKEW
        and clarity(-sample, shown, 2) > clarity(sample, shown, 2) + _CLEARER_INVERTED
    ):
        fault = "the image looks like a negative, with dark cones on a bright ground; if it is, invert it"
        return replace(image, fault=fault, is_countable=False)
    return image


def _middle(imaged: Mask) -> tuple[slice, slice]:
    """The rows and columns of the sample. In a padded image it lies round the place that is furthest from padding."""
    centre = np.array(imaged.shape) // 2
    if not imaged.all():
        step = max(imaged.shape) // _SAMPLE_SIDE + 4
        depth = cv2.distanceTransform(np.pad(imaged[::step, ::step], 1).view(np.uint8), cv2.DIST_L1, 3)[1:-1, 1:-1]
        centre = step * np.array(np.unravel_index(depth.argmax(), depth.shape))
    top, left = np.minimum(centre - _SAMPLE_SIDE // 2, np.array(imaged.shape) - _SAMPLE_SIDE).clip(0).tolist()
    return slice(top, top + _SAMPLE_SIDE), slice(left, left + _SAMPLE_SIDE)


def _as_floats(pixels: Array, imaged: Mask, black: float, span: float) -> Array:
    """As float32 in units of `span`, with a middling grey in place of padding."""
    values: Array = np.subtract(pixels, black, dtype=np.float32 if pixels.itemsize <= 2 else np.float64)
    values /= span
    return np.ascontiguousarray(values if imaged.all() else np.where(imaged, values, 0.5), np.float32)


def _too_few_greys(sample: Array, shown: Mask, steps: Array) -> str:
    """`steps` are the differences between the image's sorted grey levels."""
    if len(steps := steps[steps > 0]) >= _FEW_LEVELS:
        return ""
    if np.median(np.abs(sample - cv2.blur(sample, _WINDOW))[shown]) >= _LEAST_CONTRAST * np.median(steps):
        return ""
    return "the image has too few grey levels to show its dimmer cones, which are missed; export it with more"


def _skew(sample: Array, shown: Mask) -> float:
    """Of the detail, with each part of the sample weighing the same however bright it is."""
    detail = cv2.blur(sample, (2, 2)) - cv2.blur(sample, _WINDOW)
    power = np.abs(cv2.blur(detail * detail, _WINDOW))
    usable = shown[::2, ::2]
    scaled = detail[::2, ::2][usable] / np.sqrt(power[::2, ::2][usable] + 1e-6 * power.max() + 1e-30)
    return float(np.vdot(scaled * scaled, scaled) / len(scaled) / (np.vdot(scaled, scaled) / len(scaled) + 1e-9) ** 1.5)


def _without_stripes(
    image: Screened, middle: tuple[slice, slice], as_floats: Callable[[Array, Mask], Array], clarity: Clarity
) -> Screened:
    """A perfectly regular mosaic has stripes of its own, so a repair is kept only if cones are then clearer."""
    for axes, lines in zip(((0, 1), (1, 0)), middle, strict=True):
        pixels, imaged = image.pixels.transpose(axes), image.imaged.transpose(axes)
        across = lines, slice(None, None, max(1, imaged.shape[1] // _SAMPLE_SIDE))
        convert = (lambda values, _: np.ascontiguousarray(values)) if image.is_repaired else as_floats
        if (share := stripe_share(convert(pixels[across], imaged[across]), imaged[across])) < _STRIPED:
            continue
        values = convert(pixels, imaged)
        options = [image.pixels, *(levelled(values, imaged, by_gain).transpose(axes) for by_gain in (False, True))]
        # Stripes can pass for fewer and larger cones, which cover as much but are less sure.
        clarities = [clarity(each[middle], image.imaged[middle], 8) for each in options]
        if (best := int(np.argmax(clarities))) and clarities[best] > clarities[0] * _CLEARER_LEVELLED:
            is_bad = share > _BADLY_STRIPED or _clipped_share(pixels[across][imaged[across]]) > _MOST_CLIPPED
            fault = "the image has strong scan-line stripes, which hide some cones" if is_bad else ""
            image = Screened(np.ascontiguousarray(options[best]), image.imaged, image.fault or fault, is_repaired=True)
    return image


def _clipped_share(values: Array) -> float:
    return np.count_nonzero((values == values.min()) | (values == values.max())) / len(values)
