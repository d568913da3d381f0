"""A points file that someone changed in a spreadsheet or an editor. It is a correction like any other."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.errors import InputError
from aocones.core.traits import CLASS_NAMES
from aocones.core.types import Array
from aocones.detection.marked import cones_from_marks, judged
from aocones.formats.files import sha256
from aocones.formats.points.reading import read_points
from aocones.formats.tables.text import TextRow, read_rows
from aocones.results.detections import read_areas, read_detection, traits_from
from aocones.results.records import Record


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
    columns = _columns(path, len(xy))
    cones = cones_from_marks(xy, columns.get("score"), traits_from(columns))
    found = judged(cones, areas, record.shape, record.um_per_px, accepted=record.model is None)
    found = replace(found, known_traits=cones.traits)
    return replace(found, status=record.status, reason=record.reason) if record.status == Status.DISPUTED else found


def _columns(path: Path, count: int) -> dict[str, Array]:
    """Those that say something of each cone, as numbers. A class that is not known by name is unknown."""
    header, *rows = read_rows(path) or [TextRow(0, [], "")]
    if len(rows) != count:
        return {}
    places = {name: at for at, name in enumerate(header.names)}
    columns: dict[str, Array] = {
        name: np.array([row.number(at) if row.is_number(at) else blank for row in rows], np.float64)
        for name, blank in (("score", 1), ("diameter_px", np.nan), ("reflectance", np.nan))
        if (at := places.get(name)) is not None
    }
    if (at := places.get("class")) is not None:
        names = (row.text(at).casefold() for row in rows)
        columns["class"] = np.array([CLASS_NAMES.index(name) if name in CLASS_NAMES else 0 for name in names])
    return columns
