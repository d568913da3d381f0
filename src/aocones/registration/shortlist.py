"""Which of many images are worth registering against another, in a small part of the time that registering takes."""

from collections.abc import Hashable, Iterable

import numpy as np

from aocones.core.types import Array
from aocones.registration.patterns import Patterns
from aocones.registration.register import FEWEST_CONES, TURNS
from aocones.registration.view import View

_ANCHORS = 24
"""How many of an image's cones are sought in the others."""
_TELLING_ANCHORS = 5
"""An image is ranked by its best few, since the rest may lie outside the overlap."""
_EVERY_OTHER = slice(None, None, 2)
"""Half of a pattern's samples are enough to rank by."""
_MOST_CONES = 20_000
"""A larger image is a montage, of which an eye has few."""


def can_be_ranked(view: View) -> bool:
    """Whether it has enough cones to be known by, and is no montage."""
    return FEWEST_CONES <= len(view.xy) <= _MOST_CONES


class Shortlist[Key: Hashable]:
    """Keeps the patterns of each image that it has been asked about. Every view must be one that `can_be_ranked`."""

    def __init__(self) -> None:
        self._offered: dict[Key, Array] = {}

    def ranked(self, seeker: View, others: Iterable[tuple[Key, View]]) -> list[Key]:
        """The keys of the `others`, from the one that is likeliest to show the same retina as `seeker`."""
        anchors, patterns = np.random.default_rng(0).permutation(seeker.xy)[:_ANCHORS], _patterns_of(seeker)
        sought = np.concatenate([patterns.around(anchors, turn)[:, _EVERY_OTHER] for turn in TURNS])
        scores = {}
        for key, view in others:
            if key not in self._offered:
                self._offered[key] = _patterns_of(view).around(view.xy)[:, _EVERY_OTHER].T.copy()
            best = (sought @ self._offered[key]).max(axis=1).reshape(len(TURNS), -1).max(axis=0)
            scores[key] = np.sort(best)[-_TELLING_ANCHORS:].mean()
        return sorted(scores, key=lambda key: -scores[key])


def _patterns_of(view: View) -> Patterns:
    pixels = view.pixels if view.found.areas.cell == 1 else None
    return Patterns.of_cones(view.xy, pixels, view.found.points.shape, max(float(np.median(view.found.sizes)), 2))
