"""The regions that are followed in every eye: rings, meridians and sample windows, and the user's own outlines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np

from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.mosaic.meridians import HALF_WEDGE, MERIDIANS, Frame
from aocones.visits.zones import Zones

RING_EDGES_UM = (0, 100, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 12_000)
"""Rings widen outwards, as the density changes more slowly there."""
_OUTLINE_BITS = 4
"""OpenCV takes corners in whole sixteenths of a square."""


@dataclass(frozen=True)
class Place:
    """What a region is, and where."""

    name: str
    kind: Literal["whole", "window", "ring", "meridian", "sector", "drawn"]
    """A sector is the part of a ring that lies on one meridian."""
    meridian: str | None = None
    eccentricity_mm: float | None = None
    """The mean over its retina. None without a foveal centre and a scale."""
    note: str = ""
    """That a window was moved or is cut short, or why a region could not be placed."""


class Polar:
    """The squares of a grid, by their distance and direction from the foveal centre."""

    def __init__(self, zones: Zones, frame: Frame) -> None:
        self._frame = frame
        self._offsets_um = frame.offsets_um(zones.centres).astype(np.complex64).reshape(zones.grid.shape)
        self._distances_um = np.abs(self._offsets_um)

    def eccentricity_mm(self, squares: Mask) -> float:
        """The mean over these squares."""
        return float(self._distances_um[squares].mean()) / 1000

    def regions(self, with_meridians: bool) -> Iterator[tuple[Place, Mask]]:
        """Each ring that the grid reaches; and if the eye is known, each meridian's wedge and its sectors."""
        rings = [each for each in pairwise(RING_EDGES_UM) if each[0] < self._distances_um.max()]
        for inner, outer in rings:
            yield Place(f"ring {_span(inner, outer)}", "ring"), self._ring(inner, outer)
        for meridian in MERIDIANS if with_meridians else ():
            turned = self._offsets_um * np.complex64(np.exp(-1j * self._frame.bearing(meridian)))
            wedge = np.abs(turned.imag) < np.tan(HALF_WEDGE) * turned.real
            yield Place(meridian, "meridian", meridian), wedge
            for inner, outer in rings:
                yield Place(f"{meridian} {_span(inner, outer)}", "sector", meridian), wedge & self._ring(inner, outer)

    def _ring(self, inner_um: float, outer_um: float) -> Mask:
        ring: Mask = (self._distances_um >= inner_um) & (self._distances_um < outer_um)
        return ring


def _span(inner_um: float, outer_um: float) -> str:
    return f"{inner_um / 1000:g} to {outer_um / 1000:g} mm"


def squares_in_window(zones: Zones, window: Window) -> Mask:
    """The squares that a window covers."""
    squares = np.zeros(zones.grid.shape, bool)
    squares[window.slices(zones.cell)] = True
    return squares


def squares_in_outlines(zones: Zones, outlines: Sequence[Array]) -> Mask:
    """The squares inside closed outlines of x, y. One outline within another is a hole."""
    corners = [np.rint(((each + 0.5) / zones.cell - 0.5) * 2**_OUTLINE_BITS).astype(np.int32) for each in outlines]
    filled = cv2.fillPoly(np.zeros_like(zones.grid), corners, 1, shift=_OUTLINE_BITS)
    # OpenCV also fills every square that an outline passes through, about half of which lie outside it.
    edge = cv2.polylines(np.zeros_like(filled), corners, True, 1, thickness=3, shift=_OUTLINE_BITS)
    rows, columns = np.nonzero(edge)
    centres = (np.column_stack([columns, rows]) + 0.5) * zones.cell - 0.5
    filled[rows, columns] = _are_inside(centres, outlines)
    return filled.view(bool)


def _are_inside(xy: Array, outlines: Sequence[Array]) -> Mask:
    contours = [each.astype(np.float32) for each in outlines]
    return np.array(
        [sum(cv2.pointPolygonTest(each, at, False) > 0 for each in contours) % 2 for at in xy.tolist()], bool
    )
