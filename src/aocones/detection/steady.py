"""Reading an image's candidates with as much care as it needs."""

from dataclasses import replace

import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import CELL
from aocones.core.types import Array, Mask, Progress, no_progress
from aocones.detection.framing import Framing
from aocones.detection.model import Model
from aocones.detection.peaks import Peaks
from aocones.detection.pyramid import scan_pyramid
from aocones.detection.quality import find_areas
from aocones.detection.scan import Scan, Scanner

_SMALL_FIELD_PX = 512**2
"""The area of the box round the retina. Eight readings of so much take about as long as one of a camera's frame."""
_UNSURE_SCORES = 0.5, 2
"""As multiples of the threshold."""
_UNSURE_DOUBTS = 0.2, 0.8


def read_steadily(model: Model, pixels: Array, imaged: Mask, progress: Progress) -> tuple[Peaks, Areas]:
    """As `read_once`, but a small field that is in doubt is read again every way up."""
    framing = Framing.round(imaged)
    if framing.area > _SMALL_FIELD_PX:
        return read_once(model, pixels, imaged, progress)
    scan = scan_pyramid(Scanner(framing.cut(pixels), framing.cut(imaged), model), progress)
    if _unsure_share(scan, framing.cut(imaged), model.card.threshold) > model.card.limits.most_unsure:
        framing = Framing.of(pixels, imaged)
        scan = scan_pyramid(Scanner(framing.cut(pixels), framing.cut(imaged), model, every_way_up=True))
    return _candidates(scan, framing, imaged, model)


def read_once(model: Model, pixels: Array, imaged: Mask, progress: Progress = no_progress) -> tuple[Peaks, Areas]:
    """Every peak in the gradable area, and the image's areas."""
    framing = Framing.as_it_is(imaged.shape)
    scan = scan_pyramid(Scanner(framing.cut(pixels), framing.cut(imaged), model), progress)
    return _candidates(scan, framing, imaged, model)


def _unsure_share(scan: Scan, imaged: Mask, threshold: float) -> float:
    """The share of the marks or of the area, whichever is more, that another reading could well decide otherwise."""
    scores, doubts = scan.peaks.scores / threshold, scan.ungradable[imaged[::CELL, ::CELL]]
    marks = _count_between(scores, *_UNSURE_SCORES) / max(int(np.sum(scores > 1)), 1)
    return min(1, max(marks, _count_between(doubts, *_UNSURE_DOUBTS) / max(doubts.size, 1)))


def _count_between(values: Array, low: float, high: float) -> int:
    return int(np.count_nonzero((values > low) & (values < high)))


def _candidates(scan: Scan, framing: Framing, imaged: Mask, model: Model) -> tuple[Peaks, Areas]:
    areas = find_areas(framing.cut(imaged), scan.ungradable, scan.peaks, model.card.limits.certain_doubt)
    peaks = scan.peaks[areas.gradable_at(scan.peaks.xy)]
    gradable = framing.restore_mask(areas.gradable, imaged.shape)
    return replace(peaks, xy=framing.restore_xy(peaks.xy)), Areas(imaged, gradable, areas.doubt)
