"""One grey plane and its mask, from the samples that a file holds."""

import numpy as np

from aocones.core.errors import InputError
from aocones.core.image import Image
from aocones.core.types import Array

_SEVERAL_CHANNELS = "the image has several channels; choose one with `channel`, or a channel column"


def from_samples(
    samples: Array, um_per_px: float | None, channel: int | None = None, spare: tuple[int, ...] = ()
) -> Image:
    """Grey pixels from grey, grey with alpha, RGB or RGBA. The samples numbered in `spare` are never alpha."""
    mask = ~np.ma.getmaskarray(samples) if np.ma.isMaskedArray(samples) else None
    samples = np.asarray(samples)
    if channel and samples.ndim == 3 and channel > samples.shape[2]:
        raise InputError(f"there is no channel {channel}; the image has {samples.shape[2]}")
    if channel and channel - 1 in spare:
        return Image(np.ascontiguousarray(samples[..., channel - 1]), None, um_per_px)
    if spare:
        if not channel and min(spare) == 1 and any(_is_another_picture(samples, at) for at in spare):
            raise InputError(_SEVERAL_CHANNELS)
        samples = np.delete(samples, spare, axis=2)
    if channel and samples.ndim == 3:
        is_alpha = samples.shape[2] in (2, 4) and channel < samples.shape[2] and _looks_like_alpha(samples[..., -1])
        samples = samples[..., [channel - 1, -1] if is_alpha else [channel - 1]]
    if samples.ndim != 3 or not 1 <= samples.shape[2] <= 4 or not samples.size:
        return Image(samples, mask, um_per_px)
    mask = None if mask is None else np.asarray(mask.all(axis=2))
    if samples.shape[2] in (2, 4):
        alpha = samples[..., -1]
        opaque = alpha > alpha.max() / 2
        if not _looks_like_alpha(alpha):
            raise InputError(_SEVERAL_CHANNELS)
        samples, mask = samples[..., :-1], opaque if mask is None else mask & opaque
    grey = np.ascontiguousarray(samples[..., 0])
    shown = slice(None) if mask is None else mask
    for channel in range(1, samples.shape[2]):
        if not np.array_equal(samples[..., channel][shown], grey[shown], equal_nan=True):
            raise InputError("the image is in colour; choose red, green or blue with `channel`, or a channel column")
    return Image(grey, mask, um_per_px)


def _is_another_picture(samples: Array, at: int) -> bool:
    """Whether a sample is a second picture, as when two modalities are saved in one grey image."""
    return not _looks_like_alpha(samples[..., at]) and not np.array_equal(samples[..., at], samples[..., 0])


def _looks_like_alpha(plane: Array) -> bool:
    """Real alpha is nearly all opaque or clear; otherwise this is a second image."""
    return bool(np.count_nonzero((plane != 0) & (plane != plane.max())) <= 0.25 * plane.size)
