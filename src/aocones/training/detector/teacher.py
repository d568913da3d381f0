"""Labels for unmarked images, from a detector that reads each at many turns and sizes.

Most of a detector's errors are chance, and differ between views. What the views agree on is therefore more often right
than any one of them, and the detector can learn from it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import Image
from aocones.core.neighbours import quick_tree
from aocones.core.points import Points, values_at
from aocones.core.types import Array, Mask, Progress
from aocones.detection.detect import find_candidates
from aocones.detection.model import Model
from aocones.detection.peaks import Peaks, strongest
from aocones.detection.ways_up import WAYS_UP
from aocones.training.data import Item
from aocones.training.degrading import resized_mask, zoomed
from aocones.training.detector.thresholds import score_for_count
from aocones.training.examples import Example, pieces, window_starts
from aocones.training.marks import marked_example

_ZOOMS = 0.8, 1.1, 0.9, 1.25, 1.17, 0.85, 1.04, 0.96
"""One for each flip and turn. None is 1, so the labels do not favour the detector's own plain reading."""
_SAME_CONE = 0.35
"""Peaks of different views that are this near, as a share of their size, are one cone."""
_LEVELS = 0.7, 0.9, 1.15, 1.5
"""Each image is labelled at all these multiples of the threshold, so that a doubtful cone is taught as doubtful.

Leaving such cones untaught would not do: the network takes them for the sure ones, and counts too many.
"""
_FOUND_AGAIN = 2 / 3
"""The share of the other views that find a peak which is as likely a cone as not."""
_STEADY_SCORES = np.arange(10, 51) / 100
_TUNED_DOUBT = 0.3
_WINDOW_PX = 512
_MOST_PIXELS = 12_000_000
"""Fine-tuning would see little more than this, however many images it was given."""


@dataclass(frozen=True)
class Labelled:
    """A model-labelled image. The `item` has the cones as its marks, and is gradable where most views were."""

    item: Item
    levels: Sequence[Array]
    """The x, y of its cones by each of several thresholds."""
    hidden: Mask
    """Where no view could be graded."""

    def examples(self, level_count: int | None = None) -> Iterator[Example]:
        """Its pieces, labelled at each threshold or at only so many of the lowest."""
        item = self.item
        assert item.gradable is not None
        for xy in self.levels[:level_count]:
            example = marked_example(item.image.pixels, xy, item.imaged, item.gradable, item.directional)
            yield from pieces(replace(example, hidden=self.hidden.astype(np.float32)))


@dataclass(frozen=True)
class _Window:
    """A piece of an image, with its candidates in each view and as `detect` reads it."""

    item: Item
    views: Sequence[Peaks]
    graded_share: Array
    """Per pixel, the share of the views in which it is gradable."""
    plain: tuple[Peaks, Areas]

    @classmethod
    def of(cls, model: Model, teacher: Model, item: Item) -> _Window:
        views, gradable = zip(*(_read_view(teacher, item, number) for number in range(len(_ZOOMS))), strict=True)
        return cls(item, views, np.mean(gradable, axis=0), find_candidates(model, item.image))

    @cached_property
    def averaged(self) -> Peaks:
        peaks = _averaged(self.views)
        return peaks[values_at(self.graded_share > 0.5, peaks.xy)]

    def scores_for_same_count(self, threshold: float) -> list[float]:
        """The mean score, if there is one, from which the views have as many cones as the plain reading has."""
        peaks, areas = self.plain
        count = np.count_nonzero((peaks.scores > threshold) & values_at(self.graded_share > 0.5, peaks.xy))
        return score_for_count(self.averaged.scores[areas.gradable_at(self.averaged.xy)], count)

    def labelled(self, threshold: float) -> Labelled | None:
        item, peaks = self.item, self.averaged
        if len(cones := peaks[peaks.scores > threshold]) < 2:
            return None
        marked = replace(item, marks=Points(cones.xy, item.image.shape), gradable=self.graded_share > 0.5)
        levels = [peaks.xy[peaks.scores > level * threshold] for level in _LEVELS]
        labelled = Labelled(marked, levels, item.imaged & (self.graded_share == 0))
        return labelled if any(labelled.examples(1)) else None


def label(model: Model, unmarked: Sequence[Item], progress: Progress, is_tuned: bool = False) -> list[Labelled]:
    """Windows spread evenly over the images, labelled. Those in which `model` sees no cones are left out.

    The views choose which peaks are cones, but not how many: that is left to the model as it reads an image plainly.
    A model that `is_tuned` on a few marks is certain of little else, and its threshold is a guess. So it may grade
    more freely, and its threshold is taken from the images.
    """
    items = [window for item in unmarked for window in _windows(item)]
    items = items[:: max(1, math.ceil(sum(each.image.pixels.size for each in items) / _MOST_PIXELS))]
    model = model.with_limits(certain_doubt=_TUNED_DOUBT) if is_tuned else model
    # The views are the eight ways up already.
    teacher, windows = model.with_limits(most_unsure=1), []
    for item in items:
        windows.append(_Window.of(model, teacher, item))
        progress("Labelling", len(windows), len(items))
    threshold = _steady_score(windows) if is_tuned else model.card.threshold
    if not (scores := [score for each in windows for score in each.scores_for_same_count(threshold)]):
        return []
    least_mean_score = float(np.median(scores))
    return list(filter(None, (each.labelled(least_mean_score) for each in windows)))


def _steady_score(windows: Sequence[_Window]) -> float:
    """The score from which a peak is found again in most other views. Noise gives other peaks in each."""
    scores, gains = [np.empty(0)], [np.empty(0)]
    for views in (window.views for window in windows):
        for view in views:
            again = [_found_in(other, view)[0] > 0 for other in views if other is not view]
            scores.append(view.scores)
            gains.append(np.mean(again, axis=0) - _FOUND_AGAIN)
    score, gain = np.concatenate(scores), np.concatenate(gains)
    return float(max(_STEADY_SCORES, key=lambda least: gain[score > least].sum()))


def _windows(item: Item) -> Iterator[Item]:
    starts = (window_starts(length, _WINDOW_PX, _WINDOW_PX, _WINDOW_PX // 4) for length in item.image.shape)
    least_imaged = min(0.25, item.imaged.mean())
    for top, left in product(*starts):
        window = np.s_[top : top + _WINDOW_PX, left : left + _WINDOW_PX]
        if item.imaged[window].mean() >= least_imaged:
            yield Item(item.entry, Image(item.image.pixels[window], item.imaged[window]), None, None)


def _read_view(model: Model, item: Item, number: int) -> tuple[Peaks, Mask]:
    """The candidates and the gradable area of one view, in the image's own pixels."""
    copy, way = zoomed(item, _ZOOMS[number]), WAYS_UP[number]
    peaks, areas = find_candidates(model, Image(way.apply(copy.image.pixels), way.apply(copy.imaged)))
    extent = np.array(copy.image.shape[::-1])
    from_middle = (peaks.xy[:, :: way.order] - (extent - 1) / 2) * (way.across, way.down)
    own_extent = np.array(item.image.shape[::-1])
    xy = from_middle * own_extent / extent + (own_extent - 1) / 2
    gradable = way.undo(areas.gradable)
    return Peaks(xy, peaks.scores, peaks.sizes / _ZOOMS[number]), resized_mask(gradable, item.image.shape)


def _averaged(views: Sequence[Peaks]) -> Peaks:
    """Each cone once, at its mean place and with its mean score. A view that missed it scores it 0."""
    peaks = Peaks.join(views)
    totals, places = np.zeros(len(peaks)), np.zeros_like(peaks.xy)
    for scores, xy in (_found_in(view, peaks) for view in views):
        totals += scores
        places += scores[:, None] * xy
    averaged = Peaks(places / totals[:, None], totals / len(views), peaks.sizes)
    return averaged[strongest(averaged)]


def _found_in(view: Peaks, peaks: Peaks) -> tuple[Array, Array]:
    """The score and the place of each of the `peaks` in this view. The score is 0 if the view missed it."""
    if not len(view):
        return np.zeros(len(peaks)), peaks.xy
    distances, nearest = quick_tree(view.xy).query(peaks.xy)
    return view.scores[nearest] * (distances < _SAME_CONE * peaks.sizes), view.xy[nearest]
