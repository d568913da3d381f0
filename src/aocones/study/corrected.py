"""An image's rows and pictures again, from a grader's points."""

from pathlib import Path

import numpy as np

from aocones.detection.peaks import CELL
from aocones.io.images import open_image
from aocones.io.montages import Montage
from aocones.io.records import Record, encode_cones, pixels_hash, read_preview
from aocones.study.analyse import Files, tabulate
from aocones.study.edits import Edits
from aocones.study.opening import Reading
from aocones.study.rows import Row
from aocones.study.sampling import Sampling


def with_corrections(
    results: Path, record: Record, sampling: Sampling | None, grader: str | None
) -> tuple[Record, Files]:
    """The record is the same if nobody has edited the image."""
    edits = Edits(results, record)
    if (log := edits.log_for_tables(grader)) is None:
        return record, {}
    grading = edits.replay(log)
    found = grading.detection(record.um_per_px)
    source = open_image(record.entry.image, record.entry.plane) if record.entry.image.is_file() else None
    if found.areas.cell == CELL:
        picture = read_preview(results, record)
    elif source is None or isinstance(source, Montage) or pixels_hash(picture := source.pixels) != record.pixels_sha256:
        # The tables need no pixels, so an image that has been moved only leaves its overlay blank.
        picture, source = np.zeros(record.shape, np.uint8), None
    reading = Reading(found, record.scale, picture, source)
    rows, profile, files = tabulate(record.entry, record.stem, reading, sampling, None)

    marks: Row = {"review": grading.review, "grader": log.grader if grading.review else ""}
    name = f"corrected/{record.stem}.csv"
    files[name] = encode_cones(found)
    rows = [rows[0] | marks | dict(grading.changes()) | {"points_file": name}, *(row | marks for row in rows[1:])]
    return record.model_copy(update={"rows": rows, "profile": [row | marks for row in profile]}), files
