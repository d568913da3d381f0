"""Cones that people have marked, as a detection. No network is run."""

import math
from dataclasses import replace

import cv2
import numpy as np

from aocones.core.detection import Areas, Detection, Status
from aocones.core.errors import InputError
from aocones.core.image import PixelSource
from aocones.core.points import UNMARKED_BORDER, Points, cells_under, grid_shape, values_at
from aocones.core.types import Array, Mask, Progress, Shape
from aocones.core.window import Window
from aocones.detection.peaks import Peaks
from aocones.detection.quality import judge
from aocones.detection.sources import read_imaged
from aocones.detection.tiles import expand
from aocones.mosaic.fourier import row_spacing_px
from aocones.mosaic.rasters import nearest_cone
from aocones.mosaic.sizes import sizes_from_spacing

_MOST_ON_PADDING = 0.1
"""Of the marks. Graders mark up to the very edge of the retina, but with more than this the file is another image's."""
_BARE_SPACINGS = 1.5
"""A place is bare when its nearest mark is this far. None is in a mosaic that has lost only single cones."""
_INWARD_SPACINGS = 3.0
"""Bare retina that stays within this of the edge, and `UNMARKED_BORDER` more, is the border that graders skip."""
_OWN_SPACINGS = 0.5
"""How far the area of the outermost marks reaches beyond them, so that the marked part has its true density."""
_MOST_CELLS = 4_000_000
"""Bare retina is sought on a grid of at most this many cells, which takes about 200 MB."""
_SAMPLE_SIDE = 512
"""Of the part of the image in which the marks are checked against its pixels."""
_FEWEST_CHECKED = 50
"""With fewer marks there, a wrong file can fit by chance."""
_LEAST_FIT = 0.5
"""In SDs of the image's detail. Cunefare's training marks give over 0.9, and those of another crop under 0.4."""


def cones_from_marks(xy: Array, scores: Array | None = None) -> Peaks:
    """From the top row down. A point given twice is one cone, and a mark with no score counts as sure."""
    once = np.unique(xy[:, ::-1], axis=0, return_index=True)[1]
    return Peaks(xy[once], np.ones(len(once)) if scores is None else scores[once], sizes_from_spacing(xy[once]))


def judged(cones: Peaks, areas: Areas, shape: Shape, um_per_px: float | None, accepted: bool) -> Detection:
    """The cones with their status, and with no interval, since no model's calibration applies to them."""
    points, verdict = Points(cones.xy, shape, um_per_px), judge(areas, cones, um_per_px, is_marked=accepted)
    return Detection(points, cones.scores, cones.sizes, None, areas, *verdict, accepted=accepted)


def from_marks(image: PixelSource, xy: Array, progress: Progress) -> tuple[Detection, PixelSource]:
    """As `detect_in`, with a laboratory's marks in place of a model's.

    A gap among the marks is retina with no cones. A bare part that runs in from the edge of the imaged retina may
    never have been marked, so it is ungradable until a grader says what is there.
    """
    # Graders mark up to the very edge of the padding.
    reading, cones = read_imaged(image, progress, fringe=0), cones_from_marks(xy)
    imaged, cell = reading.areas.imaged, reading.areas.cell
    marked = cells_under(imaged, cones.xy, cell)
    if (strays := np.count_nonzero(~imaged[marked])) > max(_MOST_ON_PADDING * len(cones), 1):
        raise InputError(f"{strays:,} of its {len(cones):,} points lie on padding; check that it belongs to this image")
    imaged[marked] = True
    gradable = imaged & ~unmarked_margins(imaged, cell, cones) if len(cones) else imaged.copy()
    gradable[marked] = True
    found = judged(cones, Areas(imaged, gradable, cell=cell), image.shape, image.um_per_px, accepted=True)
    if _misses_the_cones(reading.image, found):
        reason = "the marks do not lie on the image's cones; check that the points file is this image's, as x, y"
        found = replace(found, status=Status.DISPUTED, reason=reason)
    return replace(found, pixels=reading.image.overview()), reading.image


def unmarked_margins(imaged: Mask, cell: int, cones: Peaks) -> Mask:
    """On the grid of `imaged`, the bare parts that run in from padding or the image's edge. There must be a cone."""
    step = math.ceil(math.sqrt(imaged.size / _MOST_CELLS))
    shown, px = imaged[::step, ::step], cell * step
    nearest, distance = nearest_cone((cones.xy + 0.5) / px - 0.5, grid_shape(imaged.shape, step))
    spacing = cones.sizes[nearest].astype(np.float32) / px
    # In the largest montages one cell holds several cones, of which only one is found.
    bare = shown & (distance > np.maximum(_BARE_SPACINGS * spacing, 1))
    from_edge = _depth(np.pad(shown, 1))[1:-1, 1:-1]
    parts = np.asarray(cv2.connectedComponents(bare.view(np.uint8))[1], np.int32)
    is_inward = np.maximum(from_edge, distance) > _INWARD_SPACINGS * spacing + UNMARKED_BORDER / px
    margins = np.isin(parts, np.intersect1d(parts[bare & (from_edge < 2)], parts[bare & is_inward]))
    if not margins.any():
        return np.zeros_like(imaged)
    # Grown back towards the marks, a bare part ends where the cells of the outermost marks do.
    grown = _depth(~margins) < (_BARE_SPACINGS - _OWN_SPACINGS) * spacing
    return expand(grown & shown, step, imaged.shape[:2])


def _depth(mask: Mask) -> Array:
    """How far each cell lies from the nearest that is outside the mask."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _misses_the_cones(image: PixelSource, found: Detection) -> bool:
    """Whether the image shows a mosaic, and the marks lie neither on its bright spots nor on its slopes."""
    xy = found.points.xy
    if len(xy) < _FEWEST_CHECKED:
        return False
    window = Window.around(xy[len(xy) // 2], _SAMPLE_SIDE).within(Window.of(image.shape))
    rows, columns = window.slices()
    held, usable = window.holds(xy), found.areas.gradable_pixels(rows, columns)
    pixels = image.crop(rows, columns).pixels.astype(np.float64)
    if np.count_nonzero(held) < _FEWEST_CHECKED or not row_spacing_px(pixels, usable := usable & np.isfinite(pixels)):
        return False
    size, filled = float(np.median(found.sizes[held])), np.where(usable, pixels, pixels[usable].mean())
    detail = cv2.GaussianBlur(filled, (0, 0), 0.1 * size) - cv2.GaussianBlur(filled, (0, 0), 0.5 * size)
    places = xy[held] - (columns.start, rows.start)
    spot, *slopes = (values_at(plane, places).mean() / plane[usable].std() for plane in (detail, *np.gradient(detail)))
    return bool(max(abs(spot), np.hypot(*slopes)) < _LEAST_FIT)
