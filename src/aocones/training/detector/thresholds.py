"""A fine-tuned model's threshold, where no marked images were left out to set it."""

from collections.abc import Sequence

import numpy as np

from aocones.core.points import UNMARKED_BORDER, inside, values_at
from aocones.core.types import Array
from aocones.detection.detect import find_candidates
from aocones.detection.model import Model
from aocones.detection.peaks import FAINTEST
from aocones.training.calibrate import THRESHOLDS
from aocones.training.data import Item
from aocones.training.degrading import varied_copies

_FEWEST_TO_MATCH = 5
_WORTH_OF_LABELS = 2
"""In marked images. Labels pass on their teacher's bias, while one marked image alone is too unlike the others."""
_COPIES, _COPIED_PX = 15, 4_000_000
"""In all: about how many copies of the marked images are read, and their most pixels beyond one copy of each."""


def threshold_for_counts(model: Model, labelled: Sequence[Item], marked: Sequence[Item]) -> float:
    """That at which `model` counts as many cones as it was taught, by its teacher and by the user's marks.

    The `marked` images are read as altered copies, since the network knows them nearly by heart.
    """
    thresholds, weights = [_median_threshold(model, labelled)], [_WORTH_OF_LABELS]
    if marked := [item for item in marked if len(item.marks or ()) >= _FEWEST_TO_MATCH]:
        copies = min(_COPIES // len(marked), _COPIED_PX // sum(item.image.pixels.size for item in marked))
        thresholds.append(_median_threshold(model, varied_copies(marked, max(copies, 1), 0)))
        weights.append(len(marked))
    return round(float(np.average(thresholds, weights=weights)), 2)


def score_for_count(scores: Array, count: int | np.integer) -> list[float]:
    """A score that leaves `count` of these above it. There is none if that is too few to tell by."""
    if count < _FEWEST_TO_MATCH:
        return []
    falling = np.pad(np.sort(scores)[::-1], (0, count + 1), constant_values=FAINTEST)
    return [float(falling[count - 1 : count + 1].mean())]


def _median_threshold(model: Model, items: Sequence[Item]) -> float:
    scores = [score for item in items for score in _score_for_marks(model, item)]
    return float(np.clip(np.median(scores or [model.card.threshold]), THRESHOLDS[0], THRESHOLDS[-1]))


def _score_for_marks(model: Model, item: Item) -> list[float]:
    """On the retina that is both gradable and fully marked."""
    assert item.marks is not None
    (peaks, areas), known = find_candidates(model, item.image), item.imaged if item.gradable is None else item.gradable
    found, marked = (
        inside(xy, item.image.shape, UNMARKED_BORDER) & values_at(known, xy) & areas.gradable_at(xy)
        for xy in (peaks.xy, item.marks.xy)
    )
    return score_for_count(peaks.scores[found], np.count_nonzero(marked))
