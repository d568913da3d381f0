"""Marks that their neighbours put in doubt."""

from dataclasses import replace

import numpy as np

from aocones.detection.card import Card
from aocones.detection.likeness import unlike_cones
from aocones.detection.peaks import Peaks
from aocones.detection.rods import find_rods
from aocones.detection.scan import Planes

_DOUBTED_SCORE = 0.12
"""Under any threshold that training can choose."""


def with_doubts(peaks: Peaks, planes: Planes, card: Card) -> Peaks:
    """The peaks, with the score of each rod and each empty place lowered.

    Such a peak is no cone. It stays a candidate, so it widens the count's interval.
    """
    scores = peaks.scores.copy()
    # The near channel would give an empty place as much contrast as a cone.
    for find, contrast in ((find_rods, planes.contrast), (unlike_cones, planes.wide_contrast)):
        marked = np.flatnonzero(scores > card.threshold)
        scores[marked[find(peaks[marked], contrast, card.limits)]] = _DOUBTED_SCORE
    return replace(peaks, scores=scores)
