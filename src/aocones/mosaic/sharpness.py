"""How much fine detail an image of cones holds. Blur takes that first, while the cones can still be marked.

Lengths are in cone spacings, so nothing here depends on the magnification. No mark is used.
"""

import numpy as np
from scipy import fft, ndimage

from aocones.core.points import values_at
from aocones.core.types import Array, Mask

_GRAIN = 0.17
"""The SD of the smoothing that keeps noise from passing for detail. Best of 0.12 to 0.17 on noisy simulated foveas."""
_CONE, _PATCH = 0.3, 1.0
"""SDs for the mean power, then its mean logarithm, which no bright cone can sway. Set on simulated blurred patches."""
_RING, _BEYOND_RING = (0.6, 1.1), (1.7, 2.3)
"""In cycles per row of cones: the mosaic's own frequencies, and twice those. Set on blurred Cunefare training crops."""
_TINY = 1e-30


def detail_shortfall(pixels: Array, imaged: Mask, places: Array, spacing: float) -> Array:
    """Per x, y, how many times less fine detail there is than in most of the image.

    Shadow lowers detail with brightness, and glare adds brightness without detail. Only blur lowers detail both
    outright and for its brightness, so the lesser of those two shortfalls is given.
    """

    def local_mean(values: Array, sigma: float) -> Array:
        total, weight = (ndimage.gaussian_filter(imaged * each, sigma * spacing) for each in (values, 1.0))
        return np.asarray(total / (weight + _TINY))

    def log_power(values: Array) -> Array:
        return local_mean(np.log(local_mean(values**2, _CONE) + _TINY), _PATCH)

    light = _in_unit_range(pixels, imaged)
    # A band of the spectrum would spread the detail of sharp cones into a small blurred patch. This filter is compact.
    detail = log_power(ndimage.laplace(ndimage.laplace(local_mean(light, _GRAIN))))
    outright, for_brightness = (
        np.median(plane[imaged]) - values_at(plane, places) for plane in (detail, detail - log_power(light))
    )
    return np.asarray(np.exp(np.minimum(outright, for_brightness)))


def smoothness(pixels: Array, imaged: Mask, spacing: float) -> float:
    """How many times more power the mosaic's own frequencies have than twice those, about the image's middle.

    It is 0 if the pixels are too coarse to hold the higher ones.
    """
    light = _in_unit_range(pixels, imaged)
    taper = np.outer(*(np.hanning(length) for length in light.shape))
    power = np.abs(fft.rfft2(imaged * taper * (light - light[imaged].mean()))) ** 2
    frequency = np.hypot(fft.fftfreq(light.shape[0])[:, None], fft.rfftfreq(light.shape[1])) * spacing * 3**0.5 / 2
    ring, beyond = (power[(low < frequency) & (frequency < high)] for low, high in (_RING, _BEYOND_RING))
    return float(ring.mean() / (beyond.mean() + _TINY)) if len(beyond) else 0


def _in_unit_range(pixels: Array, imaged: Mask) -> Array:
    """Padding becomes 0."""
    light = np.where(imaged, pixels.astype(np.float64) - pixels[imaged].min(), 0)
    return np.asarray(light / (light.max() or 1))
