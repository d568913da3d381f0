"""An area as an ImageJ selection."""

import cv2
import numpy as np

from aocones.core.grid import StoredGrid
from aocones.core.types import Mask

_MOVE = 0
"""The step of a Java path that starts an outline. ImageJ stores a selection with parts or holes as such a path."""
_LINE = 1
"""The step that draws a line to the next corner."""
_CLOSE = 4
"""The step that closes an outline."""


def encode_area_roi(mask: Mask, cell: int, name: str, grid: StoredGrid | None = None) -> bytes:
    """A selection of the cells of `mask`, which are `cell` pixels wide. There must be at least one.

    With a `grid`, it lies on the pixels as their file stores them.
    """
    import roifile

    # An outline runs through the centres of pixels. At twice the size those are half a step inside the cells' edges.
    doubled = mask.repeat(2, 0).repeat(2, 1).view(np.uint8)
    outlines = [
        (outline[:, 0] + 1) // 2 * cell
        for outline in cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    ]
    if grid:
        outlines = [np.rint(grid.to_stored(corners - 0.5) + 0.5).astype(int) for corners in outlines]
    steps = []
    for corners in outlines:
        kinds = np.append(_MOVE, np.full(len(corners) - 1, _LINE))
        steps += [np.column_stack([kinds, corners]).ravel(), np.array([_CLOSE])]
    path, corners = np.concatenate(steps).astype(np.float32), np.vstack(outlines)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    roi = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, name=name, left=left, top=top, right=right, bottom=bottom)
    roi.shape_roi_size, roi.multi_coordinates = len(path), path
    return roi.tobytes()
