"""A map of what a comparison can say about each part of the retina."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import cv2
import numpy as np

from aocones.core.points import grid_shape, values_at
from aocones.core.types import Array, Mask, Shape
from aocones.mosaic.rasters import nearest_cone

_MOST_CELLS = 4_000_000
CELLS_A_SPACING = 4
_CONE_RADIUS = 0.6
"""In spacings: a little over the radius of a disc with the area of a cone's cell."""
_CORNER = 0.75
"""In spacings: how far a cell's corners reach between its neighbours, since a spacing is that to the nearest cone."""
_HALO = 1.2
"""In spacings. Cones fade before they vanish, so the ring round a hidden or unsettled patch goes with it."""


class Zone(IntEnum):
    """What a comparison can say about a piece of retina."""

    OUTSIDE = 0
    """Not in both images."""
    COMPARED = 1
    LOST = 2
    """A patch that had cones and is now empty."""
    GAINED = 3
    """A patch that was empty and now has cones."""
    UNSETTLED = 4
    """Its cones no longer show, and may be hidden or lost."""
    NOT_COMPARED = 5
    """Hidden or smeared at either visit, or ungradable at the first."""


MEASURED = (Zone.COMPARED, Zone.LOST, Zone.GAINED)


@dataclass(frozen=True, eq=False)
class Zones:
    """A `Zone` for each square `cell` pixels wide of the first visit."""

    grid: Array
    cell: int

    @classmethod
    def blank(cls, shape: Shape, spacing_px: float) -> Zones:
        """A map that is all `OUTSIDE`. Give the first visit's own spacing, so that all its comparisons share a grid."""
        cell = max(round(spacing_px / CELLS_A_SPACING), int(np.sqrt(shape[0] * shape[1] / _MOST_CELLS)) + 1)
        return cls(np.zeros(grid_shape(shape, cell), np.uint8), cell)

    @property
    def shape(self) -> Shape:
        """How many rows and columns of squares it has."""
        return self.grid.shape[0], self.grid.shape[1]

    @property
    def centres(self) -> Array:
        """The x, y of every square, row by row."""
        centres: Array = (np.indices(self.grid.shape)[::-1].reshape(2, -1).T + 0.5) * self.cell - 0.5
        return centres

    def at(self, xy: Array) -> Array:
        """The zone under each x, y of the first visit."""
        return values_at(self.grid, xy, self.cell)

    def are(self, *zones: Zone) -> Mask:
        """Which squares are in any of these zones."""
        return cv2.LUT(self.grid, np.isin(np.arange(256), zones).view(np.uint8)).view(bool)

    def where(self, holds: Callable[[Array], Mask]) -> Mask:
        """The squares at whose centres a test of x, y `holds`."""
        return holds(self.centres).reshape(self.shape)

    def halo(self, xy: Array, spacing: Array) -> Mask:
        """The squares near any of these cones."""
        return self.nearest(xy, spacing, _HALO) >= 0

    def territory(self, xy: Array, spacing: Array, chosen: Mask) -> Mask:
        """The squares that the chosen cones cover. They stop short of other cones, and of retina that was empty."""
        if not chosen.any():
            return np.zeros(self.grid.shape, bool)
        near = partial(self.nearest, xy[chosen], spacing[chosen])
        in_corners = (near(_CORNER) >= 0) & (self.nearest(xy[~chosen], spacing[~chosen], 1) >= 0)
        own = ((near(_CONE_RADIUS) >= 0) | in_corners).view(np.uint8)
        solid = cv2.morphologyEx(own, cv2.MORPH_CLOSE, disc(float(np.median(spacing[chosen])) / self.cell))
        territory: Mask = solid.view(bool) & np.append(chosen, False)[self.nearest(xy, spacing)]
        return territory

    def nearest(self, xy: Array, spacing: Array, reach: float = np.inf) -> Array:
        """For each square, the number of the nearest of some cones, or −1 if it is over `reach` spacings away."""
        if not len(xy):
            return np.full(self.grid.shape, -1)
        numbers, distances = nearest_cone((xy + 0.5) / self.cell - 0.5, self.shape)
        return np.where(distances <= np.maximum(reach * spacing[numbers] / self.cell, 1), numbers, -1)

    def paint(self, where: Mask, zone: Zone) -> None:
        """Put the squares `where` in `zone`, except those that are not in both images."""
        self.grid[where & (self.grid != Zone.OUTSIDE)] = zone


def disc(radius: float) -> Array:
    """A round kernel for OpenCV, whose `radius` is in squares."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)
