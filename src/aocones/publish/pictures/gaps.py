"""The outlines of the places where no cones are seen. A map of local density smooths the small ones away."""

import cv2
import numpy as np

from aocones.core.detection import Detection
from aocones.core.neighbours import quick_tree
from aocones.core.threads import thread_count
from aocones.core.types import Array, Mask

GAP_CONES = 15
"""About how many cones the smallest gap would hold."""
_GAP_SPACINGS = 2
"""A place this far from every cone lies in a gap. Single cones that are dark or lost leave none."""
_MOST_PLACES = 6e6
_ROWS_AT_ONCE = 200
_LEAST_RADIUS = 0.007
"""As a share of the image's longer side: an outline is never too small to see."""


def gap_outlines(found: Detection) -> list[Array]:
    """The x, y of each outline's corners. Padding, and retina that a grader called hidden, make no gap.

    Nor does a mostly ungradable stretch at the edge. Most healthy images have one, and a map shows it in grey.
    """
    if not len(found.points):
        return []
    shape, spacing, areas = found.points.shape, float(np.quantile(found.sizes, 0.1)), found.areas
    step = max(0.7 * spacing, (shape[0] * shape[1] / _MOST_PLACES) ** 0.5)
    step = min(step, *shape)
    y, x = (np.arange(step / 2, side, step) - 0.5 for side in shape)
    cones = quick_tree(found.points.xy)
    imaged, gradable, in_gap = np.zeros((3, len(y), len(x)), bool)
    for top in range(0, len(y), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        places = np.dstack(np.meshgrid(x, y[rows])).reshape(-1, 2)
        imaged[rows], gradable[rows] = (at(places).reshape(-1, len(x)) for at in (areas.imaged_at, areas.gradable_at))
        shown = imaged[rows].ravel() & ~areas.hidden_at(places)
        distances, nearest = cones.query(places[shown], workers=thread_count())
        shown[shown] = distances > _GAP_SPACINGS * found.sizes[nearest]
        in_gap[rows] = shown.reshape(-1, len(x))
    reach = round(max(_GAP_SPACINGS * spacing, _LEAST_RADIUS * max(shape)) / step)
    widened = cv2.dilate(in_gap.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2))
    widened[_at_smeared_edges(widened, in_gap, imaged, gradable)] = 0
    outlines = cv2.findContours(widened, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [(cv2.approxPolyDP(each, 0.7, True).reshape(-1, 2) + 0.5) * step - 0.5 for each in outlines]


def _at_smeared_edges(widened: Array, in_gap: Mask, imaged: Mask, gradable: Mask) -> Mask:
    """The parts of `widened` that reach padding or the image's border, and whose gaps are mostly ungradable."""
    labels = np.asarray(cv2.connectedComponents(widened)[1], np.intp)
    outside = ~imaged
    outside[[0, -1]] = outside[:, [0, -1]] = True
    edge, graded, ungraded = (
        np.bincount(labels[where], minlength=labels.max() + 1)
        for where in (outside, in_gap & gradable, in_gap & ~gradable)
    )
    smeared: Mask = ((edge > 0) & (ungraded > graded))[labels]
    return smeared
