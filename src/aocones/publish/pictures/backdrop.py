"""The pixels that an image's pictures are drawn on."""

from pathlib import Path

import cv2
import numpy as np

from aocones.core.types import Array
from aocones.formats.pictures import read_picture
from aocones.publish.pictures.overlay import without_marks
from aocones.results.records import Record


def backdrop(results: Path, record: Record, overview: Array | None) -> Array:
    """The image's `overview`. If the image is gone, its old overlay stands in, for looks and never for a figure."""
    if overview is not None:
        return overview
    if (overlay := read_picture(results / record.overlay_file, colour=True)) is None:
        return np.zeros(record.shape, np.uint8)
    return cv2.resize(without_marks(overlay), record.shape[::-1], interpolation=cv2.INTER_AREA)
