"""How much light each cone returns in a confocal image, and which cones return next to none."""

from dataclasses import dataclass
from functools import cached_property
from itertools import starmap

import numpy as np

from aocones.core.image import PixelSource
from aocones.core.neighbours import quick_tree
from aocones.core.threads import thread_count
from aocones.core.traits import ConeClass
from aocones.core.types import Array, Mask
from aocones.detection.peaks import Peaks
from aocones.detection.traits.patches import compact_groups, patches, ring

_MOST_IN_A_PATCH = 20_000
_AT_ONCE = 100_000
_MIDDLE = np.append(0j, 0.1 * ring(4))
_RIM = 0.5 * ring(12)
_NEIGHBOURS = 25
"""Enough that some are reflective, even where most are dark."""
_BRIGHT = 0.8
"""The quantile of the neighbours that stands for a bright cell."""
_LEAST_SPOT = 0.3
"""Cones that stand this far above their rims have spots, and further tells no more."""
_LEAST_RANGE = 0.3
"""Of the image's usual range. Inside a patch of dark cones, noise would otherwise be stretched into spots."""
_DARKNESS = np.array([-4.55, 0.3, 4.84, -1.11, 0.47, -1.38, -1.29, 1.09, -13.5]), 5.12
"""The weights of `Light.features` and the offset that give the log odds of being dark, at even prior odds.

`benchmarks/dark_cones.py` fits them.
"""
_NEARLY_BLACK, _NO_SPOT = 0.2, 0.035
"""Both are shares of the level of the image's bright cones."""
_LEAST_GRADABLE = 0.25
"""Of the cones. Fewer do not show what that level is."""
_FEWEST_CLASSED = 3
_RAREST = 0.02
"""Neither class is presumed rarer than this, so that the first few cones to go dark are seen."""
_PRIOR_CONES = 400
"""The share of dark cones is taken to be the same among so many neighbours, or fewer."""


@dataclass(frozen=True, eq=False)
class Light:
    """Per cone, the grey levels at its middle and round its rim."""

    xy: Array
    middle: Array
    rim: Array
    """The lowest third, the middle half and the highest of the levels round each cone, as three columns."""

    @classmethod
    def of(cls, image: PixelSource, cones: Peaks) -> Light:
        """Read them from a confocal image."""
        middle, rim = np.zeros(len(cones), np.float32), np.zeros((len(cones), 3), np.float32)
        for patch in patches(image, cones, _MOST_IN_A_PATCH):
            levels = np.sort(patch.around(_RIM), axis=1)
            middle[patch.numbers] = patch.around(_MIDDLE).mean(axis=1)
            rim[patch.numbers] = np.column_stack([levels[:, :4].mean(1), levels[:, 3:9].mean(1), levels[:, -1]])
        return cls(cones.xy, middle, rim)

    @property
    def is_hole(self) -> Mask:
        """Which cones are darker than their own rim."""
        return self.middle < self.rim[:, 1]

    @cached_property
    def _near(self) -> Array:
        count, tree = min(_NEIGHBOURS, len(self.xy)), quick_tree(self.xy)
        near = np.empty((len(self.xy), count), np.int32)
        for some in self._portions:
            near[some] = np.reshape(tree.query(self.xy[some], k=count, workers=thread_count())[1], (-1, count))
        return near

    @property
    def _portions(self) -> list[slice]:
        """A montage's cones are taken a part at a time, which bounds the memory."""
        return [slice(start, start + _AT_ONCE) for start in range(0, len(self.xy), _AT_ONCE)]

    def _nearby(self, values: Array, quantile: float) -> Array:
        return self._ranked(values, np.full(len(values), round(quantile * (self._near.shape[1] - 1))))

    def _ranked(self, values: Array, ranks: Array) -> Array:
        """For each cone, the value that has its rank among those of its neighbours, from the lowest."""
        ranked = np.empty_like(values)
        for some in self._portions:
            ranked[some] = np.take_along_axis(np.sort(values[self._near[some]]), ranks[some, None], axis=1)[:, 0]
        return ranked

    @cached_property
    def _ground(self) -> Array:
        """The level between the cells nearby."""
        return self._nearby(self.rim[:, 0], 0.5)

    @property
    def features(self) -> Array:
        """Per cone, what bears on whether it is dark. Gain and offset change none of them.

        The first four are differences between its middle, its rim and the ground, in units of the bright cells nearby,
        which may be rods. Then come ratios, which tell one dim cone from a shadow that dims its neighbours too. The
        last says whether any cones nearby have spots, which none has in a patch of dark ones.
        """
        middle, (lowest, usual, highest), ground = self.middle, self.rim.T, self._ground
        span = np.maximum(self._nearby(middle, _BRIGHT), self._nearby(highest, _BRIGHT)) - ground
        spots = np.quantile(((middle - usual) / (span + 1e-30)).clip(-1, 1)[self._near], 0.7, axis=1)
        span = np.maximum(span, _LEAST_RANGE * np.quantile(span, 0.75)) + 1e-30
        black = np.quantile(lowest, 0.002) - 0.03 * np.median(span)

        def beside(levels: Array) -> Array:
            """The second highest among the six nearest."""
            return np.asarray(np.sort(levels[self._near[:, 1:7]], axis=1)[:, -2])

        def log_ratio(*levels: Array) -> Array:
            over, under = (np.maximum(each - black, 1e-3 * span) for each in levels)
            return np.asarray(np.log(over / under).clip(-3, 2))

        differences = middle - ground, middle - usual, lowest - ground, middle - highest
        ratios = (middle, beside(middle)), (middle, ground + span), (lowest, beside(lowest)), (middle, highest)
        return np.column_stack(
            [
                *(np.arcsinh(3 * each / span) for each in differences),
                *starmap(log_ratio, ratios),
                np.minimum(spots, _LEAST_SPOT),
            ]
        )

    def classes(self, is_gradable: Mask) -> Array:
        """Each cone's `ConeClass`. `is_gradable` is where the image could show a reflective one.

        A cone that is nearly black and has no spot is dark even elsewhere, since blur leaves the light. In a patch that
        is nearly black but has spots, shadow cannot be told from disease.
        """
        likelier = np.where(self._likely_dark(), ConeClass.DARK, ConeClass.REFLECTIVE)
        classes = np.where(is_gradable, likelier, ConeClass.UNKNOWN)
        if len(self.xy) >= _NEIGHBOURS and is_gradable.mean() > _LEAST_GRADABLE:
            black = np.quantile(self.rim[:, 0], 0.002)
            usual = np.quantile(self.middle[is_gradable], 0.75) - black
            is_black = self.middle - black < _NEARLY_BLACK * usual
            black_of_seven = is_black * is_black[self._near[:, :7]].sum(axis=1)
            in_patch, has_no_spot = black_of_seven >= 4, self.middle - self.rim[:, 1] < _NO_SPOT * usual
            classes[in_patch & (classes == ConeClass.REFLECTIVE)] = ConeClass.UNKNOWN
            classes[has_no_spot & (in_patch | (is_gradable & (black_of_seven >= 3)))] = ConeClass.DARK
            # Where only the dark cones had a class, their share would be too high.
            among_dark = ((classes == ConeClass.DARK) & ~is_gradable)[self._near].any(axis=1)
            classes = np.where(among_dark & (classes == ConeClass.UNKNOWN) & ~is_black, likelier, classes)
        return classes.astype(np.uint8)

    def _likely_dark(self) -> Mask:
        """Which cones are likelier to be dark than not, given how common dark cones are around them."""
        if len(self.xy) < _FEWEST_CLASSED:
            return self.is_hole
        evidence, is_dark = self.features @ _DARKNESS[0] + _DARKNESS[1], np.zeros(len(self.xy), bool)
        for group in compact_groups(self.xy, np.arange(len(self.xy)), _PRIOR_CONES):
            is_dark[group] = _chances_of_dark(evidence[group]) > 0.5
        return is_dark

    def reflectances(self, is_reflective: Mask) -> Array:
        """Each cone's height above the ground, over the median of its reflective neighbours'. NaN if it has none."""
        if not len(self.xy):
            return np.empty(0)
        counts = is_reflective[self._near].sum(axis=1)
        usual = self._ranked(np.where(is_reflective, self.middle, np.inf), counts // 2) - self._ground
        is_known = (counts >= _FEWEST_CLASSED) & (usual > 0)
        above_ground, usual = (self.middle - self._ground).clip(0), np.where(is_known, usual, np.nan)
        shares: Array = above_ground / usual
        return shares.astype(np.float64, copy=False)


def _chances_of_dark(evidence: Array) -> Array:
    """From neighbouring cones' log odds. Their share of dark cones is found with them, by expectation-maximisation."""
    odds, share = np.exp(evidence.clip(-30, 30)), 0.2
    for _ in range(12):
        chances: Array = odds * share / (odds * share + 1 - share)
        share = min(max(float(chances.mean()), _RAREST), 1 - _RAREST)
    return chances
