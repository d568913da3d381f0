"""Reading an image each of the eight ways up that flips and turns give.

A network errs in other places each way, so the mean of its readings is steadier than any one of them, and more often
right. That costs eight times the work. It is kept for small fields, in which there are too few cones for the errors
to cancel.
"""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from aocones.core.image import CELL
from aocones.core.types import Array
from aocones.detection.model import Model
from aocones.detection.tiles import expand

_TRUST_CELLS, _TRUST_POWER = 8, 6
"""A way weighs its probability of being gradable, smoothed over so many cells, to this power.

A poor split image is read best with its split the way that instruments save it.
"""


@dataclass(frozen=True)
class WayUp:
    """A flip or turn of a plane's last two axes. Each field is 1 to leave the plane as it is, or -1."""

    down: int
    across: int
    order: int
    """-1 exchanges rows and columns, after the flips."""

    def apply(self, planes: Array) -> Array:
        """A copy of `planes`, this way up."""
        return np.ascontiguousarray(self._exchanged(planes[..., :: self.down, :: self.across]))

    def undo(self, planes: Array) -> Array:
        """`planes`, which are this way up, as they were."""
        return self._exchanged(planes)[..., :: self.down, :: self.across]

    def _exchanged(self, planes: Array) -> Array:
        return planes if self.order == 1 else planes.swapaxes(-1, -2)


WAYS_UP = [WayUp(down, across, order) for order, across, down in product((1, -1), repeat=3)]


def run_every_way_up(model: Model, channels: Array) -> list[Array]:
    """As `Model.run`. The doubt is the median, so that a few ways that fail leave a place gradable."""
    readings = [[way.undo(plane) for plane in model.run(way.apply(channels))] for way in WAYS_UP]
    heat, sizes, ungradable = map(np.array, zip(*readings, strict=True))
    weights = np.array([cv2.GaussianBlur(1 - each, (0, 0), _TRUST_CELLS) for each in ungradable]) ** _TRUST_POWER + 1e-9
    weights /= weights.sum(axis=0)
    mean_heat = sum(own * expand(weight, CELL, own.shape) for own, weight in zip(heat, weights, strict=True))
    return [np.asarray(mean_heat), (sizes * weights).sum(axis=0), np.median(ungradable, axis=0)]
