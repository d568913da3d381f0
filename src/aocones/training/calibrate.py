"""Setting a model's threshold and count interval on subjects that it was not trained on."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Self

import numpy as np

from aocones.core.detection import Areas
from aocones.core.points import Points, inside, values_at
from aocones.core.types import Array, Mask
from aocones.detection.card import Card, Interval
from aocones.detection.detect import detect, find_candidates
from aocones.detection.interval import shortfall, spread
from aocones.detection.model import Model
from aocones.detection.peaks import Peaks
from aocones.detection.quality import LEAST_FRACTION
from aocones.evaluation.agreement import agreement
from aocones.evaluation.matching import BORDER, Match, match
from aocones.training.data import Item
from aocones.training.degrading import poorer_copy

_LEFT_OUT_SHARE = 0.25
THRESHOLDS = np.arange(20, 51) / 100
"""Those that a model may have. An unreadable mosaic gives a flat heat near 0.2, which must never pass for cones."""
_FEWEST_FOR_INTERVAL = 19
"""With fewer images, none of their errors is a 95% bound for the next."""
_POORER_COPIES = 300
_LARGEST_COPIED_PX = 1000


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
    areas: Areas
    border: float

    @classmethod
    def of(cls, model: Model, item: Item, border: float = BORDER) -> Self:
        assert item.marks is not None
        peaks, areas = find_candidates(model, item.image)
        return cls(item.marks, peaks[_marked_area(item, peaks.xy)], areas, border)

    def match_at(self, threshold: float) -> Match:
        return match(self.marks, self.peaks.xy[self.peaks.scores > threshold])

    @property
    def inner_scores(self) -> Array:
        return np.asarray(self.peaks.scores[inside(self.peaks.xy, self.marks.shape, self.border)])

    @property
    def inner_marks(self) -> int:
        """The marks that an interval speaks of: those in the gradable area."""
        xy = self.marks.xy
        return int(np.count_nonzero(inside(xy, self.marks.shape, self.border) & self.areas.gradable_at(xy)))


def calibrate(model: Model, items: Sequence[Item]) -> Card:
    """The model's card with the threshold, interval and scores that `items` give."""
    marked = [item for item in items if item.marks is not None]
    if not (readings := [_Reading.of(model, item) for item in marked]):
        return model.card

    def cost(threshold: float) -> float:
        """Dice is nearly flat around its best, so the count's bias decides among near equals."""
        matches = [reading.match_at(threshold) for reading in readings]
        surplus = np.mean([(each.detected_count - each.manual_count) / max(each.manual_count, 1) for each in matches])
        return float(1 - np.mean([each.dice for each in matches]) + 0.5 * abs(surplus))

    threshold, interval = float(min(THRESHOLDS, key=cost)), None
    card = model.card.model_copy(update={"threshold": threshold})
    if len(readings) >= _FEWEST_FOR_INTERVAL:
        interval = _fit_interval(readings + _poorer_readings(replace(model, card=card), marked), threshold)
    return card.model_copy(
        update={
            "interval": interval,
            "left_out_subjects": sorted({item.entry.subject for item in items}),
            "scores": agreement([reading.match_at(threshold) for reading in readings]).headline,
        }
    )


def fit_interval(model: Model, marked: Sequence[Item]) -> Interval:
    """The constants of the interval alone, at the model's own threshold."""
    readings = [_Reading.of(model, item) for item in marked]
    return _fit_interval(readings + _poorer_readings(model, marked), model.card.threshold)


def _poorer_readings(model: Model, items: Sequence[Item]) -> list[_Reading]:
    """Of those copies in which a count would be given."""
    rng, usable = np.random.default_rng(0), [item for item in items if item.marks and len(item.marks) > 1]
    usable = [item for item in usable if max(item.image.shape) <= _LARGEST_COPIED_PX]
    readings = []
    for item in islice(cycle(usable), min(_POORER_COPIES, 4 * len(usable))):
        copy = poorer_copy(rng, item)
        readings.append(_Reading.of(model, copy, BORDER * copy.image.shape[0] / item.image.shape[0]))
    return [each for each in readings if each.areas.gradable_fraction >= LEAST_FRACTION]


def _fit_interval(readings: Sequence[_Reading], threshold: float) -> Interval:
    """Split-conformal: the multiple of `spread` that covers 95% of the clearer half, and then of the poorest third."""
    typical_count = max(1.0, float(np.median([each.inner_marks for each in readings])))
    scores = [each.inner_scores for each in readings]
    errors = [
        abs(np.count_nonzero(own > threshold) - each.inner_marks) for own, each in zip(scores, readings, strict=True)
    ]
    ratios = np.divide(errors, [spread(own, threshold, typical_count) for own in scores])
    lacks = np.array([shortfall(own, threshold, 1) for own in scores])
    usual, poor = np.quantile(lacks, (1 / 2, 2 / 3))
    factor, is_poor = max(_bound(ratios[lacks <= usual]), 0.5), lacks > poor
    widening = _bound((ratios[is_poor] / factor - 1) / (lacks[is_poor] - usual)) if is_poor.any() else 0
    fitted = {"factor": factor, "clear_score": 1 - usual, "widening": max(widening, 0)}
    return Interval(typical_count=typical_count, **{name: round(float(value), 3) for name, value in fitted.items()})


def _bound(values: Array) -> float:
    """A value that the next of their kind stays under 95 times in 100, or else the largest."""
    return float(np.sort(values)[min(math.ceil(0.95 * (len(values) + 1)), len(values)) - 1])
