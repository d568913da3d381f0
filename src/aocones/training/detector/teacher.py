"""Labels for unmarked images, from a detector that reads each at many turns and sizes.

Most of a detector's errors are chance, and differ between views. What the views agree on is therefore more often right
than any one of them, and the detector can learn from it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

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


def label(model: Model, unmarked: Sequence[Item], progress: Progress) -> list[Labelled]:
    """Windows spread evenly over the images, labelled. Those in which `model` sees no cones are left out."""
    windows = [window for item in unmarked for window in _windows(item)]
    windows = windows[:: max(1, math.ceil(sum(each.image.pixels.size for each in windows) / _MOST_PIXELS))]
    # The views are the eight ways up already.
    model = model.with_limits(most_unsure=1)
    labelled: list[Labelled] = []
    for done, window in enumerate(windows, 1):
        labelled += filter(None, [_label(model, window)])
        progress("Labelling", done, len(windows))
    return labelled


def _windows(item: Item) -> Iterator[Item]:
    starts = (window_starts(length, _WINDOW_PX, _WINDOW_PX, _WINDOW_PX // 4) for length in item.image.shape)
    least_imaged = min(0.25, item.imaged.mean())
    for top, left in product(*starts):
        window = np.s_[top : top + _WINDOW_PX, left : left + _WINDOW_PX]
        if item.imaged[window].mean() >= least_imaged:
            yield Item(item.entry, Image(item.image.pixels[window], item.imaged[window]), None, None)


def _label(model: Model, item: Item) -> Labelled | None:
    views, gradable = zip(*(_read_view(model, item, number) for number in range(len(_ZOOMS))), strict=True)
    peaks, threshold, graded_share = _averaged(views), model.card.threshold, np.mean(gradable, axis=0)
    peaks = peaks[values_at(graded_share > 0.5, peaks.xy)]
    cones = peaks[peaks.scores > threshold]
    if len(cones) < 2:
        return None
    marked = replace(item, marks=Points(cones.xy, item.image.shape), gradable=graded_share > 0.5)
    levels = [peaks.xy[peaks.scores > level * threshold] for level in _LEVELS]
    return Labelled(marked, levels, item.imaged & (graded_share == 0))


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
    for view in filter(len, views):
        distances, nearest = quick_tree(view.xy).query(peaks.xy)
        scores = view.scores[nearest] * (distances < _SAME_CONE * peaks.sizes)
        totals += scores
        places += scores[:, None] * view.xy[nearest]
    averaged = Peaks(places / totals[:, None], totals / len(views), peaks.sizes)
    return averaged[strongest(averaged)]
