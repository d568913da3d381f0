"""Areas as ImageJ selections."""

from pathlib import Path

import cv2
import numpy as np

from aocones.core.errors import InputError
from aocones.core.grid import StoredGrid
from aocones.core.types import Array, Mask
from aocones.formats.points.other_tools import blaming_the_file

ROI_SUFFIXES = (".roi", ".zip")
_FURTHEST_PX = 1e6
_MOVE = 0
"""The step of a Java path that starts an outline. ImageJ stores a selection with parts or holes as such a path."""
_LINE = 1
"""The step that draws a line to the next corner."""
_CLOSE = 4
"""The step that closes an outline."""


def read_area_rois(path: Path) -> list[tuple[str, list[Array]]]:
    """Each selection's name, and the x, y of the corners of its outlines. A point or a line is refused."""
    import roifile

    kinds = roifile.ROI_TYPE
    with blaming_the_file("an ImageJ selection"):
        rois = roifile.roiread(path)
        named = [(roi.name or path.stem, roi) for roi in (rois if isinstance(rois, list) else [rois])]
        areas = []
        for name, roi in named:
            if roi.roitype not in (kinds.RECT, kinds.OVAL, kinds.POLYGON, kinds.FREEHAND, kinds.TRACED):
                raise InputError(f"the selection {name!r} is a point or a line; draw round an area")
            # ImageJ numbers the corners of pixels.
            areas.append((name, [np.asarray(each, float) - 0.5 for each in roi.coordinates(multi=True)]))
    if not areas:
        raise InputError("it holds no selection")
    for name, outlines in areas:
        if not outlines or not all(len(each) > 2 and (np.abs(each) < _FURTHEST_PX).all() for each in outlines):
            raise InputError(f"the selection {name!r} encloses no area on an image")
    return areas


def encode_area_roi(
    mask: Mask, cell: int, name: str, grid: StoredGrid | None = None, corner: tuple[int, int] = (0, 0)
) -> bytes:
    """A selection of the cells of `mask`, which are `cell` pixels wide. There must be at least one.

    With a `grid`, it lies on the pixels as their file stores them. The mask starts at the pixel `corner`.
    """
    import roifile

    # An outline runs through the centres of pixels. At twice the size those are half a step inside the cells' edges.
    doubled = mask.repeat(2, 0).repeat(2, 1).view(np.uint8)
    outlines = [
        (outline[:, 0] + 1) // 2 * cell + corner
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
