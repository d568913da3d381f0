"""Retina that had no cones already at the first visit."""

import cv2
import numpy as np

from aocones.core.types import Array, Mask
from aocones.mosaic.rasters import nearest_cone
from aocones.visits.patches import LARGE_PATCH
from aocones.visits.series import Series
from aocones.visits.tracks import EMPTY, FIRM

_CELL_RADIUS = 0.55
"""In spacings: about the radius of a disc with the area of a cone's cell."""
_LEAST_DEPTH = 3
"""In spacings. The middle of a vessel's shadow is nearer than this to its edge."""


def bare_at_first_visit(series: Series, later_marks: Array) -> Mask:
    """The gradable squares that no cone covers at any visit, where the gap is too wide for a few lone cones."""
    found, zones = series.first.found, series.zones
    firm = found.scores >= FIRM * series.first.clear_score
    own = np.ascontiguousarray(found.points.xy[firm])
    if not len(own):
        return np.zeros_like(series.gradable)
    on_grid = (np.vstack([own, later_marks[series.first.covers(later_marks)]]) + 0.5) / zones.cell - 0.5
    spacing = (found.sizes[firm] / zones.cell).astype(np.float32)[nearest_cone(on_grid[: len(own)], zones.shape)[0]]
    distance = nearest_cone(on_grid, zones.shape)[1]
    # On a grid that is coarser than the cones, the nearest one is known only to within a square.
    core = series.gradable & (distance > np.maximum(EMPTY * spacing, 2))
    from_core = cv2.distanceTransform((~core).view(np.uint8), cv2.DIST_L2, 5)
    bare: Mask = series.gradable & (from_core <= (EMPTY - _CELL_RADIUS) * spacing)
    return bare


def is_lesion_by_itself(series: Series, bare: Mask) -> bool:
    """Whether bare squares in which no cones were seen to go are too many and too wide to be anything else."""
    spacing = series.spacing_px / series.zones.cell
    if np.count_nonzero(bare) < LARGE_PATCH * spacing**2:
        return False
    return bool(cv2.distanceTransform(np.pad(bare, 1).view(np.uint8), cv2.DIST_L2, 5).max() > _LEAST_DEPTH * spacing)
