"""Opening a counted image again, and checking that it has the pixels that were counted."""

import io
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import BadZipFile

import numpy as np

from aocones.core.errors import InputError
from aocones.core.grid import StoredGrid
from aocones.core.image import PixelSource
from aocones.core.types import Array
from aocones.formats.files import sha256
from aocones.formats.images.layers import LayeredImage
from aocones.formats.images.reading import FROM_METADATA, open_image
from aocones.formats.images.stored import Rules
from aocones.formats.layout import AREAS, PREVIEWS
from aocones.formats.pictures import encode_png, read_picture
from aocones.results.records import Record

_ROWS_AT_ONCE = 1024


def counted_image(folder: Path, record: Record) -> PixelSource | None:
    """The record's image, or None if it is gone or has changed. `folder` is the results folder."""
    entry = record.entry
    if is_missing(record):
        return None
    if not entry.layers:
        image = open_as_counted(entry.image, record)
        return image if _has_counted_pixels(image, record) else None
    # Before format 3, a count did not keep its choice among the layers.
    with (
        suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
        np.load(folder / _owners_file(record.stem)) as kept,
    ):
        return LayeredImage(entry.layers, *record.shape, entry.plane, rules_of(record), owners=kept["owners"])
    return None


def overview_of(folder: Path, record: Record, image: PixelSource | None) -> Array | None:
    """The pixels on the grid of the record's areas. `image` is its `counted_image`; a reduced one needs none."""
    if record.is_reduced:
        return read_preview(folder, record)
    return None if image is None else image.overview()


def read_preview(folder: Path, record: Record) -> Array:
    """The grey copy of a reduced overview that the results folder keeps."""
    if (grey := read_picture(path := folder / PREVIEWS / f"{record.stem}.png")) is None:
        raise InputError(f"{path} is missing or damaged; count the image again")
    return grey


def read_overview(folder: Path, record: Record) -> Array | None:
    """As `overview_of`, opening the image only if that is needed."""
    return overview_of(folder, record, None if record.is_reduced else counted_image(folder, record))


def full_size_pixels(folder: Path, record: Record) -> Callable[[], Array] | None:
    """Gives all the pixels of an image. None if its file is gone.

    Those of a huge one are decoded at the first call into a temporary file, of which only what is looked at is read.
    """
    if (image := counted_image(folder, record)) is None:
        return None
    if not record.is_reduced:
        return cache(image.overview)

    @cache
    def pixels() -> Array:
        with TemporaryFile() as file:
            for top in range(0, image.shape[0], _ROWS_AT_ONCE):
                band = image.crop(slice(top, top + _ROWS_AT_ONCE)).pixels
                band = band.astype(band.dtype if band.dtype == np.uint8 else np.float32, order="C")
                file.write(band.data)
            file.flush()
            return np.memmap(file, band.dtype, "r", shape=image.shape)

    return pixels


def encode_reduced(stem: str, image: PixelSource, grey_overview: Array) -> dict[str, bytes]:
    """The files by which an image whose overview is reduced can be shown, and put together again, without a count."""
    files = {f"{PREVIEWS}/{stem}.png": encode_png(grey_overview)}
    if isinstance(image, LayeredImage) and image.owners is not None:
        np.savez_compressed(buffer := io.BytesIO(), owners=image.owners)
        files[_owners_file(stem)] = buffer.getvalue()
    return files


def pixels_hash(overview: Array) -> str:
    """What a record knows its image by."""
    return sha256(np.ascontiguousarray(overview).data)


def is_missing(record: Record) -> bool:
    """Whether a file that it was counted from is no longer in its place."""
    return not all(path.is_file() for path in record.entry.files)


def open_as_counted(path: Path, record: Record) -> PixelSource:
    """A file read as the record's image was when it was counted, so that the record's points lie on its pixels."""
    return open_image(path, record.entry.plane, rules_of(record))


def was_misread(folder: Path, record: Record) -> bool:
    """Whether the first release counted other pixels of the record's file, or at another scale, than are read today."""
    if rules_of(record) is not Rules.FIRST_RELEASE or not record.entry.image.is_file():
        return False
    with suppress(InputError):
        today, scale = open_image(record.entry.image, record.entry.plane), record.scale
        if today.stored_grid and not today.stored_grid.is_measured_as_stored:
            return True
        if scale and scale.source == FROM_METADATA and not math.isclose(scale.um_per_px, today.um_per_px or 0):
            return True
        return not _has_counted_pixels(today, record) and counted_image(folder, record) is not None
    return False


def rules_of(record: Record) -> Rules:
    """The rules by which the record's image was read."""
    if record.stored_grid is None:
        return Rules.FIRST_RELEASE
    return Rules.ALL_TAGS if record.stored_grid.aspect != 1 else Rules.NO_CALIBRATION


def grid_of(record: Record) -> StoredGrid:
    """How the record's points relate to the pixels that its file stores."""
    return record.stored_grid or StoredGrid(record.shape)


def _has_counted_pixels(image: PixelSource, record: Record) -> bool:
    """A huge image takes too long to read through, so it is known by its size alone."""
    return image.shape == record.shape and (record.is_reduced or pixels_hash(image.overview()) == record.pixels_sha256)


def _owners_file(stem: str) -> str:
    return f"{AREAS}/{stem}.npz"
