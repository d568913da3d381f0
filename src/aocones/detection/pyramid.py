"""Cones of any size: read the image at the magnifications that each region needs, and combine the readings.

The network marks cones of about 3 to 30 px, best from 7 to 16, and is trained to stay silent on others. Each reading
is weighed by how much retina its cones account for, and by how well their size suits it. Two readings of large cones
err in different places, so their heat maps are averaged. An enlarged reading wins a region whole, or not at all.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import cv2
import numpy as np

from aocones.core.image import CELL
from aocones.core.points import values_at
from aocones.core.types import Array, Mask, Progress, Shape, no_progress
from aocones.detection.doubts import with_doubts
from aocones.detection.peaks import Peaks, strongest
from aocones.detection.regions import REGION, SPAN, Neighbourhoods
from aocones.detection.scan import Planes, Scan, Scanner
from aocones.detection.tiles import expand

_AS_GIVEN = Fraction(1)
"""The magnification at which every image is read first."""
_ENLARGED = Fraction(2)
"""The magnification for regions of small cones."""
_REDUCED = Fraction(3, 5)
"""The magnification for regions of large cones that are in doubt. It also averages the noise down."""
_SHRUNKEN = Fraction(2, 5)
"""The magnification for regions where few cones were found, which may hold large ones."""
_TRUST = {
    _AS_GIVEN: ((5, 8, 16, 27), (0.3, 1, 1, 0.2)),
    _ENLARGED: ((6, 10), (1, 0.3)),
    _REDUCED: ((9, 13, 27, 45), (0.2, 1, 1, 0.2)),
    _SHRUNKEN: ((14, 21), (0.2, 1)),
}
"""Per magnification, cone sizes in the image's pixels and the trust in a cone of that size."""
_FINE_SIZE = 7.2
"""Enlarging costs four times the work, so it is kept for regions of cones smaller than this."""
_DOUBTFUL, _FINE_SIZE_IN_DOUBT = 0.2, 14.0
"""Cones that are too fine for the first reading can look to it like larger ones, in speckle or among rods."""
_LARGE_SIZE = 15.0
_MOST_UNSURE = 0.04
"""Large cones are read again where more than this share of their retina lies under unsure marks."""
_LEAST_EVIDENCE = 0.002
"""About what one clear, large cone gives 100 px away."""
_FULL_EVIDENCE = 0.3
"""A mosaic read this well is not sought again in the shrunken image."""
_POOR_EVIDENCE = 0.15
"""Fine marks that give less than this may be the speckle or the noise on larger cones."""
_CONTRAST = 3
"""A reading's weight is its evidence to this power, so that one which fails does not dilute one which does not."""
_LEAST_WEIGHT = 0.05
_SMALLEST_SHRUNKEN = 16


def scan_pyramid(scanner: Scanner, progress: Progress = no_progress) -> Scan:
    """Read an image at each magnification that it needs."""
    shape, threshold = scanner.pixels.shape[:2], scanner.model.card.threshold
    first, planes = scanner.scan(_AS_GIVEN, progress=progress)
    readings = {_AS_GIVEN: (first, planes)}
    evidence = {_AS_GIVEN: _evidence(first, _AS_GIVEN, shape, threshold) + _LEAST_EVIDENCE}

    def read(zoom: Fraction, regions: Mask) -> None:
        if regions.any() and (zoom > 1 or min(shape) * zoom >= _SMALLEST_SHRUNKEN):
            # Evidence is gathered from around a region, so its surroundings are read too.
            around = cv2.dilate(regions.view(np.uint8), np.ones((SPAN,) * 2, np.uint8)).view(bool)
            readings[zoom] = scanner.scan(zoom, expand(around, REGION // CELL, first.ungradable.shape[:2]))
            evidence[zoom] = np.where(regions, _evidence(readings[zoom][0], zoom, shape, threshold), 0)

    read(_ENLARGED, _fine_regions(first, shape, _FINE_SIZE_IN_DOUBT))
    best = np.max(list(evidence.values()), axis=0)
    is_fine = _fine_regions(first, shape, _FINE_SIZE)
    may_be_speckle = is_fine & (best < _POOR_EVIDENCE)
    read(_SHRUNKEN, ((best < _FULL_EVIDENCE) & ~is_fine) | may_be_speckle)
    if _SHRUNKEN in evidence:
        # Shrunken, the clumps in fine speckle would pass for a few sure cones.
        evidence[_SHRUNKEN][is_fine & (evidence[_SHRUNKEN] < _POOR_EVIDENCE)] = 0
    has_large_cones = _unsure_large_regions(first.peaks, shape) | (evidence.get(_SHRUNKEN, 0 * best) > 0.2 * best)
    read(_REDUCED, has_large_cones | may_be_speckle)

    plain = [zoom for zoom in readings if zoom <= 1]
    scan = _averaged(scanner, [readings[zoom] for zoom in plain], np.array([evidence[zoom] for zoom in plain]))
    if _ENLARGED in readings:
        scan = _with_regions(
            scan, readings[_ENLARGED][0], evidence[_ENLARGED] > np.max([evidence[zoom] for zoom in plain], axis=0)
        )
    scan = Scan(with_doubts(scan.peaks, planes, scanner.model.card), scan.ungradable)
    return _without_speckle(scan, may_be_speckle, best, [evidence[zoom] for zoom in readings if zoom < 1])


def _without_speckle(scan: Scan, suspects: Mask, fine: Array, coarse: Sequence[Array]) -> Scan:
    """Poor fine marks are noise where they keep a region although larger cones show far better close by."""
    if not (suspects.any() and coarse):
        return scan
    here = np.max(coarse, axis=0)
    nearby = cv2.dilate(here.astype(np.float32), np.ones((SPAN,) * 2, np.uint8))
    is_noise = suspects & (here < 1.5 * fine) & (nearby > np.maximum(2 * fine, _POOR_EVIDENCE / 2))
    return Scan(scan.peaks, np.maximum(scan.ungradable, expand(is_noise, REGION // CELL, scan.ungradable.shape[:2])))


def _averaged(scanner: Scanner, readings: Sequence[tuple[Scan, Planes]], evidence: Array) -> Scan:
    """The first reading is the one as given, which stands wherever the others weigh next to nothing."""
    (first, planes), weights = readings[0], (evidence / evidence.max(axis=0)) ** _CONTRAST
    weights[weights < _LEAST_WEIGHT] = 0
    if not weights[1:].any():
        return first
    weights /= weights.sum(axis=0)
    (height, width), (rows, columns) = planes.heat.shape, planes.sizes.shape
    heat, sizes, ungradable = np.zeros_like(planes.heat), np.zeros_like(planes.sizes), np.zeros_like(planes.sizes)
    for weight, (scan, own) in zip(weights.astype(np.float32), readings, strict=True):
        if weight.any():
            cells = cv2.resize(weight, None, fx=REGION // CELL, fy=REGION // CELL, interpolation=cv2.INTER_LINEAR)
            cv2.accumulateProduct(own.heat, cv2.resize(cells, None, fx=CELL, fy=CELL)[:height, :width], heat)
            sizes += cells[:rows, :columns] * own.sizes
            ungradable += cells[:rows, :columns] * scan.ungradable
    averaged = replace(planes, heat=heat.clip(0, 1, out=heat), sizes=sizes)
    return Scan(scanner.peaks_in(averaged, scanner.imaged), ungradable)


def _with_regions(scan: Scan, other: Scan, regions: Mask) -> Scan:
    """`scan`, with these regions taken from `other`."""
    if not regions.any():
        return scan
    kept, taken = ~values_at(regions, scan.peaks.xy, REGION), values_at(regions, other.peaks.xy, REGION)
    peaks, cells = (
        Peaks.join([scan.peaks[kept], other.peaks[taken]]),
        expand(regions, REGION // CELL, scan.ungradable.shape[:2]),
    )
    return Scan(peaks[strongest(peaks)], np.where(cells, other.ungradable, scan.ungradable))


def _evidence(scan: Scan, zoom: Fraction, shape: Shape, threshold: float) -> Array:
    """Per region, roughly the share of the retina that clear cones cover."""
    peaks = scan.peaks[scan.peaks.scores > threshold]
    trust = np.interp(peaks.sizes, *_TRUST[zoom]) * (1 - values_at(scan.ungradable, peaks.xy, CELL))
    return _gather(peaks, trust * (peaks.scores * peaks.sizes / REGION) ** 2, shape)


def _fine_regions(scan: Scan, shape: Shape, size_in_doubt: float) -> Mask:
    """Where small cones outweigh the others, by more than a few strays could."""
    peaks = scan.peaks
    limits = np.where(values_at(scan.ungradable, peaks.xy, CELL) > _DOUBTFUL, size_in_doubt, _FINE_SIZE)
    margin = peaks.scores * np.clip(limits - peaks.sizes, -1, 1)
    return _gather(peaks, margin, shape) > 0.05


def _unsure_large_regions(peaks: Peaks, shape: Shape) -> Mask:
    """Where large cones outweigh the others, and enough of them are unsure to repay another reading."""
    areas = (peaks.sizes / REGION) ** 2
    is_large = _gather(peaks, areas * peaks.scores * np.clip(peaks.sizes - _LARGE_SIZE, -1, 1), shape) > _LEAST_EVIDENCE
    unsure = np.interp(peaks.scores, (0.06, 0.2, 0.5, 0.8), (0, 1, 1, 0))
    return is_large & (_gather(peaks, areas * (unsure - _MOST_UNSURE * peaks.scores), shape) > 0)


def _gather(peaks: Peaks, weights: Array, shape: Shape) -> Array:
    return Neighbourhoods(peaks.xy, shape).sums(weights)
