"""The peaks of both images of a pair, as one list."""

from dataclasses import dataclass

import numpy as np

from aocones.core.neighbours import nearest_to, one_to_one, quick_tree
from aocones.core.types import Array, Mask
from aocones.detection.peaks import Peaks

_SAME_CONE = 0.45
"""Of a cone's size: how far apart its two peaks may lie."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Places where either image has a peak, in the split image's pixels. A score is 0 where its image has none."""

    xy: Array
    sizes: Array
    split_scores: Array
    confocal_scores: Array
    split_xy: Array
    """Where the split image has its peak; as `xy` if it has none."""
    threshold: float

    @classmethod
    def of(cls, confocal: Peaks, split: Peaks, threshold: float) -> Candidates:
        """From peaks that are in one frame. A cone in both lies between its two peaks, nearer the surer."""
        own = theirs = np.empty(0, np.intp)
        if len(confocal) and len(split):
            distances, nearest = nearest_to(quick_tree(confocal.xy), split.xy)
            own, theirs = one_to_one(distances / split.sizes, nearest, _SAME_CONE)
        alone = confocal[~np.isin(np.arange(len(confocal)), theirs)]
        xy, sizes, confocal_scores = split.xy.copy(), split.sizes.copy(), np.zeros(len(split))
        confocal_scores[own] = confocal.scores[theirs]
        # A rod beside a clear cone must not draw it away, or shrink it.
        pull = confocal_scores[own] * (1 - split.scores[own])
        pull /= pull + split.scores[own] * (1 - confocal_scores[own]) + 1e-6
        pull *= np.minimum(confocal.sizes[theirs] / split.sizes[own], 1) ** 2
        xy[own] += pull[:, None] * (confocal.xy[theirs] - xy[own])
        return cls(
            np.vstack([xy, alone.xy]),
            np.concatenate([sizes, alone.sizes]),
            np.pad(split.scores, (0, len(alone))),
            np.concatenate([confocal_scores, alone.scores]),
            np.vstack([split.xy, alone.xy]),
            threshold,
        )

    @property
    def in_split(self) -> Mask:
        """Which of them the split image alone would count."""
        return self.split_scores > self.threshold

    @property
    def in_confocal(self) -> Mask:
        """Which of them the confocal image alone would count."""
        return self.confocal_scores > self.threshold

    def peaks(self, scores: Array) -> Peaks:
        """All of them, with these scores."""
        return Peaks(self.xy, scores, self.sizes)
