"""The network's input. Training and inference both call `prepare`."""

from fractions import Fraction

import cv2
import numpy as np

from aocones.core.types import Array, Mask

NEAR_WINDOW, WIDE_WINDOW = 17, 65
REACH = WIDE_WINDOW - 1
"""How far away a pixel can change the result: half a window for the mean, and half for the SD."""
CHANNELS = 2


def prepare(pixels: Array, mask: Mask | None = None) -> Array:
    """Two channels of local contrast, the same for any gain and offset, and zero outside `mask`.

    The near channel shows faint cones beside bright ones. The wide one keeps what the near one loses: that
    a patch is darker or flatter than its surroundings, which is how shadow and loss show.
    """
    if mask is not None and mask.all():
        mask = None
    values = np.ascontiguousarray(pixels if mask is None else np.where(mask, pixels, 0), dtype=np.float32)
    # Squares of very large or very small values would leave float32's range.
    values = values / max(float(values.max()), -float(values.min()), 1e-30)
    weights = None if mask is None else mask.astype(np.float32)
    channels = np.empty((CHANNELS, *values.shape), np.float32)
    near_variance = _contrast(values, weights, NEAR_WINDOW, out=channels[0])
    wide_variance = _contrast(values, weights, WIDE_WINDOW, out=channels[1])
    # The floors keep rounding error in a flat field, and noise in a gap, from becoming contrast.
    wide_variance += 1e-11
    cv2.scaleAdd(wide_variance, 0.01, near_variance, dst=near_variance)
    channels[0] /= np.sqrt(near_variance, out=near_variance)
    channels[1] /= np.sqrt(wide_variance, out=wide_variance)
    return channels


def resize(pixels: Array, imaged: Mask, zoom: Fraction) -> tuple[Array, Mask]:
    if zoom == 1:
        return pixels, imaged
    values = pixels.astype(np.float32)
    # NaN spreads to every new pixel that an unimaged one has a part in.
    values[~imaged] = np.nan
    values = np.pad(values, [(0, -length % zoom.denominator) for length in values.shape], mode="edge")
    height, width = (int(length * zoom) for length in values.shape)
    resized = cv2.resize(values, (width, height), interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
    return resized, np.isfinite(resized)


def _contrast(values: Array, weights: Array | None, window: int, out: Array) -> Array:
    """Write the difference from the local mean to `out`; return the local variance."""

    def box(array: Array) -> Array:
        return cv2.blur(array, (window, window), borderType=cv2.BORDER_REFLECT)

    if weights is None:
        np.subtract(values, box(values), out=out)
        variance = box(out * out)
    else:
        coverage = np.maximum(box(weights), 1e-4)
        np.multiply(values - box(values) / coverage, weights, out=out)
        variance = box(out * out) / coverage
    # A running sum can leave a flat area just below zero.
    np.abs(variance, out=variance)
    return variance
