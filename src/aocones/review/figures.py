"""The figures that the page shows. They come from the code that makes the tables."""

from dataclasses import astuple
from typing import Any

import numpy as np

from aocones.core.detection import Coverage, Status
from aocones.core.window import Window
from aocones.mosaic.cells import find_cells
from aocones.mosaic.meridians import MERIDIANS
from aocones.mosaic.metrics import measure_cells
from aocones.results.grading.replay import Grading
from aocones.results.grading.status import graded_status, needs_answer
from aocones.results.measurements.places import Places, Sample
from aocones.results.measurements.regions import measure_reviewed
from aocones.results.records import Record

Json = dict[str, Any]
_MEASURED_WHOLE, _MEASURED_NEARBY = 1500, 250
"""In cones. Beyond the first, spacing is of about the second number round the edit."""
_MOST_JUDGED = 20_000
"""Judging more cones than this after each edit would hold up the next, so it is left to the tables."""


def figures_of(grading: Grading, record: Record, window: Window | None, near: tuple[float, float] | None) -> Json:
    """Those of a sample `window`, or else of the whole image."""
    figures = _of_window(grading, record, window) if window else _of_image(grading, record, near)
    opened = grading.retina.opened_px / max(grading.retina.imaged_px, 1)
    return figures | {"opened": opened, "spacingUnit": "µm" if record.scale else "px"}


def list_windows(grading: Grading, places: Places | None, um_per_px: float | None) -> Json:
    """The foveal centre, the meridians' bearings, and each window with its count."""

    def listed(sample: Sample) -> Json:
        if not sample.placed:
            return {
                "name": sample.name,
                "bounds": None,
                "note": sample.why_unplaced,
                "canBePlaced": sample.can_be_placed,
            }
        window = sample.placed.window
        review, count = grading.review_of_window(window).review, len(grading.cones.within(window)[0])
        figures = _counted(grading, count, grading.areas.coverage_of(window), um_per_px, review)
        return {
            "name": sample.name,
            "bounds": astuple(window),
            "note": sample.placed.note,
            "canBePlaced": True,
        } | figures

    fovea, frame = (places.fovea, places.frame) if places else (None, None)
    return {
        "isMapped": places is not None,
        "fovea": fovea and (fovea.x, fovea.y),
        "meridians": {meridian: frame.bearing(meridian) for meridian in MERIDIANS} if frame else {},
        "windows": list(map(listed, places.samples)) if places else [],
        "whyNoWindows": places.why_no_frame if places else "",
    }


def _of_window(grading: Grading, record: Record, window: Window) -> Json:
    review, found = grading.review_of_window(window), grading.detection_in(window, record.um_per_px)
    region = measure_reviewed(found, window, review, None, None)
    return _counted(grading, found.count, grading.areas.coverage_of(window), record.um_per_px, review.review) | {
        "spacing": region.metrics and region.metrics.bound_icd_um,
        "spacingIsLocal": False,
        "dark": region.classes and region.classes.dark_fraction,
        "status": region.status,
        "reason": region.message,
    }


def _of_image(grading: Grading, record: Record, near: tuple[float, float] | None) -> Json:
    window = whole = Window.of(record.shape)
    if grading.count > _MEASURED_WHOLE:
        centre = np.clip(near or whole.centre, 0, np.array(record.shape[::-1]) - 1)
        window = Window.around(centre, grading.cones.typical_size * _MEASURED_NEARBY**0.5).within(whole)
    cells = find_cells(grading.cones.within(window)[1], window, grading.areas)
    metrics = measure_cells(cells, window, grading.areas, record.um_per_px)
    spacing = metrics.bound_icd_um if record.scale else metrics.in_px["bound_icd"]
    status, reason = _judged(grading, record)
    return _counted(grading, grading.count, grading.retina.coverage, record.um_per_px, grading.review) | {
        "spacing": None if isinstance(spacing, str) else spacing,
        "spacingIsLocal": window != whole,
        "dark": grading.cones.counted_traits().dark_fraction if grading.cones.traits.classes is not None else None,
        "status": status,
        "reason": reason,
    }


def _judged(grading: Grading, record: Record) -> tuple[Status | None, str]:
    if grading.is_as_counted:
        return grading.start.status, grading.start.reason
    if grading.count > _MOST_JUDGED:
        return None, "the tables give its status"
    return graded_status(grading.start, grading.standing, grading.retina, grading.cones, record.um_per_px)


def _counted(grading: Grading, count: int, coverage: Coverage, um_per_px: float | None, review: str) -> Json:
    """What is rejected has no count, since zero would read as total loss."""
    return {
        "review": review,
        "count": None if review == "rejected" else count,
        "density": um_per_px and coverage.density_per_mm2(count, um_per_px),
        "densityIfLost": um_per_px and coverage.density_if_lost_per_mm2(count, um_per_px),
        "gradable": coverage.gradable_fraction,
        "unsettled": coverage.unsettled_px / max(coverage.imaged_px, 1),
        "needsAnswer": needs_answer(coverage, grading.cones),
    }
