"""Each cone's Voronoi cell and Delaunay neighbours, as arrays. No polygon is ever built."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import Delaunay, QhullError

from aocones.core.detection import Areas
from aocones.core.neighbours import nearest_distance, quick_tree
from aocones.core.threads import in_threads
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.mosaic.rasters import without_dead_pixels

_BLOCK_SPACINGS = 100
"""Qhull takes about 600 bytes a point and slows as it leaves the cache, so it is given blocks this wide."""
_QHULL = "Qbb Qc Qz Q12 Q5"
"""scipy's options, and Q5 to skip a last check that changes no triangle."""
_MARGIN_SPACINGS = 8
"""How far round a block its cones are triangulated too, in cone spacings."""
_SAMPLE_EVERY = 25
"""One cone in this many is used to estimate the spacing."""
_AREA, _SIDES, _NEAREST, _MEAN, _FURTHEST, _BOUND, _RADIUS = range(7)
"""The rows of the table that `_triangulate` fills."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Each cone's Voronoi cell, and its least, mean and greatest distance to its neighbours, in pixels.

    Distances are NaN where the points cannot be triangulated. Area and sides hold only for a `bound` cell, which lies
    wholly on the window's gradable retina.
    """

    xy: Array
    area: Array
    sides: Array
    nearest: Array
    mean_distance: Array
    furthest: Array
    bound: Mask


def find_cells(xy: Array, window: Window, areas: Areas | None = None, block: int = _BLOCK_SPACINGS) -> Cells:
    """The cells of the points that lie in `window` and on gradable retina. A point given twice is one cone."""
    xy = xy[window.holds(xy) & (True if areas is None else areas.gradable_at(xy))]
    # Sorting complex numbers sorts by y and then x, which finds repeats and lines up the strips.
    keys = np.unique(xy[:, 1] + 1j * xy[:, 0])
    xy = np.column_stack([keys.imag, keys.real])
    table = _by_blocks(xy, window, block) if len(xy) > block**2 else _triangulate(xy, window)[0]
    bound = table[_BOUND] > 0
    if areas is not None and len(xy) and len(shore := _shore(areas, window)):
        bound[quick_tree(xy).query(shore)[1]] = False
    return Cells(xy, *table[:_BOUND], bound)  # type: ignore[call-arg]


def _by_blocks(xy: Array, window: Window, block: int) -> Array:
    """The same as one triangulation, but for the choice of diagonal where four points lie on one circle.

    A cell whose circumcircles fit in a block's margin is right. The others, on the hull and round lesions, are
    triangulated again with their neighbours: an edge too long for the margin joins two such cells.
    """
    # Among points taken at random, the nearest is about half their spacing away.
    some = xy[np.random.default_rng(0).choice(len(xy), len(xy) // _SAMPLE_EVERY, replace=False)]
    margin = _MARGIN_SPACINGS * 2 * nearest_distance(some) / _SAMPLE_EVERY**0.5
    table, rows = np.empty((_RADIUS + 1, len(xy))), np.ascontiguousarray(xy[:, 1])

    def fill(own: Array, near: Array) -> Array:
        """Returns the points to triangulate again."""
        part, triangles = _triangulate(xy[near], window)
        places, unsure = np.searchsorted(near, own), np.zeros(len(near), bool)
        table[:, own] = part[:, places]
        unsure[places] = ~(part[_RADIUS, places] < margin / 2)
        return near[np.append(np.flatnonzero(unsure), triangles[unsure[triangles].any(axis=1)])]

    def fill_strip(strip: Array) -> Array:
        low, high = np.searchsorted(rows, rows[strip[[0, -1]]] + (-margin, margin + 1e-9))
        x, again = xy[low:high, 0].copy(), []
        for own in np.array_split(strip[np.argsort(xy[strip, 0])], max(1, round(len(strip) / block**2))):
            left, right = xy[own[[0, -1]], 0] + (-margin, margin)
            again.append(fill(own, low + np.flatnonzero((x >= left) & (x <= right))))
        return np.concatenate(again)

    strips = np.array_split(np.arange(len(xy)), math.ceil(len(xy) ** 0.5 / block))
    redone = np.unique(np.concatenate(in_threads(fill_strip, strips)))
    unsure = ~(table[_RADIUS, redone] < margin / 2)
    table[:, redone[unsure]] = _triangulate(xy[redone], window)[0][:, unsure]
    return table


def _triangulate(xy: Array, window: Window) -> tuple[Array, Array]:
    """A row for each quantity, a column for each point; and the triangles."""
    count = len(xy)
    table = np.full((_RADIUS + 1, count), np.nan)
    try:
        mesh = Delaunay(xy - xy[:1], qhull_options=_QHULL)
    except QhullError, ValueError:
        return table, np.empty((0, 3), np.intp)
    triangles, across = mesh.simplices, mesh.neighbors
    corners = (xy[:, 0] + 1j * xy[:, 1])[triangles]
    # Side k faces corner k. scipy lists corners anticlockwise.
    sides = corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]]
    lengths = np.abs(sides)
    twice_area = np.maximum((sides[:, 0].conj() * sides[:, 1]).imag, 1e-12)
    cotangents = -(sides[:, [1, 2, 0]] * sides[:, [2, 0, 1]].conj()).real / twice_area[:, None]
    centres = (corners[:, 1] + corners[:, 2] + 1j * sides[:, 0] * cotangents[:, 0]) / 2

    # Each side, taken one way, belongs to its first end; a side of the hull is added the other way too.
    hull = across < 0
    starts, ends = triangles[:, [1, 2, 0]], triangles[:, [2, 0, 1]]
    owners, distances = np.concatenate([starts.ravel(), ends[hull]]), np.concatenate([lengths.ravel(), lengths[hull]])
    degree = np.bincount(owners, minlength=count)
    np.divide(np.bincount(owners, distances, count), degree, out=table[_MEAN], where=degree > 0)
    np.fmin.at(table[_NEAREST], owners, distances)
    np.fmax.at(table[_FURTHEST], owners, distances)

    # The Voronoi edge across a side joins two circumcentres. As in Metricks, one of no length is still an edge.
    borders = np.abs(centres[:, None] - centres[across])
    table[_AREA] = np.bincount(starts.ravel(), (borders * lengths).ravel(), count) / 4
    table[_SIDES] = degree
    table[_BOUND] = degree > 0
    table[_BOUND, triangles[~window.holds(np.column_stack([centres.real, centres.imag]))]] = 0
    table[_BOUND, starts[hull]] = 0
    np.fmax.at(table[_RADIUS], triangles.ravel(), np.abs(centres - corners[:, 0]).repeat(3))
    table[_RADIUS, starts[hull]] = np.inf
    return table, triangles


def _shore(areas: Areas, window: Window) -> Array:
    """Places just off the gradable retina. The cone nearest to each has a cell that reaches there."""
    rows, columns = window.slices(areas.cell)
    gradable = np.ascontiguousarray(areas.gradable[rows, columns]).view(np.uint8)
    if gradable.all():
        return np.empty((0, 2))
    square = np.ones((3, 3), np.uint8)
    solid = without_dead_pixels(gradable) if areas.cell == 1 else gradable
    places = np.argwhere(cv2.dilate(solid, square) > solid)[:, ::-1] + (columns.start, rows.start)
    shore: Array = (places + 0.5) * areas.cell - 0.5
    return shore
