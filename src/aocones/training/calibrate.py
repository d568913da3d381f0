"""Setting a model's threshold and count interval on subjects that it was not trained on."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aocones.core.points import Points, inside, values_at
from aocones.core.types import Array, Mask
from aocones.detection.card import Card, Interval
from aocones.detection.detect import detect, find_candidates
from aocones.detection.interval import spread
from aocones.detection.model import Model
from aocones.detection.peaks import Peaks
from aocones.evaluation.agreement import agreement
from aocones.evaluation.matching import BORDER, Match, match
from aocones.training.data import Item

_LEFT_OUT_SHARE = 0.25
_THRESHOLDS = np.arange(20, 51) / 100
"""The thresholds that are tried. An unreadable mosaic gives a flat heat near 0.2, which must never pass for cones."""
_FEWEST_FOR_INTERVAL = 19
"""With fewer images, none of their errors is a 95% bound for the next."""


def choose_left_out(items: Sequence[Item]) -> set[str]:
    """Subjects to leave out: of each modality, as many as a quarter of its images allows, and at least one of two.

    Nobody is left out if a marked image has no subject, since it could be anyone's.
    """
    marked = [item for item in items if item.marks is not None]
    if not all(item.subject for item in marked):
        return set()
    left_out: set[str] = set()
    for directional in (True, False, None):
        images = Counter(item.subject for item in marked if item.directional is directional)
        taken = 0
        for subject in sorted(images, key=lambda subject: (images[subject], subject))[:-1]:
            if taken and taken + images[subject] > _LEFT_OUT_SHARE * images.total():
                break
            taken += images[subject]
            left_out.add(subject)
    return left_out if any(item.marks and item.subject not in left_out for item in marked) else set()


def split_marked(items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """The marked images to learn from, and those of the subjects left out."""
    left_out, marked = choose_left_out(items), [item for item in items if item.marks is not None]
    return [item for item in marked if item.subject not in left_out], [
        item for item in marked if item.subject in left_out
    ]


def match_item(item: Item, model: Model) -> Match:
    """Detect the cones of a marked image, and pair them with its marks where those are complete."""
    assert item.marks is not None
    found = detect(item.image, model=model)
    density = (
        None if found.density_map is None else found.density_map * (True if item.gradable is None else item.gradable)
    )
    return match(item.marks, found.points.xy[_marked_area(item, found.points.xy)], density_map=density)


def _marked_area(item: Item, xy: Array) -> Mask:
    return np.ones(len(xy), bool) if item.gradable is None else values_at(item.gradable, xy)


@dataclass(frozen=True)
class _Reading:
    marks: Points
    peaks: Peaks

    def match_at(self, threshold: float) -> Match:
        return match(self.marks, self.peaks.xy[self.peaks.scores > threshold])


def calibrate(model: Model, items: Sequence[Item]) -> Card:
    """The model's card with the threshold, interval and scores that `items` give."""
    candidates = ((item, find_candidates(model, item.image)[0]) for item in items)
    readings = [
        _Reading(item.marks, peaks[_marked_area(item, peaks.xy)])
        for item, peaks in candidates
        if item.marks is not None
    ]
    if not readings:
        return model.card

    def cost(threshold: float) -> float:
        """Dice is nearly flat around its best, so the count's bias decides among near equals."""
        matches = [reading.match_at(threshold) for reading in readings]
        surplus = np.mean([(each.detected_count - each.manual_count) / max(each.manual_count, 1) for each in matches])
        return float(1 - np.mean([each.dice for each in matches]) + 0.5 * abs(surplus))

    threshold = float(min(_THRESHOLDS, key=cost))
    matches = [reading.match_at(threshold) for reading in readings]
    return model.card.model_copy(
        update={
            "threshold": threshold,
            "interval": _fit_interval(readings, matches, threshold),
            "left_out_subjects": sorted({item.entry.subject for item in items}),
            "scores": agreement(matches).headline,
        }
    )


def _fit_interval(readings: Sequence[_Reading], matches: Sequence[Match], threshold: float) -> Interval | None:
    """Split-conformal: the multiple of `spread` that covers 95% of the left-out errors."""
    if len(readings) < _FEWEST_FOR_INTERVAL:
        return None
    typical_count = max(1.0, float(np.median([each.manual_count for each in matches])))
    ratios = []
    for reading, found in zip(readings, matches, strict=True):
        scores = reading.peaks.scores[inside(reading.peaks.xy, reading.marks.shape, BORDER)]
        ratios.append(abs(found.detected_count - found.manual_count) / spread(scores, threshold, typical_count))
    factor = sorted(ratios)[math.ceil(0.95 * (len(ratios) + 1)) - 1]
    return Interval(factor=round(max(factor, 0.5), 3), typical_count=typical_count)
