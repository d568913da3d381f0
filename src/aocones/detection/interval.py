"""How far a grader's count may lie from ours."""

import math

import numpy as np

from aocones.core.types import Array
from aocones.detection.card import Interval
from aocones.detection.peaks import FAINTEST

_CLEAR_SCORE = 0.7


def spread(scores: Array, threshold: float, typical_count: float) -> float:
    """The SD of the count if each peak were a coin toss, fair at the threshold and sure far from it."""
    chance = np.interp(scores, (FAINTEST, threshold, _CLEAR_SCORE), (0.05, 0.5, 1))
    independent = math.sqrt(1 + np.sum(chance * (1 - chance)))
    # Errors in one image share their causes, so they do not average out beyond the calibrated size.
    return independent * math.sqrt(max(1, np.count_nonzero(scores > threshold) / typical_count))


def shortfall(scores: Array, threshold: float, clear_score: float) -> float:
    """How far the cones' mean score is under `clear_score`. In a poor image even a sure mark is wrong more often."""
    cones = scores[scores > threshold]
    return max(0.0, clear_score - float(cones.mean())) if len(cones) else 0


def count_interval(scores: Array, threshold: float, interval: Interval) -> tuple[int, int]:
    """95% limits, from the scores of all peaks, those under the threshold too."""
    count = int(np.count_nonzero(scores > threshold))
    factor = interval.factor * (1 + interval.widening * shortfall(scores, threshold, interval.clear_score))
    margin = round(factor * spread(scores, threshold, interval.typical_count))
    return max(count - margin, 0), count + margin
