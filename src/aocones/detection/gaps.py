"""A guard against cones that the network infers from a gap in a regular mosaic, where the image shows none."""

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from aocones.core.points import values_at
from aocones.core.types import Array, Mask
from aocones.detection.peaks import REACH, Peaks

_SURE_SCORE, _DOUBTFUL_SCORE = 0.88, 0.5
"""Doubting higher scores too keeps more gaps empty, but drops dim cones that graders mark."""
_BRIGHT_SPOTS = 0.7
"""In local SDs. Confocal and flood cones are well above their surroundings; the middles of split cones are not."""
_ANGLES = np.arange(8) * np.pi / 4
_RADII = np.array([0.1, 0.3])
"""Of the rings that sample a cone's middle and its flank, as shares of its size."""


def in_gaps(peaks: Peaks, contrast: Array) -> Mask:
    """Which peaks lie among bright cones, yet in the dark and on no spot of their own."""
    gaps = peaks.scores < _DOUBTFUL_SCORE
    sure, doubted = peaks[peaks.scores > _SURE_SCORE], peaks[gaps]
    offsets = doubted.sizes[:, None] * _RADII[:, None, None]
    rows, columns = doubted.xy[:, 1:] + offsets * np.sin(_ANGLES), doubted.xy[:, :1] + offsets * np.cos(_ANGLES)
    middle, flank = map_coordinates(contrast, [rows, columns], order=1, mode="nearest").mean(axis=2)

    tree = KDTree(sure.xy, balanced_tree=False, compact_nodes=False)
    neighbours = np.reshape(tree.query(doubted.xy, k=8, distance_upper_bound=REACH)[1], (-1, 8))
    # An absent neighbour has the index after the last; one more is added so that a lone bright one proves nothing.
    brightness = np.append(values_at(contrast, sure.xy), 0)[neighbours].sum(axis=1)
    among_spots = brightness > _BRIGHT_SPOTS * ((neighbours < len(sure)).sum(axis=1) + 1)
    gaps[gaps] = among_spots & (middle < np.minimum(flank, 0))
    return gaps
