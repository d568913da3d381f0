"""Finding again the pixels that a record was made from."""

from pathlib import Path

import numpy as np

from aocones.core.image import Image
from aocones.core.types import Array
from aocones.io.images import open_image
from aocones.io.montages import Montage
from aocones.io.records import Record, pixels_hash, read_preview


def counted_image(record: Record) -> Image | Montage | None:
    """None if its file is gone or has changed. A montage is too large to check but by its shape."""
    if not record.entry.image.is_file():
        return None
    image = open_image(record.entry.image, record.entry.plane)
    same = isinstance(image, Montage) or pixels_hash(image.pixels) == record.pixels_sha256
    return image if same and image.shape == record.shape else None


def picture_of(folder: Path, record: Record, image: Image | Montage | None) -> Array:
    """Pixels on the grid of the record's areas. Tables need none, so without its image the picture is blank."""
    if (record.area_cell or 1) > 1:
        return read_preview(folder, record)
    return image.pixels if isinstance(image, Image) else np.zeros(record.shape, np.uint8)
