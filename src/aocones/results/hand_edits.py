"""A points file that someone changed in a spreadsheet or an editor. It is a correction like any other."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.errors import InputError
from aocones.core.types import Array
from aocones.detection.marked import cones_from_marks, judged
from aocones.formats.files import sha256
from aocones.formats.points.reading import read_points
from aocones.formats.tables.text import read_rows
from aocones.results.detections import read_areas, read_detection
from aocones.results.records import Record
from aocones.results.traits import read_traits


def is_edited_by_hand(results: Path, record: Record) -> bool:
    """Whether the points file is other than the one that was written. A missing one is not."""
    path, written = results / record.points_file, record.files.get(record.points_file)
    return written is not None and path.is_file() and sha256(path.read_bytes()) != written


def read_marks(results: Path, record: Record) -> Detection:
    """The cones of the points file as it is now. A mark with no score counts as sure, as a grader's does."""
    if not is_edited_by_hand(results, record):
        return read_detection(results, record)
    path, areas = results / record.points_file, read_areas(results, record)
    xy = read_points(path, record.shape, 0)
    if strays := np.count_nonzero(~areas.gradable_at(xy)):
        raise InputError(
            f"{path} was edited, and {strays:,} of its points lie where the retina is not gradable; "
            "take them out, or count the image again and correct it in the review page"
        )
    cones = cones_from_marks(xy, _scores(path, len(xy)))
    found = judged(cones, areas, record.shape, record.um_per_px, accepted=record.model is None)
    found = replace(found, known_traits=read_traits(results, record, cones.xy))
    return replace(found, status=record.status, reason=record.reason) if record.status == Status.DISPUTED else found


def _scores(path: Path, count: int) -> Array:
    rows = read_rows(path)
    if len(rows) != 1 + count or "score" not in rows[0].names:
        return np.ones(count)
    column = rows[0].names.index("score")
    return np.array([row.number(column) if row.is_number(column) else 1 for row in rows[1:]], np.float64)
