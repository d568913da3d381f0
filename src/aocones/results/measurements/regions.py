"""Measuring a whole image, or a window or a band on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

from aocones.core.choices import Device
from aocones.core.detection import Areas, Detection, Status
from aocones.core.image import PixelSource, is_huge
from aocones.core.scale import Scale
from aocones.core.traits import Traits
from aocones.core.window import Window
from aocones.detection.card import ModelIdentity
from aocones.detection.interval import count_interval
from aocones.detection.peaks import Peaks
from aocones.detection.quality import allow_for_faint, judge_part
from aocones.mosaic.cells import Cells, find_cells
from aocones.mosaic.faint import MOST_FAINT_SHARE, faint_share
from aocones.mosaic.fourier import row_spacing_px
from aocones.mosaic.meridians import Band
from aocones.mosaic.metrics import measure_cells
from aocones.results.grading.verdicts import WindowReview
from aocones.results.measurements.figures import ConeCount, MainMetrics, Region, Spectrum
from aocones.results.measurements.traits import count_classes, sum_up_diameters

if TYPE_CHECKING:
    from aocones.results.measurements.places import Places

_LEAST_TOLD_SHARE = 0.01
"""Less of a window than this moves its density by under 1%."""
MAIN_METRICS = tuple(field.name for field in fields(MainMetrics) if field.name != "metrics_note")


@dataclass(frozen=True, eq=False)
class MarkedImage:
    """An image with its cones, ready to be measured."""

    found: Detection
    scale: Scale | None
    image: PixelSource | None
    """None if its file is gone or has changed."""
    model: ModelIdentity | None = None
    """It gives windows their intervals. None for marks that people have made."""
    is_altered: Callable[[Window], bool] = lambda window: False
    """Whether a grader has changed the cones in a window so much that its pixels would give another density."""
    device: Device = "cpu"
    """Where to run any further pass of the network over the image."""
    uncorrected: Detection | None = None
    """The cones that a grader began from, if `found` has corrections."""
    places: Places | None = None
    """Where its windows stay, if `found` has corrections."""
    review_of: Callable[[Window], WindowReview] = lambda window: WindowReview()

    def spectrum(self, window: Window) -> Spectrum | None:
        """As `measure_spectrum`, but withheld where the pixels are missing or no longer stand for the marks."""
        if is_huge(window.height, window.width):
            return None
        if self.is_altered(window):
            return Spectrum(withheld="the image's spectrum ignores the corrections")
        if self.image is None:
            return Spectrum(withheld="the image is missing or has changed, or an earlier release counted its layers")
        return measure_spectrum(self.image, self.found.areas, window)


def measure_spectrum(image: PixelSource, areas: Areas | None, window: Window) -> Spectrum | None:
    """Of the gradable pixels in `window`. None for a huge window, whose cones have no one spacing."""
    if is_huge(window.height, window.width):
        return None
    rows, columns = (slice(*span.indices(side)) for span, side in zip(window.slices(), image.shape, strict=True))
    usable = areas.gradable_pixels(rows, columns) if areas else None
    return Spectrum(row_spacing_px(image.crop(rows, columns).pixels, usable))


def measure_whole(found: Detection, cells: Cells) -> Region:
    """`cells` are those of all the cones in `found`."""
    count = count_of(found, found.count)
    region = Region(found.status, found.reason, count, _metrics(cells, Window.of(found.points.shape), found))
    return _with_traits(region, found.traits)


def count_of(found: Detection, cones: float) -> ConeCount:
    """The count of a whole image that holds so many cones."""
    return ConeCount(cones, found.count_interval, found.areas.coverage, _faint_fraction(Peaks.of(found), found))


def measure_reviewed(
    found: Detection, window: Window, review: WindowReview, model: ModelIdentity | None, uncorrected: Detection | None
) -> Region:
    """As `measure_window`. A grader who accepts a window vouches for it as for an image, and one who rejects it leaves
    it with no count, since zero would read as total loss.
    """
    if review.reason:
        return Region(Status.UNGRADABLE, f"the grader marked it ungradable: {review.reason}")
    if review.review == "accepted":
        status = Status.OK if found.status == Status.DISPUTED else found.status
        found, model = replace(found, accepted=True, status=status), None
    region = measure_window(found, window, model, uncorrected)
    coverage = found.areas.coverage_of(window)
    if review.review != "rejected" and (hidden := coverage.hidden_px / max(coverage.imaged_px, 1)) >= _LEAST_TOLD_SHARE:
        note = f"the grader marked the cones in {hidden:.0%} of the window as hidden, and not lost"
        return replace(region, message="; ".join(filter(None, (region.message, note))))
    return region


def measure_window(
    found: Detection, window: Window, model: ModelIdentity | None, uncorrected: Detection | None = None
) -> Region:
    """`model` gives the interval; it is None for marks that people have made. `uncorrected` is as in `MarkedImage`."""
    cones, coverage = Peaks.of(found)[window.holds(found.points.xy)], found.areas.coverage_of(window)
    interval, whole = None, uncorrected or found
    if model and model.interval and whole.count_interval and coverage.gradable_px:
        # Peaks under the threshold are not kept, so the image's own relative margin stands in for their part.
        own = count_interval(cones.scores, model.threshold, model.interval)[1] - len(cones)
        margin = max(own, math.ceil((whole.count_interval[1] / max(whole.count, 1) - 1) * len(cones)))
        interval = allow_for_faint((max(len(cones) - margin, 0), len(cones) + margin), cones)
    count = ConeCount(len(cones), interval, coverage, _faint_fraction(cones, found))
    metrics = _metrics(find_cells(cones.xy, window, found.areas), window, found)
    return _with_traits(Region(*judge_part("window", coverage, cones, found), count, metrics), cones.traits)


def measure_band(found: Detection, band: Band) -> Region:
    """One step of a profile."""
    cones = Peaks.of(found)[band.cones]
    count = ConeCount(band.count, None, band.coverage, _faint_fraction(cones, found))
    status, message = judge_part("band", band.coverage, cones, found)
    region = Region(status, message, count, meridian=band.meridian, eccentricity_mm=band.eccentricity_um / 1000)
    return _with_traits(region, cones.traits)


def _with_traits(region: Region, traits: Traits) -> Region:
    is_faint = bool(region.count and region.count.faint_fraction > MOST_FAINT_SHARE)
    return replace(region, classes=count_classes(traits), diameters=sum_up_diameters(traits, is_faint))


def _faint_fraction(cones: Peaks, whole: Detection) -> float:
    return 0.0 if whole.accepted else faint_share(cones.xy, cones.scores)


def _metrics(cells: Cells, window: Window, found: Detection) -> MainMetrics:
    metrics = measure_cells(cells, window, found.areas, found.points.um_per_px)
    reasons = dict.fromkeys(metrics.reasons[name] for name in MAIN_METRICS if name in metrics.reasons)
    return MainMetrics(**{name: getattr(metrics, name) for name in MAIN_METRICS}, metrics_note="; ".join(reasons))
