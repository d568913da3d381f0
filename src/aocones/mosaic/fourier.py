"""Row spacing from the ring that a mosaic leaves in an image's power spectrum. It uses no detection."""

from functools import lru_cache
from itertools import product

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from aocones.core.types import Array, Mask

_BLOCK = 320
"""The side, in pixels, of the blocks whose spectra are averaged."""
_MOST_BLOCKS_A_SIDE = 3
"""The most blocks that are taken across the image, and down it."""
_SMALLEST = 40
"""An image with a shorter side than this, in pixels, gets no spacing."""
_FINEST_PX = 2.8
"""The finest row spacing that is sought. The band of frequencies runs a little past it."""
_FEWEST_ROWS = 5
"""The coarsest spacing that is sought fits this many rows in a block. The band runs past that too."""
_BINS_PER_OCTAVE = 24
_LEAST_RISE = 0.3
"""How far a ring must rise over the octaves around it, in natural logarithms of power."""


def row_spacing_px(pixels: Array, usable: Mask | None = None) -> float | None:
    """The distance between rows of cones, from the `usable` pixels. None where no ring stands out."""
    side = min(*pixels.shape, _BLOCK)
    if side < _SMALLEST or (power := _mean_power(pixels, usable, side)) is None:
        return None
    lowest, band, bins, squares = _bins(side)
    # Power per octave: shading, which falls about as 1/f², is then level, and the ring stands on it.
    totals, members = np.bincount(bins, power[band] * squares), np.bincount(bins).astype(float)
    profile = np.log(gaussian_filter1d(totals, 2) / gaussian_filter1d(members, 2) + 1e-30)
    # scipy.signal takes longer to import than a crop takes to count.
    peaks = 1 + np.flatnonzero((profile[1:-1] > profile[:-2]) & (profile[1:-1] >= profile[2:]))
    rise = profile - gaussian_filter1d(profile, _BINS_PER_OCTAVE / 3, mode="nearest")
    if not len(peaks := peaks[rise[peaks] > _LEAST_RISE]):
        return None
    peak = peaks[np.argmax(profile[peaks] + 2 * rise[peaks])]
    before, top, after = profile[peak - 1 : peak + 2]
    vertex = peak + 0.5 * (after - before) / max(2 * top - before - after, 1e-9)
    return float(1 / (lowest * 2 ** (vertex / _BINS_PER_OCTAVE)))


@lru_cache(maxsize=8)
def _bins(side: int) -> tuple[float, Mask, Array, Array]:
    """The lowest frequency, which terms of the spectrum are used, and each one's bin and squared frequency."""
    frequency = np.hypot(fft.fftfreq(_padded(side))[:, None], fft.rfftfreq(_padded(side)))
    lowest = _FEWEST_ROWS / side / 1.5
    band = (frequency >= lowest) & (frequency < 1.3 / _FINEST_PX)
    return (
        lowest,
        band,
        np.rint(_BINS_PER_OCTAVE * np.log2(frequency[band] / lowest)).astype(np.intp),
        frequency[band] ** 2,
    )


def _padded(side: int) -> int:
    return int(fft.next_fast_len(3 * side // 2, real=True))


def _mean_power(pixels: Array, usable: Mask | None, side: int) -> Array | None:
    """The mean power spectrum of a few blocks spread across the image, so that the cost does not grow with it."""
    taper = np.hanning(side + 2)[1:-1].astype(np.float32) ** 0.5
    starts = (
        np.linspace(0, length - side, min(-(-length // side), _MOST_BLOCKS_A_SIDE)).astype(int)
        for length in pixels.shape
    )
    spectra = []
    for top, left in product(*starts):
        window = slice(top, top + side), slice(left, left + side)
        shown = np.isfinite(pixels[window]) if usable is None else usable[window]
        values = pixels[window][shown].astype(np.float64)
        if shown.mean() > 0.3 and values.std():
            block = np.zeros((side, side), np.float32)
            block[shown] = (values - values.mean()) / values.std()
            spectra.append(np.abs(fft.rfft2(block * taper * taper[:, None], (_padded(side),) * 2)) ** 2)
    return np.asarray(np.mean(spectra, axis=0)) if spectra else None
