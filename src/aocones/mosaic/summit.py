"""The top of a density map: the places that are so dense that the true peak could be at or beside them."""

from dataclasses import replace

import numpy as np

from aocones.core.neighbours import quick_tree
from aocones.core.types import Array, Mask
from aocones.mosaic.cells import Cells
from aocones.mosaic.maps import NEAREST_CELLS, Map, Peak

_LEVEL = 0.9
"""Of the peak. A patch that hides a higher peak has a rim at least this dense."""
_CREST_LEVEL = 0.97
"""Of the peak. Where the map is cut off at this height, it may go on rising."""
_CORE_REACH = 0.75
"""Of the reach: a place's own cones, less the outer ring or two. Set on simulated foveas with a blurred patch."""
_LEAST_WIDENING = 1.02
"""Half of the growth in spacing that goes with the fall in density that a foveal centre must show."""


class Summit:
    """In pixels."""

    def __init__(self, whole: Map, peak: Peak) -> None:
        self.peak, self._whole = peak, whole
        self.spacing = (2 / 3**0.5 / peak.density) ** 0.5
        """Of a regular mosaic at the peak's density."""
        self.reach = (NEAREST_CELLS / np.pi / peak.density) ** 0.5
        """The radius of the cones that give one place its density."""
        self.top = self._above(_LEVEL)
        """The x, y of the densest places."""
        self.crest = self._above(_CREST_LEVEL)
        """The x, y of those that are all but as dense as the peak."""
        self._is_around = self._near_top(whole.nodes)

    @property
    def around(self) -> Array:
        """The x, y of the places whose cones bear on the density at the top."""
        places: Array = self._whole.nodes[self._is_around]
        return places

    @property
    def core(self) -> Array:
        """The x, y of the places whose cones bear most on the density at the crest."""
        around = self.around
        places: Array = around[quick_tree(self.crest).query(around)[0] < _CORE_REACH * self.reach]
        return places

    @property
    def unmapped(self) -> Array:
        """The x, y of the places round the top that have no density."""
        places: Array = self._whole.nodes[self._is_around & np.isnan(self._whole.density)]
        return places

    def has_closer_cones(self, cells: Cells) -> bool:
        """Whether cones are packed more closely here than elsewhere, as they are not in an island of spared cones."""
        near = self._near_top(cells.xy, self.reach / 2)
        here, elsewhere = (cells.nearest[cells.bound & part] for part in (near, ~near))
        return bool(len(here) and len(elsewhere) and np.median(elsewhere) > _LEAST_WIDENING * np.median(here))

    def removed(self) -> Map:
        """The map with no values round the top. Lesions there stay, as places with a density but no spacing."""
        unknown = self._is_around & np.isfinite(self._whole.spacing)
        density, spacing = (np.where(unknown, np.nan, plane) for plane in (self._whole.density, self._whole.spacing))
        return replace(self._whole, density=density, spacing=spacing)

    def _above(self, level: float) -> Array:
        return np.vstack(
            [self._whole.nodes[self._whole.density > level * self.peak.density], [self.peak.x, self.peak.y]]
        )

    def _near_top(self, places: Array, reach: float | None = None) -> Mask:
        near: Mask = np.isfinite(quick_tree(self.top).query(places, distance_upper_bound=reach or self.reach)[0])
        return near
