"""From the network's heat map to candidate cones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from aocones.core.points import values_at
from aocones.core.types import Array, Mask

CELL = 4
"""The side, in pixels, of a cell of the network's size and ungradable maps."""
FAINTEST = 0.06
"""Peaks between this and the threshold are not cones, but they widen the count's interval."""
EXCLUSION = 0.5
"""Two peaks closer than this share of their size are one cone."""
REACH = 32
"""How far away one peak can bear on another: over `EXCLUSION` of the largest size the network gives."""


@dataclass(frozen=True, eq=False)
class Peaks:
    xy: Array
    scores: Array
    sizes: Array

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, which: Array) -> Self:
        return type(self)(self.xy[which], self.scores[which], self.sizes[which])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        empty = cls(np.empty((0, 2)), np.empty(0), np.empty(0))
        fields = zip(*((part.xy, part.scores, part.sizes) for part in (empty, *parts)), strict=True)
        return cls(*map(np.concatenate, fields))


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
    # A dead pixel is no edge.
    solid = cv2.morphologyEx(imaged.view(np.uint8), cv2.MORPH_CLOSE, neighbours)
    maxima &= cv2.erode(solid, neighbours, borderType=cv2.BORDER_CONSTANT, borderValue=0).view(bool)
    rows, columns = np.divmod(np.flatnonzero(maxima), heat.shape[1])

    def log_heat(down: int, right: int) -> Array:
        logarithm: Array = np.log(heat[rows + down, columns + right] + 1e-6)
        return logarithm

    centre = log_heat(0, 0)
    x = columns + _vertex(log_heat(0, -1), centre, log_heat(0, 1))
    y = rows + _vertex(log_heat(-1, 0), centre, log_heat(1, 0))
    return np.column_stack([x, y]), heat[rows, columns]


def _vertex(before: Array, centre: Array, after: Array) -> Array:
    """The top of the parabola through three samples: exact for the logarithm of a Gaussian."""
    offset: Array = 0.5 * (after - before) / np.maximum(2 * centre - before - after, 1e-6)
    return offset


def strongest(peaks: Peaks) -> Mask:
    """Which peaks have no stronger one within their exclusion distance."""
    kept = np.ones(len(peaks), bool)
    if len(peaks):
        tree = KDTree(peaks.xy, balanced_tree=False, compact_nodes=False)
        first, second = tree.query_pairs(EXCLUSION * peaks.sizes.max(), output_type="ndarray").T
        distances = np.hypot(*(peaks.xy[first] - peaks.xy[second]).T)
        weaker = np.where(peaks.scores[first] < peaks.scores[second], first, second)
        kept[weaker[distances < EXCLUSION * (peaks.sizes[first] + peaks.sizes[second]) / 2]] = False
    return kept
