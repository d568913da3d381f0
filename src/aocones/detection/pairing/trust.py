"""Which image of a pair to believe, place by place."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aocones.core.detection import Areas
from aocones.core.points import values_at
from aocones.core.types import Array, Mask
from aocones.detection.pairing.candidates import Candidates
from aocones.detection.regions import REGION, Neighbourhoods
from aocones.detection.tiles import expand

_NEAR, WIDE = 3, 10
"""The SDs of two neighbourhoods, in cone sizes."""
_CLEAR_SPLIT = 0.7
"""The mean score from which a split image resolves its cones."""
_FULL_COVER = 0.4
"""Spots that account for this share of the retina are a mosaic, and not debris."""
_SOME_COVER = 0.15
_NEAR_UNGRADABLE = 0.15
_NEARLY_ALL = 0.9
"""Among rods, far fewer of the spots than this lie on a split peak."""
_MOST_ON_HOLES = 0.75
"""Of places in noise, half are darker than their rim."""


@dataclass(frozen=True, eq=False)
class Trust:
    """Compares the two images' marks where both are gradable."""

    candidates: Candidates
    confocal: Areas
    split: Areas
    on_hole: Mask
    """Which split cones are darker than their rim in the confocal image."""

    def nearby(self, values: Array, sizes: float = _NEAR) -> Array:
        """Per region, a mean over its neighbourhood of the candidates' `values` in each region."""
        height, width = np.multiply(self.split.imaged.shape, self.split.cell)
        totals = Neighbourhoods(self.candidates.xy, (height, width)).totals(values)
        return cv2.GaussianBlur(totals, (0, 0), max(2, sizes * self.size / REGION), borderType=cv2.BORDER_REFLECT)

    def at_candidates(self, regions: Array) -> Array:
        """The value of the region in which each candidate lies."""
        return values_at(regions, self.candidates.xy, REGION)

    @cached_property
    def size(self) -> float:
        """The usual size of the split image's cones, in pixels."""
        sizes = self.candidates.sizes[self.candidates.in_split]
        return float(np.median(sizes)) if len(sizes) else 10

    @cached_property
    def in_both(self) -> Mask:
        """Which candidates lie where both images are gradable."""
        return self.confocal.gradable_at(self.candidates.xy) & self.split.gradable_at(self.candidates.xy)

    @cached_property
    def spots_are_cones(self) -> Mask:
        """The regions where the confocal image's spots are cones: the split image has a peak under most."""
        return self._spots_on_peaks_beyond(0.5, _NEAR) >= 0

    @cached_property
    def shows_no_rods(self) -> Mask:
        """The regions where nearly all the confocal image's spots are cones, so the rest are likely to be too."""
        return self._spots_on_peaks_beyond(_NEARLY_ALL, WIDE) > 0

    @cached_property
    def split_is_clear(self) -> Mask:
        """The regions where the split image resolves its cones."""
        own = self.candidates
        return self.nearby(own.in_split * (own.split_scores - _CLEAR_SPLIT)) > 0

    @cached_property
    def shows_holes(self) -> Mask:
        """The regions where most split cones lie on holes in the confocal image, as neither blur nor shadow leaves."""
        return self.nearby(self.candidates.in_split * (self.on_hole - _MOST_ON_HOLES)) > 0

    def may_fade(self, areas: Areas) -> Mask:
        """Which candidates lie in or near what an image cannot grade. Its cones fade before they are hidden."""
        own = self.candidates
        is_hidden = ~areas.gradable_at(own.xy)
        share = (own.in_split | own.in_confocal) * (is_hidden - _NEAR_UNGRADABLE)
        return is_hidden | self.at_candidates(self.nearby(share) > 0)

    def cover(self, marks: Mask) -> Array:
        """Per region, about what share of the retina nearby these candidates account for."""
        return self.nearby(marks * (self.candidates.sizes / REGION) ** 2)

    @cached_property
    def gradable(self) -> Mask:
        """On the grid of the images' areas, where the pair settles whether there are cones.

        A mosaic of spots on retina that the split image shows as empty may be rods or very fine cones. So may one that
        the split image cannot grade, if the spots nearby are rods.
        """
        own, disagree = self.candidates, ~self.spots_are_cones
        is_empty = (self.cover(own.in_split) < _SOME_COVER) & ~(self.split_is_clear | self.shows_holes)
        in_dispute = disagree & is_empty & (self.cover(own.in_confocal) > _FULL_COVER)
        on_rods = self.at_candidates(disagree & (self.split_is_clear | self.shows_holes))
        rods_nearby = self.nearby((own.in_confocal & self.in_both) * (on_rods - 0.5), WIDE) > 0
        by_split = self.split.gradable & ~(self._expanded(in_dispute) & self.confocal.gradable)
        return by_split | (self.confocal.gradable & ~self.split.gradable & ~self._expanded(rods_nearby))

    def _spots_on_peaks_beyond(self, share: float, sizes: float) -> Array:
        """Per region, positive where over this `share` of the confocal spots nearby lie on a split peak."""
        spots = self.candidates.in_confocal & self.in_both
        return self.nearby(spots * ((self.candidates.split_scores > 0) - share), sizes)

    def _expanded(self, regions: Mask) -> Mask:
        return expand(regions, REGION // self.split.cell, self.split.imaged.shape[:2])
