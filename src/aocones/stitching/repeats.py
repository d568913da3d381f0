"""An overlap is the same retina counted twice, which shows how well the counts repeat."""

from dataclasses import dataclass

import cv2
import numpy as np

from aocones.core.image import CELL
from aocones.core.neighbours import one_to_one, quick_tree
from aocones.core.points import inside, values_at
from aocones.core.types import Array, Mask
from aocones.registration.warp import Warp
from aocones.stitching.layout import Piece
from aocones.stitching.mosaic import SAME_CONE, TileCount
from aocones.stitching.tile import Join

_MARGIN_CELLS = 2
"""Cones this near the edge of what a tile can grade may be cut by it."""


@dataclass(frozen=True)
class Repeat:
    """The cones of two tiles in the retina that both can grade."""

    first: int
    second: int
    paired: int

    @property
    def difference_percent(self) -> float | None:
        """The second count less the first, over their mean."""
        return 200 * (self.second - self.first) / (self.first + self.second) if self.first + self.second else None


def count_twice(piece: Piece, join: Join, first: TileCount, second: TileCount, threshold: float) -> Repeat:
    """Of one join, in one modality."""
    warps, counts = (piece.warps[join.first], piece.warps[join.second]), (first, second)
    usable = [_well_inside(count.areas.gradable) for count in counts]
    shared: list[Array] = []
    boxes = [_box_round(mask, warp) for mask, warp in zip(usable, warps, strict=True)]
    for own, other in ((0, 1), (1, 0)):
        cones = counts[own].peaks[counts[own].peaks.scores > threshold]
        cones = cones[values_at(usable[own], cones.xy, CELL)]
        xy = warps[own].forward(cones.xy)
        xy = xy[((xy > boxes[other][0]) & (xy < boxes[other][1])).all(axis=1)]
        there = warps[other].backward(xy)
        on_other = inside((there + 0.5) / CELL - 0.5, usable[other].shape[:2])
        shared.append(xy[on_other & values_at(usable[other], there, CELL)])
    if not (len(shared[0]) and len(shared[1])):
        return Repeat(len(shared[0]), len(shared[1]), 0)
    reach = SAME_CONE * float(np.median(first.peaks.sizes)) * warps[0].magnification
    distances, partners = map(np.asarray, quick_tree(shared[1]).query(shared[0]))
    return Repeat(len(shared[0]), len(shared[1]), len(one_to_one(distances, partners, reach)[0]))


def _box_round(cells: Mask, warp: Warp) -> tuple[Array, Array]:
    """The least and the greatest x, y that a tile with these cells can reach in the montage."""
    height, width = np.multiply(cells.shape[:2], CELL)
    corners = Warp.affine(warp.matrix).forward(np.array([(0, 0), (width, 0), (0, height), (width, height)], float))
    slack = np.abs(warp.displacement).max() + CELL
    return corners.min(axis=0) - slack, corners.max(axis=0) + slack


def _well_inside(gradable: Mask) -> Mask:
    square = np.ones((2 * _MARGIN_CELLS + 1,) * 2, np.uint8)
    return cv2.erode(gradable.view(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=0).view(bool)
