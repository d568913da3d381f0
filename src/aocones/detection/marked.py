"""Cones that people have marked, as a detection. No network is run."""

import math
from dataclasses import replace

import cv2
import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.errors import InputError
from aocones.core.image import PixelSource
from aocones.core.points import UNMARKED_BORDER, Points, cells_under, grid_shape
from aocones.core.types import Array, Mask, Progress, Shape
from aocones.detection.peaks import Peaks
from aocones.detection.quality import judge
from aocones.detection.sources import read_imaged
from aocones.detection.tiles import expand
from aocones.mosaic.rasters import nearest_cone
from aocones.mosaic.sizes import sizes_from_spacing

_MOST_ON_PADDING = 0.1
"""Of the marks. Graders mark up to the very edge of the retina, but with more than this the file is another image's."""
_BARE_SPACINGS = 3.0
"""A place is bare when its nearest mark is this many spacings away, and `UNMARKED_BORDER` more."""
_OWN_SPACINGS = 0.5
"""How far the area of the outermost marks reaches beyond them, so that the marked part has its true density."""
_MOST_CELLS = 4_000_000
"""Bare retina is sought on a grid of at most this many cells, which takes about 200 MB."""


def cones_from_marks(xy: Array, scores: Array | None = None) -> Peaks:
    """From the top row down. A point given twice is one cone, and a mark with no score counts as sure."""
    once = np.unique(xy[:, ::-1], axis=0, return_index=True)[1]
    return Peaks(xy[once], np.ones(len(once)) if scores is None else scores[once], sizes_from_spacing(xy[once]))


def judged(cones: Peaks, areas: Areas, shape: Shape, um_per_px: float | None, accepted: bool) -> Detection:
    """The cones with their status, and with no interval, since no model's calibration applies to them."""
    points, verdict = Points(cones.xy, shape, um_per_px), judge(areas, cones, um_per_px)
    return Detection(points, cones.scores, cones.sizes, None, areas, *verdict, accepted=accepted)


def from_marks(image: PixelSource, xy: Array, progress: Progress) -> tuple[Detection, PixelSource]:
    """As `detect_in`, with a laboratory's marks in place of a model's.

    A gap among the marks is retina with no cones. A wide bare part that reaches the edge of the imaged retina may
    never have been marked, so it is ungradable until a grader says what is there.
    """
    reading, cones = read_imaged(image, progress), cones_from_marks(xy)
    imaged, cell = reading.areas.imaged, reading.areas.cell
    marked = cells_under(imaged, cones.xy, cell)
    if (strays := np.count_nonzero(~imaged[marked])) > max(_MOST_ON_PADDING * len(cones), 1):
        raise InputError(f"{strays:,} of its {len(cones):,} points lie on padding; check that it belongs to this image")
    imaged[marked] = True
    gradable = imaged & ~_unmarked_margins(imaged, cell, cones) if len(cones) else imaged.copy()
    gradable[marked] = True
    found = judged(cones, Areas(imaged, gradable, cell=cell), image.shape, image.um_per_px, accepted=True)
    return replace(found, pixels=reading.image.overview()), reading.image


def _unmarked_margins(imaged: Mask, cell: int, cones: Peaks) -> Mask:
    """On the grid of `imaged`, the wide bare parts that touch padding or the image's edge."""
    step = math.ceil(math.sqrt(imaged.size / _MOST_CELLS))
    shown, px = imaged[::step, ::step], cell * step
    nearest, distance = nearest_cone((cones.xy + 0.5) / px - 0.5, grid_shape(imaged.shape, step))
    spacing = cones.sizes[nearest].astype(np.float32) / px
    reach = _BARE_SPACINGS * spacing + UNMARKED_BORDER / px
    if not (bare := shown & (distance > reach)).any():
        return np.zeros_like(imaged)
    # Grown back towards the marks, a bare part ends where the cells of the outermost marks do.
    from_bare = cv2.distanceTransform((~bare).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    grown = (from_bare < reach - _OWN_SPACINGS * spacing) & (distance > _OWN_SPACINGS * spacing) & shown
    parts = np.asarray(cv2.connectedComponents(grown.view(np.uint8))[1], np.int32)
    inner = cv2.erode(shown.astype(np.uint8), np.ones((3, 3), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return expand(np.isin(parts, parts[grown & (inner == 0)]), step, imaged.shape[:2])
