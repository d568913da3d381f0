"""The network's input. Training and inference both get it here."""

from fractions import Fraction

import cv2
import numpy as np

from aocones.core.threads import PIXELS_A_THREAD, in_threads
from aocones.core.types import Array, Mask
from aocones.detection.tiles import round_up

_WINDOWS = 17, 65
REACH = max(_WINDOWS) - 1
"""How far away a pixel can change the result: half a window for the mean, and half for the SD."""
CHANNELS = 2


def prepare(
    pixels: Array,
    imaged: Mask,
    zoom: Fraction = Fraction(1),
    stride: int = 1,
    levels: tuple[float, float] | None = None,
) -> tuple[Array, Mask]:
    """Two channels of local contrast at `zoom`, and where they are imaged. They are zero elsewhere.

    They overhang the image up to a multiple of `stride`. `levels` is the `level_range` of the image that these
    pixels are part of.

    The near channel shows faint cones beside bright ones. The wide one keeps what the near one loses: that
    a patch is darker or flatter than its surroundings, which is how shadow and loss show.
    """
    values = _in_unit_range(pixels, imaged, *(levels or level_range(pixels, imaged)))
    if zoom != 1:
        values, imaged = resize(values, imaged, zoom)
        values[~imaged] = 0
    weights = None if imaged.all() else imaged.astype(np.float32)
    padded = np.zeros((CHANNELS, *(round_up(side, stride) for side in values.shape)), np.float32)
    channels = padded[:, : values.shape[0], : values.shape[1]]
    threads = CHANNELS if values.size > PIXELS_A_THREAD else 1
    variances = in_threads(lambda at: _contrast(values, weights, _WINDOWS[at], channels[at]), range(CHANNELS), threads)
    # The floors keep rounding error in a flat field, and noise in a gap, from becoming contrast.
    variances[1] += 1e-11
    cv2.scaleAdd(variances[1], 0.01, variances[0], dst=variances[0])
    for channel, variance in zip(channels, variances, strict=True):
        channel /= np.sqrt(variance, out=variance)
    return padded, imaged


def resize(pixels: Array, imaged: Mask, zoom: Fraction) -> tuple[Array, Mask]:
    """The pixels at `zoom`, and where they are imaged. That area keeps its size, so no cone at its edge is lost."""
    if zoom == 1:
        return pixels, imaged

    def resized(plane: Array, interpolation: int) -> Array:
        whole = np.pad(plane, [(0, -length % zoom.denominator) for length in plane.shape], mode="edge")
        height, width = (int(length * zoom) for length in whole.shape)
        return cv2.resize(whole, (width, height), interpolation=interpolation)

    smoothly = cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
    if imaged.all():
        values = resized(pixels.astype(np.float32, copy=False), smoothly)
        return values, np.ones(values.shape, bool)
    values, weights = np.where(imaged, pixels, 0).astype(np.float32, copy=False), imaged.astype(np.float32)
    # The retina runs on a little way into the padding, which would otherwise darken its edge.
    nearby = cv2.blur(values, (5, 5)) / (cv2.blur(weights, (5, 5)) + 1e-6)
    return resized(np.where(imaged, values, nearby), smoothly), resized(weights, cv2.INTER_AREA) > 0.5


def level_range(pixels: Array, imaged: Mask) -> tuple[float, float]:
    """The lowest and the highest grey level of the retina."""
    shown = pixels if imaged.all() else pixels[imaged]
    return (float(shown.min()), float(shown.max())) if shown.size else (0, 1)


def _in_unit_range(pixels: Array, imaged: Mask, low: float, high: float) -> Array:
    """Gain and offset leave no trace, and no square leaves float32's range."""
    values: Array = np.subtract(pixels, low, dtype=np.float32 if pixels.itemsize <= 2 else np.float64)
    if not imaged.all():
        values[~imaged] = 0
    values /= high - low or 1
    return np.ascontiguousarray(values, np.float32)


def _contrast(values: Array, weights: Array | None, window: int, out: Array) -> Array:
    """Write the difference from the local mean to `out`; return the local variance.

    It works in place, since fresh memory takes as long as the sums.
    """

    def box(array: Array, into: Array | None = None) -> Array:
        return cv2.blur(array, (window, window), into, borderType=cv2.BORDER_REFLECT)

    box(values, out)
    if weights is not None:
        out /= (coverage := np.maximum(box(weights), 1e-4))
    np.subtract(values, out, out=out)
    if weights is not None:
        out *= weights
    variance = box(squares := out * out, squares)
    if weights is not None:
        variance /= coverage
    # A running sum can leave a flat area just below zero.
    return np.abs(variance, out=variance)
