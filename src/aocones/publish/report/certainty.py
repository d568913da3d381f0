"""The order in which images need a look."""

from aocones.core.detection import Status
from aocones.results.measurements.figures import Region
from aocones.results.records import Record


def certainty(record: Record, whole: Region) -> tuple[bool, float]:
    """A key that sorts the doubtful images first. `whole` holds the image's figures."""
    return whole.status == Status.OK, -doubtfulness(record, whole)


def doubtfulness(record: Record, whole: Region) -> float:
    """The doubt about the gradable area, plus the share by which the count may be too low."""
    count = whole.count
    margin = max(count.interval[1] - count.cones, 0) / max(count.cones, 1) if count and count.interval else 0
    return record.doubt + margin
