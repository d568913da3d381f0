"""The classical baseline: bright maxima, thinned along the short edges of their Delaunay triangulation."""

import cv2
import numpy as np
from scipy.spatial import Delaunay, QhullError

from aocones.core.types import Array, Mask
from aocones.detection.peaks import find_maxima
from aocones.mosaic.fourier import row_spacing_px

_SPACING_WITHOUT_RING = 8.0
_DETAIL = 0.13
"""The SD of the band-pass filter's narrow blur, as a share of the row spacing."""
_SHADING = 0.5
"""The SD of its wide blur, which is subtracted."""
_LEAST_CONTRAST = -0.6
"""In SDs of the filtered image. A dim cone between bright ones lies below the mean."""
_SHORT_EDGE = 0.6
_ROUNDS = 3


def find_by_triangulation(pixels: Array, imaged: Mask) -> tuple[Array, Array]:
    """Positions, and scores from 0 to 1 for their contrast. The one setting, spacing, is read from the spectrum."""
    spacing = row_spacing_px(pixels, imaged) or _SPACING_WITHOUT_RING
    shown = pixels[imaged].astype(np.float64)
    values = np.zeros(pixels.shape, np.float32)
    values[imaged] = (shown - shown.mean()) / (shown.std() or 1)
    detail, shading = (cv2.GaussianBlur(values, (0, 0), share * spacing) for share in (_DETAIL, _SHADING))
    contrast: Array = detail - shading
    contrast /= contrast[imaged].std() or 1
    xy, heights = find_maxima(np.exp(contrast.clip(-20, 20)), imaged, np.exp(_LEAST_CONTRAST))
    for _ in range(_ROUNDS):
        kept = ~_crowded(xy, heights)
        xy, heights = xy[kept], heights[kept]
    return xy, heights / (1 + heights)


def _crowded(xy: Array, heights: Array) -> Mask:
    """The weaker end of each edge that is much shorter than the others at its two ends."""
    crowded = np.zeros(len(xy), bool)
    try:
        starts, second = Delaunay(xy).vertex_neighbor_vertices
    except QhullError, ValueError:
        return crowded
    edges = np.diff(starts)
    first = np.repeat(np.arange(len(xy)), edges)
    lengths = np.hypot(*(xy[first] - xy[second]).T)
    # Edges along the hull are long, and must not make every true neighbour look close.
    usual = np.bincount(first, np.minimum(lengths, 1.5 * np.median(lengths)), len(xy)) / np.maximum(edges, 1)
    short = lengths < _SHORT_EDGE * (usual[first] + usual[second]) / 2
    crowded[first[short & (heights[first] < heights[second])]] = True
    return crowded
