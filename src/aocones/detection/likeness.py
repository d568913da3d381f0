"""A guard against faint marks that look nothing like the clear cones beside them.

Where a mosaic has lost a cone, the network can still put a faint mark in its place. A real cone that is dim has some of
the light and shade of its neighbours, and an empty place has next to none.
"""

import numpy as np

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.types import Array, Mask
from aocones.detection.card import Limits
from aocones.detection.gaps import BRIGHT_SPOTS
from aocones.detection.peaks import Peaks
from aocones.detection.traits.patches import ring
from aocones.mosaic.faint import BESIDE
from aocones.mosaic.rasters import sample_around

_CLEAR_SCORE = 0.7
_LEAST_OF_BRIGHT, _LEAST_OF_SHADED = 0.15, 0.45
"""The share of its neighbours' pattern that a cone shows. Cones differ more in brightness than in split shading."""
_NEIGHBOURS, _REACH = 8, 3
"""A mark is judged only if so many clear cones lie within so many cone sizes. Fewer would be the brightest few."""
_RINGS = np.array([[0.12], [0.25], [0.38]]) * ring(12)
"""Where a cone is sampled, as shares of its size."""


def unlike_cones(marks: Peaks, contrast: Array, limits: Limits) -> Mask:
    """Which of the marks are faint, and show too little of the pattern of the clear cones near them."""
    is_unlike = marks.scores < limits.unlike_score
    if not is_unlike.any():
        return is_unlike
    clear = marks[marks.scores > _CLEAR_SCORE]
    distances, nearest = nearest_to(quick_tree(clear.xy), marks.xy[is_unlike], _NEIGHBOURS)
    # Strays stay, since they are what tells the status that a lesion is full of debris.
    is_judged = (distances[:, [0, -1]] < marks.sizes[is_unlike, None] * (BESIDE, _REACH)).all(axis=1)
    is_unlike[is_unlike] = is_judged
    if not is_unlike.any():
        return is_unlike

    faint, beside = marks[is_unlike], clear[nearest[is_judged].ravel()]
    usual = _samples(contrast, beside).reshape(len(faint), _NEIGHBOURS, -1).mean(axis=1)
    is_bright = usual[:, : _RINGS.shape[1]].mean(axis=1) > BRIGHT_SPOTS
    usual -= usual.mean(axis=1, keepdims=True)
    likeness = np.vecdot(_samples(contrast, faint), usual) / (np.vecdot(usual, usual) + 1e-9)
    is_unlike[is_unlike] = likeness < np.where(is_bright, _LEAST_OF_BRIGHT, _LEAST_OF_SHADED)
    return is_unlike


def _samples(contrast: Array, peaks: Peaks) -> Array:
    return sample_around(contrast, peaks.xy, peaks.sizes[:, None] * _RINGS.ravel())
