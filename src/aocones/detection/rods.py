"""A guard against rods, which the network can mark where they show between the cones of a confocal image.

Cones keep a regular spacing, and a rod lies in the corner between three of them. So a doubtful mark is taken for a rod
if three better ones are well within that spacing. The spacing is measured in the pixels, since in a poor image the sure
marks alone lie too far apart.
"""

import numpy as np

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.points import values_at
from aocones.core.types import Array, Mask
from aocones.detection.card import Limits
from aocones.detection.gaps import BRIGHT_SPOTS
from aocones.detection.peaks import Peaks
from aocones.detection.regions import Neighbourhoods
from aocones.detection.traits.patches import ring
from aocones.mosaic.rasters import sample_around

_SURE_SCORE = 0.9
"""A mark that scores above this is a cone, however near its neighbours are."""
_CLEAR_SCORE = 0.75
"""Marks that score above this show the brightness and the spacing of the cones."""
_CLEAR_SHARES = 0.3, 0.9
"""Of the marks in a neighbourhood. With fewer clear ones, there is no mosaic to judge by; with more, no rods."""
_LEAST_SHARE = 0.06
"""Of the marks in a neighbourhood. Any mosaic has a few close cones, and those stay."""
_SPACINGS = np.linspace(0.85, 1.05, 9)
"""Those that are tried, in cone sizes. A wider one would be the ring of a mosaic that has lost cones."""
_AROUND = ring(8)
_NEIGHBOURS, _CORNER = 6, 3
_ROUNDS = 3
"""Each round leaves out the neighbours that the last one took for rods."""


def find_rods(marks: Peaks, contrast: Array, limits: Limits) -> Mask:
    """Which of the marks are rods."""
    is_rod, shape = np.zeros(len(marks), bool), contrast.shape[:2]
    if not limits.rod_crowding or len(marks) <= _NEIGHBOURS:
        return is_rod
    is_clear, brightness = marks.scores > _CLEAR_SCORE, values_at(contrast, marks.xy)
    near = Neighbourhoods(marks.xy, shape)
    clear_share, (least, most) = near.means(is_clear), _CLEAR_SHARES
    may_hold_rods = (clear_share > least) & (clear_share < most)
    may_hold_rods &= near.means(brightness * is_clear) > BRIGHT_SPOTS * clear_share
    suspects = np.flatnonzero(near.at_marks(may_hold_rods) & (marks.scores < _SURE_SCORE))
    if not len(suspects):
        return is_rod

    distances, neighbours = nearest_to(quick_tree(marks.xy), marks.xy[suspects], range(2, _NEIGHBOURS + 2))
    is_better = marks.scores[neighbours] > marks.scores[suspects, None]

    def rods_at(spacings: Array) -> Mask:
        is_rod, too_near = np.zeros(len(marks), bool), limits.rod_crowding * near.at_marks(spacings)[suspects]
        for _ in range(_ROUNDS):
            to_cones = np.sort(np.where(is_better & ~is_rod[neighbours], distances, np.inf), axis=1)
            is_rod[suspects] = to_cones[:, :_CORNER].mean(axis=1) < too_near
        return is_rod & near.at_marks(near.means(is_rod) > _LEAST_SHARE)

    # The spacing is dear to measure, so that is done only near marks that are rods by the widest.
    sizes = near.means(marks.sizes)
    if not (is_rod := rods_at(_SPACINGS[-1] * sizes)).any():
        return is_rod
    cones = is_clear & (brightness > 0) & near.at_marks(near.means(is_rod) > 0)
    return is_rod & rods_at(sizes * _brightest_ring(contrast, marks.xy[cones], near.at_marks(sizes)[cones]))


def _brightest_ring(contrast: Array, xy: Array, sizes: Array) -> Array:
    """Per region, which of `_SPACINGS` has the most light round the cones near it. Bright cones weigh the most."""
    near, weights = Neighbourhoods(xy, contrast.shape[:2]), values_at(contrast, xy)
    rings = (sample_around(contrast, xy, spacing * sizes[:, None] * _AROUND).mean(axis=1) for spacing in _SPACINGS)
    return np.asarray(_SPACINGS[np.argmax([near.sums(weights * light) for light in rings], axis=0)])
