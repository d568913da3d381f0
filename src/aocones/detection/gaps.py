"""A guard against cones that the network infers from a gap in a regular mosaic, where the image shows none."""

import numpy as np

from aocones.core.neighbours import quick_tree
from aocones.core.points import values_at
from aocones.core.types import Array, Mask
from aocones.detection.peaks import REACH, Peaks
from aocones.mosaic.rasters import sample_around

_SURE_SCORE = 0.88
"""Peaks that score above this show how bright the cones nearby are."""
BRIGHT_SPOTS = 0.7
"""In local SDs. Confocal and flood cones are well above their surroundings; the middles of split cones are not."""
_RINGS = np.array([[0.1], [0.3]]) * np.exp(0.25j * np.pi * np.arange(8))
"""Where a cone's middle and its flank are sampled, as shares of its size."""


def in_gaps(peaks: Peaks, contrast: Array, gap_score: float) -> Mask:
    """Which peaks under `gap_score` lie among bright cones, yet in the dark and on no spot of their own."""
    gaps = peaks.scores < gap_score
    middle, flank = _ring_means(contrast, peaks[gaps])
    gaps[gaps] = middle < np.minimum(flank, 0)
    if not gaps.any():
        return gaps

    sure = peaks[peaks.scores > _SURE_SCORE]
    neighbours = np.reshape(quick_tree(sure.xy).query(peaks[gaps].xy, k=8, distance_upper_bound=REACH)[1], (-1, 8))
    # An absent neighbour has the index after the last; one more is added so that a lone bright one proves nothing.
    brightness = np.pad(values_at(contrast, sure.xy), (0, 1))[neighbours].sum(axis=1)
    gaps[gaps] = brightness > BRIGHT_SPOTS * ((neighbours < len(sure)).sum(axis=1) + 1)
    return gaps


def _ring_means(contrast: Array, peaks: Peaks) -> Array:
    rings = (peaks.sizes[:, None, None] * _RINGS).reshape(-1, _RINGS.size)
    return np.asarray(sample_around(contrast, peaks.xy, rings).reshape(-1, *_RINGS.shape).mean(axis=2).T)
