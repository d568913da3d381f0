"""From the network's heat map to candidate cones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np

from aocones.core.detection import Detection
from aocones.core.image import CELL
from aocones.core.neighbours import quick_tree
from aocones.core.points import values_at
from aocones.core.traits import Traits
from aocones.core.types import Array, Mask
from aocones.detection.tiles import Tile
from aocones.mosaic.rasters import without_dead_pixels

FAINTEST = 0.06
"""Peaks between this and the threshold are not cones, but they widen the count's interval."""
EXCLUSION = 0.5
"""Two peaks closer than this share of their size are one cone."""
REACH = 32
"""How far away one peak can bear on another: over `EXCLUSION` of the largest size the network gives."""
_CROSS = np.array([(0, 0, 0, -1, 1), (0, -1, 1, 0, 0)])[..., None]


@dataclass(frozen=True, eq=False)
class Peaks:
    """Cones, or candidates for them: their x, y, their scores, and their sizes in pixels."""

    xy: Array
    scores: Array
    sizes: Array
    traits: Traits = field(default_factory=Traits)

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, which: Array) -> Self:
        # Taking rows by number is several times as fast as by mask.
        numbers = np.flatnonzero(which) if which.dtype == bool else which
        return type(self)(self.xy.take(numbers, 0), self.scores[numbers], self.sizes[numbers], self.traits[numbers])

    def owned_by(self, tile: Tile) -> Self:
        """The peaks in the tile's core, moved from the coordinates of its window to the image's."""
        xy = self.xy + tile.origin[::-1]
        return type(self)(xy, self.scores, self.sizes)[tile.owns(xy)]

    def from_the_top(self) -> Self:
        """The same peaks from the top row down, which is the order of a detection's cones."""
        return self[np.argsort(self.xy[:, 1], kind="stable")]

    @classmethod
    def of(cls, found: Detection) -> Self:
        """The cones of a detection, with those traits that are known already."""
        return cls(found.points.xy, found.scores, found.sizes, found.known_traits or Traits())

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """All of the parts, of which there may be none. It has no traits."""
        empty = cls(np.empty((0, 2)), np.empty(0), np.empty(0))
        fields = zip(*((part.xy, part.scores, part.sizes) for part in (empty, *parts)), strict=True)
        xy, scores, sizes = map(np.concatenate, fields)
        return cls(xy, scores, sizes)


def find_peaks(heat: Array, size_map: Array, imaged: Mask) -> Peaks:
    """Sub-pixel maxima, less those that a stronger neighbour explains."""
    xy, scores = find_maxima(heat, imaged, FAINTEST)
    peaks = Peaks(xy, scores, values_at(size_map, xy, CELL))
    return peaks[strongest(peaks)]


def find_maxima(heat: Array, imaged: Mask, floor: float) -> tuple[Array, Array]:
    """The sub-pixel positions and the heights of all maxima above `floor`, which is positive."""
    neighbours = np.ones((3, 3), np.uint8)
    maxima = (heat >= cv2.dilate(heat, neighbours)) & (heat > floor)
    # Nine in ten maxima on the edge are cones centred outside, and would add 3% to a small crop's density.
    maxima[[0, -1]] = maxima[:, [0, -1]] = False
    if not imaged.all():
        maxima &= cv2.erode(without_dead_pixels(imaged), neighbours).view(bool)
    rows, columns = np.divmod(np.flatnonzero(maxima), heat.shape[1])
    around = heat[rows + _CROSS[0], columns + _CROSS[1]]
    centre, left, right, above, below = np.log(around + 1e-6)
    return np.column_stack([columns + vertex(left, centre, right), rows + vertex(above, centre, below)]), around[0]


def vertex(before: Array, centre: Array, after: Array) -> Array:
    """The top of the parabola through three samples: exact for the logarithm of a Gaussian."""
    offset: Array = 0.5 * (after - before) / np.maximum(2 * centre - before - after, 1e-6)
    return offset


def strongest(peaks: Peaks) -> Mask:
    """Which peaks have no stronger one within their exclusion distance."""
    kept = np.ones(len(peaks), bool)
    if len(peaks):
        first, second = quick_tree(peaks.xy).query_pairs(EXCLUSION * peaks.sizes.max(), output_type="ndarray").T
        distances = np.hypot(*(peaks.xy.take(first, 0) - peaks.xy.take(second, 0)).T)
        weaker = np.where(peaks.scores[first] < peaks.scores[second], first, second)
        kept[weaker[distances < EXCLUSION * (peaks.sizes[first] + peaks.sizes[second]) / 2]] = False
    return kept
