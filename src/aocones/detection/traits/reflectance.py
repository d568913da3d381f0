"""How much light each cone returns in a confocal image, and which cones return next to none."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aocones.core.image import PixelSource
from aocones.core.neighbours import quick_tree
from aocones.core.threads import thread_count
from aocones.core.types import Array, Mask
from aocones.detection.peaks import Peaks
from aocones.detection.traits.patches import compact_groups, patches, ring

_MOST_IN_A_PATCH = 20_000
_MIDDLE = np.append(0j, 0.1 * ring(4))
_RIM = 0.5 * ring(12)
_NEIGHBOURS = 25
"""Enough that some are reflective, even where most are dark."""
_BRIGHT = 0.8
"""The quantile of the neighbours that stands for a bright cell."""
_LEAST_RANGE = 0.3
"""Of the image's usual range. Inside a patch of dark cones, noise would otherwise be stretched into spots."""
_DARKNESS = np.array([-4.39, -2.17, 4.18]), 3.96
"""The weights of `Light.features` and the offset that give the log odds of being dark, at even prior odds.

`benchmarks/dark_cones.py` fits them.
"""
_FEWEST_CLASSED = 3
_COMMON = 0.25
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
        count = min(_NEIGHBOURS, len(self.xy))
        nearest = quick_tree(self.xy).query(self.xy, k=count, workers=thread_count())[1]
        return np.reshape(nearest, (len(self.xy), count)).astype(np.int32)

    def _nearby(self, values: Array, quantile: float) -> Array:
        near = np.sort(values[self._near], axis=1)
        return near[:, round(quantile * (near.shape[1] - 1))]

    @cached_property
    def _ground(self) -> Array:
        """The level between the cells nearby."""
        return self._nearby(self.rim[:, 0], 0.5)

    @property
    def features(self) -> Array:
        """How far each middle is above the ground and above its rim, and how far that rim is above the ground.

        They are in units of the bright cells nearby, which may be rods.
        """
        span = np.maximum(self._nearby(self.middle, _BRIGHT), self._nearby(self.rim[:, 2], _BRIGHT)) - self._ground
        span = np.maximum(span, _LEAST_RANGE * np.quantile(span, 0.75)) + 1e-30
        spot = self.middle - self.rim[:, 1]
        levels = np.column_stack([self.middle - self._ground, spot, self.rim[:, 0] - self._ground]) / span[:, None]
        return np.asarray(np.arcsinh(3 * levels))

    def dark(self) -> Mask:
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
        near, counts = np.where(is_reflective, self.middle, np.inf)[self._near], is_reflective[self._near].sum(axis=1)
        usual = np.take_along_axis(np.sort(near, axis=1), counts[:, None] // 2, axis=1)[:, 0] - self._ground
        is_known = (counts >= _FEWEST_CLASSED) & (usual > 0)
        return np.asarray((self.middle - self._ground).clip(0) / np.where(is_known, usual, np.nan), np.float64)


def _chances_of_dark(evidence: Array) -> Array:
    """From neighbouring cones' log odds. Their share of dark cones is found with them, by expectation-maximisation."""

    def chances_from(log_odds: Array, share: float) -> Array:
        return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30)) * (1 - share) / share))

    chances = chances_from(evidence, 0.2)
    for _ in range(12):
        chances = chances_from(evidence, min(max(chances.mean(), 0.01), 0.99))
    # Where both classes are common, their own means say better where they part, however dim the dark ones are.
    for _ in range(3):
        if not _COMMON < (share := chances.mean()) < 1 - _COMMON:
            break
        dark, lit = (np.average(evidence, weights=each) for each in (chances, 1 - chances))
        variance = np.mean(chances * (evidence - dark) ** 2 + (1 - chances) * (evidence - lit) ** 2) + 1e-6
        chances = chances_from((evidence - (dark + lit) / 2) * (dark - lit) / variance, share)
    return chances
