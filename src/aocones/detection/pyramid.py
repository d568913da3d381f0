"""Cones of any size: read the image at up to three magnifications, and let the best reading win each region.

The network marks cones of about 3 to 30 px, best from 7 to 22, and is trained to stay silent on others. Each
reading is weighed by how much retina its cones account for, and by how well their size suits it.
"""

from fractions import Fraction

import cv2
import numpy as np

from aocones.core.image import CELL
from aocones.core.points import cells_under, grid_shape, values_at
from aocones.core.types import Array, Mask, Progress, Shape, no_progress
from aocones.detection.peaks import Peaks, strongest
from aocones.detection.scan import Scan, Scanner
from aocones.detection.tiles import expand

_AS_GIVEN = Fraction(1)
"""The magnification at which every image is read first."""
_ENLARGED = Fraction(2)
"""The magnification for regions of small cones."""
_SHRUNKEN = Fraction(2, 5)
"""The magnification for regions where few cones were found, which may hold large ones."""
_TRUST = {
    _AS_GIVEN: ((5, 8, 18, 27), (0.3, 1, 1, 0.2)),
    _ENLARGED: ((6, 10), (1, 0.3)),
    _SHRUNKEN: ((18, 27), (0.2, 1)),
}
"""Per magnification, cone sizes in the image's pixels and the trust in a cone of that size."""
_FINE_SIZE = 7.2
"""Enlarging costs four times the work, so it is kept for regions of cones smaller than this."""
_REGION = 16
"""The side, in pixels, of the squares that each take one magnification."""
_REGION_SIGMA = 48
"""The SD, in pixels, of the neighbourhood whose cones decide which."""
_EVIDENCE_KERNEL = 15
_LEAST_EVIDENCE = 0.002
"""About what one clear, large cone gives 100 px away."""
_FULL_EVIDENCE = 0.3
"""A mosaic read this well is not sought again in the shrunken image."""
_SMALLEST_SHRUNKEN = 16


def scan_pyramid(scanner: Scanner, progress: Progress = no_progress) -> Scan:
    """Read an image at each magnification that it needs, and keep the best reading of each region."""
    shape, threshold = scanner.pixels.shape[:2], scanner.model.card.threshold
    first = scanner.scan(_AS_GIVEN, progress=progress)
    cells = first.ungradable.shape[:2]
    scans, evidence = [first], [_evidence(first.peaks, _AS_GIVEN, shape, threshold) + _LEAST_EVIDENCE]

    fine = _fine_regions(first.peaks, shape)
    unexplained = (evidence[0] < _FULL_EVIDENCE) & (min(shape) * _SHRUNKEN >= _SMALLEST_SHRUNKEN)
    for zoom, regions in ((_ENLARGED, fine), (_SHRUNKEN, unexplained & ~fine)):
        if regions.any():
            # Evidence is gathered from around a region, so its surroundings are read too.
            around = cv2.dilate(regions.view(np.uint8), np.ones((_EVIDENCE_KERNEL,) * 2, np.uint8))
            scans.append(scanner.scan(zoom, expand(around.view(bool), _REGION // CELL, cells)))
            evidence.append(np.where(regions, _evidence(scans[-1].peaks, zoom, shape, threshold), 0))
    winners = np.argmax(evidence, axis=0).astype(np.uint8)
    if not winners.any():
        return first
    peaks = Peaks.join(
        [scan.peaks[values_at(winners, scan.peaks.xy, _REGION) == number] for number, scan in enumerate(scans)]
    )
    ungradable = np.choose(expand(winners, _REGION // CELL, cells), [scan.ungradable for scan in scans])
    return Scan(peaks[strongest(peaks)], ungradable)


def _evidence(peaks: Peaks, zoom: Fraction, shape: Shape, threshold: float) -> Array:
    """Per region, roughly the share of the retina that clear cones cover."""
    trust = np.interp(peaks.sizes, *_TRUST[zoom]) * (peaks.scores > threshold)
    return _gather(peaks, trust * (peaks.scores * peaks.sizes / _REGION) ** 2, shape)


def _fine_regions(peaks: Peaks, shape: Shape) -> Mask:
    """Where small cones outweigh the others, by more than a few strays could."""
    margin = peaks.scores * np.clip(_FINE_SIZE - peaks.sizes, -1, 1)
    return _gather(peaks, margin, shape) > 0.05


def _gather(peaks: Peaks, weights: Array, shape: Shape) -> Array:
    totals = np.zeros(grid_shape(shape, _REGION), np.float32)
    np.add.at(totals, cells_under(totals, peaks.xy, _REGION), weights.astype(np.float32))
    return cv2.GaussianBlur(totals, (_EVIDENCE_KERNEL,) * 2, _REGION_SIGMA / _REGION, borderType=cv2.BORDER_REFLECT)
