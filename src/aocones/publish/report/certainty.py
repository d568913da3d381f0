"""The order in which images need a look."""

from aocones.core.detection import Status
from aocones.results.measurements.figures import Region
from aocones.results.records import Record


def certainty(record: Record, whole: Region) -> tuple[bool, float]:
    """A key that sorts the doubtful images first. `whole` holds the image's figures."""
    count = whole.count
    margin = max(count.interval[1] - count.cones, 0) / max(count.cones, 1) if count and count.interval else 0
    return whole.status == Status.OK, -record.doubt - margin
