"""Local density and spacing over a montage."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aocones.core.detection import Areas
from aocones.core.neighbours import quick_tree
from aocones.core.threads import thread_count
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.mosaic.cells import Cells
from aocones.mosaic.faint import MOST_FAINT_SHARE

NEAREST_CELLS = 150
_NEAREST_VALUES = 50
"""How many cones give the local dark share and diameter."""
_BLOCK = 2
"""The side, in squares, of the blocks that share those two."""
_MOST_NODES = 150_000
"""About the most squares in a whole image's map. A larger image gets larger squares."""
_NODES_AT_ONCE = 10_000
"""How many squares are worked out together, which bounds the memory."""
_PEAK_NODES_A_SIDE = 100
"""How many squares span the finer map in which the peak is sought."""
_CENTROID_LEVEL = 0.8
_CONES_IN_AN_EMPTY_DISC = 6
"""A disc that would hold this many is empty by chance once in 400 times, even among randomly placed cones."""


@dataclass(frozen=True, eq=False)
class Map:
    """Density and spacing in pixels, on squares `step` wide from the window's corner. NaN if ungradable or faint."""

    window: Window
    step: float
    density: Array
    spacing: Array

    @property
    def nodes(self) -> Array:
        """The x, y of each square's centre, in the grid's shape."""
        return _nodes(self.window, self.step)


@dataclass(frozen=True)
class Peak:
    """The highest density in cones per pixel, its place, and the centroid of the densest part."""

    density: float
    x: float
    y: float
    centroid_x: float
    centroid_y: float


class Mapper:
    """Maps of one image. `faint` holds the x, y of the marks that lie in faint stretches."""

    def __init__(self, cells: Cells, areas: Areas, faint: Array | None = None) -> None:
        self._areas, self._cones = areas, quick_tree(cells.xy)
        self._bound = quick_tree(cells.xy[cells.bound])
        self._cell_area, self._cell_spacing = cells.area[cells.bound], cells.mean_distance[cells.bound]
        is_faint = np.zeros(len(cells.xy), bool)
        if faint is not None and len(cells.xy):
            is_faint[self._cones.query(faint)[1]] = True
        self._cell_is_faint = is_faint[cells.bound]

    def whole(self, window: Window) -> Map:
        """The map of `window`, on a grid that suits its size and its finest cones."""
        spacing = float(np.quantile(self._cell_spacing, 0.1)) if len(self._cell_spacing) else 8
        return self.over(
            window, max(2, round(0.7 * spacing), round((window.width * window.height / _MOST_NODES) ** 0.5))
        )

    def over(self, window: Window, step: float) -> Map:
        """The map of `window`, on squares `step` pixels wide."""
        nodes = _nodes(window, step)
        places = nodes.reshape(-1, 2)
        density, spacing = np.full((2, len(places)), np.nan, np.float32)
        graded = np.flatnonzero(self._areas.gradable_at(places))
        for start in range(0, len(graded), _NODES_AT_ONCE):
            some = graded[start : start + _NODES_AT_ONCE]
            density[some], spacing[some] = self.at(places[some])
        return Map(window, step, density.reshape(nodes.shape[:2]), spacing.reshape(nodes.shape[:2]))

    def peak(self, whole: Map) -> Peak | None:
        """Find the peak on a finer map of the densest part. None if there are too few cells for a local density."""
        if len(self._cell_area) < NEAREST_CELLS or not np.isfinite(whole.density).any():
            return None
        near = whole.nodes[whole.density > 0.9 * _CENTROID_LEVEL * np.nanmax(whole.density)]
        window = Window(*near.min(axis=0) - whole.step, *near.max(axis=0) + whole.step).within(whole.window)
        step = max(1, max(window.width, window.height) / _PEAK_NODES_A_SIDE)
        fine = self.over(window, step) if step < whole.step else whole
        fine = fine if np.isfinite(fine.density).any() else whole
        highest = float(np.nanmax(fine.density))
        top = fine.density > _CENTROID_LEVEL * highest
        centroid = np.average(fine.nodes[top], axis=0, weights=fine.density[top])
        return Peak(highest, *fine.nodes[fine.density == highest][0].tolist(), *centroid.tolist())

    def at(self, places: Array) -> tuple[Array, Array]:
        """The density and the spacing at each x, y."""
        if not self._cones.n:
            return np.zeros(len(places)), np.full(len(places), np.nan)
        if not (count := min(NEAREST_CELLS, self._bound.n)):
            return np.full(len(places), np.nan), np.full(len(places), np.nan)
        near = np.reshape(self._bound.query(places, k=count, workers=thread_count())[1], (len(places), -1))
        density = count / self._cell_area[near].sum(axis=1)
        # The nearest cells to a place inside a lesion are those of its rim, whose density is not the lesion's.
        most = _CONES_IN_AN_EMPTY_DISC / (np.pi * np.asarray(self._cones.query(places)[0]) ** 2 + 1e-9)
        spacing = np.where(most < density, np.nan, self._cell_spacing[near].mean(axis=1))
        faint = self._cell_is_faint[near].mean(axis=1) > MOST_FAINT_SHARE if self._cell_is_faint.any() else False
        return np.where(faint, np.nan, np.minimum(density, most)), np.where(faint, np.nan, spacing)


def local_means(grid: Map, xy: Array, quantities: Sequence[Array]) -> Array:
    """For each quantity, a plane of `grid` with its mean over the nearest cones. Some of its values may be NaN.

    A square has none unless it has a density, and most of those cones have a value. Blocks of squares share a mean,
    since so many cones span a dozen of them.
    """
    places = grid.nodes[::_BLOCK, ::_BLOCK]
    means = np.full((len(quantities), *places.shape[:2]), np.nan, np.float32)
    if len(xy) >= _NEAREST_VALUES and quantities:
        has_density = cv2.dilate(np.isfinite(grid.spacing).view(np.uint8), np.ones((2 * _BLOCK - 1,) * 2, np.uint8))
        tree, wanted = quick_tree(xy), np.argwhere(has_density[::_BLOCK, ::_BLOCK])
        for start in range(0, len(wanted), _NODES_AT_ONCE):
            some = tuple(wanted[start : start + _NODES_AT_ONCE].T)
            near = np.asarray(tree.query(places[some], k=_NEAREST_VALUES, workers=thread_count())[1], np.intp)
            for plane, values in zip(means, quantities, strict=True):
                known = np.isfinite(own := values[near]).sum(axis=1)
                plane[some] = np.nansum(own, axis=1) / np.where(known > _NEAREST_VALUES / 2, known, np.nan)
    rows, columns = (np.arange(side) // _BLOCK for side in grid.spacing.shape)
    return np.where(np.isfinite(grid.spacing), means[:, rows[:, None], columns], np.float32(np.nan))


def _nodes(window: Window, step: float) -> Array:
    x, y = (
        start + step * (np.arange(max(1, round(length / step))) + 0.5)
        for start, length in ((window.left, window.width), (window.top, window.height))
    )
    return np.dstack(np.meshgrid(x, y))
