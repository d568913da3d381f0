"""The retina that a later visit is the first to show. A short first session must not hide what happens there."""

from collections.abc import Sequence

import numpy as np

from aocones.core.points import grid_shape
from aocones.core.types import Array, Mask
from aocones.detection.tiles import expand
from aocones.registration.warp import Warp
from aocones.visits.visit import Visit

NOTABLE_SHARE = 0.25
"""Of an image's cones. Images that are aimed at one place seldom differ by more."""
_FEWEST_CONES, _MANY_CONES = 500, 10_000
"""New retina is followed if it has the first and that share, or the second whatever its share."""
_STEP_CELLS = 8


def followed_already(later: Visit, earlier: Sequence[tuple[Visit, Warp]]) -> Mask | None:
    """The cells of the later image's areas that the earlier images cover. None if too little else is left to follow.

    Each warp leads from its earlier image to the later one.
    """
    new = int(np.count_nonzero(~_covered(later.xy, earlier)))
    if new < min(max(_FEWEST_CONES, NOTABLE_SHARE * len(later.xy)), _MANY_CONES):
        return None
    areas = later.found.areas
    shape = grid_shape(areas.imaged.shape, _STEP_CELLS)
    centres = (np.indices(shape)[::-1].reshape(2, -1).T + 0.5) * _STEP_CELLS * areas.cell - 0.5
    return expand(_covered(centres, earlier).reshape(shape), _STEP_CELLS, areas.imaged.shape[:2])


def new_share(later: Visit, earlier: Visit, warp: Warp) -> float:
    """The share of the later image's cones that lie beyond the earlier image."""
    return float(np.mean(~_covered(later.xy, [(earlier, warp)])))


def _covered(xy: Array, earlier: Sequence[tuple[Visit, Warp]]) -> Mask:
    return np.asarray(np.any([visit.covers(warp.backward(xy)) for visit, warp in earlier], axis=0))
