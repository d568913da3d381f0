"""Figures that an earlier format stored, worked out again from the stored cones and areas. No cone is counted again."""

from dataclasses import replace
from pathlib import Path

from aocones.core.detection import Detection
from aocones.detection.peaks import Peaks
from aocones.detection.quality import allow_for_faint, judge
from aocones.results.detections import read_detection
from aocones.results.measurements.figures import MapFigures, Measurements, SampleWindow
from aocones.results.measurements.regions import count_of
from aocones.results.records import Record


def judged_again(folder: Path, record: Record) -> Detection:
    """The stored cones, with the status and interval that today's rules give them."""
    found = read_detection(folder, record)
    if record.model and (record.model.method == "delaunay" or record.model.density):
        # Their status is from the default detector's marks, which are not stored.
        return found
    status, reason = judge(found.areas, Peaks.of(found), record.um_per_px)
    interval = found.count_interval and allow_for_faint(found.count_interval, Peaks.of(found))
    return replace(found, status=status, reason=reason, count_interval=interval)


def brought_up_to_date(stored: Measurements, found: Detection, mapped_again: MapFigures | None) -> Measurements:
    """`found` is from `judged_again`, and `mapped_again` is measured on it."""
    assert stored.whole.count is not None
    # A model that sums a density map has a count of its own, which the cones do not give.
    count = count_of(found, stored.whole.count.cones)
    whole = replace(stored.whole, status=found.status, message=found.reason, count=count)
    if mapped_again is None:
        return Measurements(whole)
    spectra = {window.centre: window.region.spectrum for window in (stored.map.windows if stored.map else ())}

    def with_stored_spectrum(window: SampleWindow) -> SampleWindow:
        """If the image is gone, a window that has not moved keeps its Fourier figures."""
        now, before = window.region.spectrum, spectra.get(window.centre)
        return (
            replace(window, region=replace(window.region, spectrum=before))
            if now and now.withheld and before
            else window
        )

    return Measurements(whole, replace(mapped_again, windows=tuple(map(with_stored_spectrum, mapped_again.windows))))
