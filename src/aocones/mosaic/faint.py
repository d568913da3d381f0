"""Marks so faint that they may be speckle or debris, and not cones."""

import numpy as np

from aocones.core.neighbours import quick_tree
from aocones.core.types import Array, Mask

_NEIGHBOURS = 40
"""About three rings of cones: enough that a few dim cones in a clear mosaic are no stretch."""
_FAINT_SCORE = 0.55
"""Below this mean score, simulated mosaics are miscounted by a median of 25% or more.

Of the 384 Cunefare training crops, 1% have any such stretch.
"""
MOST_FAINT_SHARE = 0.05
"""Of the marks behind a figure. If all of these were false, the figure would be about as far off as its interval."""
BESIDE = 1.5
"""In cone sizes: beyond a cone's own neighbours."""
MOST_STRAY_SHARE = 0.015
"""Of the marks. Simulated lesions with more are mostly over 5% off; 1 of 379 Cunefare training crops has so many."""
FEWEST_STRAYS = 6
"""A sparse field of real cones has a few."""


def faint_marks(xy: Array, scores: Array) -> Mask:
    """Which marks score low, among neighbours that do so on average."""
    faint: Mask = scores < _FAINT_SCORE
    if faint.any():
        faint[faint] = mean_score_near(xy[faint], xy, scores, _NEIGHBOURS) < _FAINT_SCORE
    return faint


def faint_share(xy: Array, scores: Array) -> float:
    """The share of the marks that are faint; 0 if there are none."""
    return float(np.count_nonzero(faint_marks(xy, scores)) / max(len(scores), 1))


def stray_marks(xy: Array, scores: Array, sizes: Array) -> Mask:
    """Which marks score low and have no clearer one beside them, as those on the debris in a lesion do."""
    stray: Mask = scores < _FAINT_SCORE
    if stray.any() and not stray.all():
        stray[stray] = quick_tree(xy[~stray]).query(xy[stray])[0] > BESIDE * sizes[stray]
    return stray


def mean_score_near(places: Array, xy: Array, scores: Array, count: int) -> Array:
    """Per place, the mean score of the `count` marks nearest to it."""
    nearest = np.reshape(quick_tree(xy).query(places, k=min(count, len(xy)))[1], (len(places), -1))
    means: Array = scores[nearest].mean(axis=1)
    return means
