"""Image files and arrays, as `Image`."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import tifffile

from aocones.core.errors import InputError, naming
from aocones.core.grid import StoredGrid
from aocones.core.image import Image, PixelSource, is_huge
from aocones.core.scale import Scale, agreed_scale
from aocones.core.types import Array
from aocones.formats.files import as_path
from aocones.formats.images.banded import BandedImage
from aocones.formats.images.bitmaps import open_bitmap
from aocones.formats.images.planes import Plane
from aocones.formats.images.samples import from_samples
from aocones.formats.images.stored import Rules, StoredPicture, measured_rows
from aocones.formats.images.tiff import is_banded, open_tiff, stated_um_per_px

type ImageLike = PixelSource | Array | str | os.PathLike[str]
FROM_METADATA = "image metadata"
"""The source of a scale that the file itself gives."""
_SIGNATURES = {"TIFF": (b"II", b"MM"), "PNG": (b"\x89PNG",), "JPEG": (b"\xff\xd8",), "BMP": (b"BM",)}
"""How each format's files start."""
_SMALLEST_MONTAGE_BYTES = 200_000


def read_image(path: str | os.PathLike[str], *, page: int | None = None, channel: int | None = None) -> Image:
    """Read an image file at its full bit depth.

    The image is turned upright by its orientation tag, and oblong pixels are resampled to squares of the same area.

    Args:
        path: A TIFF, PNG, BMP or JPEG file.
        page: Which page of a stack to read, from 1.
        channel: Which channel of a colour image to read, from 1.

    Returns:
        The image, with the scale from any OME or ImageJ metadata.

    Raises:
        AOConesError: If the file is missing, damaged or too large, or holds several pictures and none was chosen.
    """
    return open_image(as_path(path), Plane(page, channel)).whole()


def open_image(path: Path, plane: Plane = Plane(), rules: Rules = Rules.ALL_TAGS) -> PixelSource:  # noqa: B008
    """As `read_image`, but a very large TIFF stays on disk."""
    with _decoding(path):
        if (kind := _format_of(path)) == "TIFF":
            stored = open_tiff(path, plane.page, rules)
        elif (plane.page or 1) > 1:
            raise InputError(f"there is no page {plane.page}; the file has 1")
        else:
            stored = open_bitmap(path, kind, rules)
        grid = stored.grid(rules)
    image = BandedImage(*grid.measured_shape, partial(_rows, path, stored, grid, plane.channel), stored.um_per_px, grid)
    return image if is_huge(*image.shape) else image.whole()


def scale_in_file(path: Path, plane: Plane, rules: Rules) -> float | None:
    """The µm per pixel that `open_image` would give, from the header alone."""
    with _decoding(path):
        return stated_um_per_px(path, plane.page, rules) if _format_of(path) == "TIFF" else None


def is_read_in_bands(path: Path) -> bool:
    """Whether the header shows a TIFF that stays on disk. A fault in the file is reported only when it is opened."""
    with suppress(InputError), _decoding(path):
        return path.stat().st_size > _SMALLEST_MONTAGE_BYTES and _format_of(path) == "TIFF" and is_banded(path)
    return False


def _format_of(path: Path) -> str:
    """The file's format, told by its content and not by its ending."""
    with path.open("rb") as file:
        start = file.read(4)
    if not start:
        raise InputError("the file is empty")
    for kind, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            return kind
    raise InputError("the file is damaged, or is not a TIFF, PNG, BMP or JPEG image")


def _rows(path: Path, stored: StoredPicture, grid: StoredGrid, channel: int | None, rows: slice) -> Image:
    with _decoding(path):
        return measured_rows(stored, grid, channel, rows)


def as_image(source: ImageLike, um_per_px: float | None = None) -> PixelSource:
    """Open whatever a caller gave as an image. A scale that is given must agree with any that the image has."""
    if isinstance(source, str | os.PathLike):
        source = open_image(as_path(source))
    image = source if isinstance(source, PixelSource) else from_samples(source, None)
    if um_per_px is None:
        return image
    agreed_scale(Scale(um_per_px), own_scale(image))
    return image.with_scale(um_per_px)


def own_scale(image: PixelSource) -> Scale | None:
    """The scale that came with the image, if any did."""
    return Scale(image.um_per_px, FROM_METADATA) if image.um_per_px else None


def encode_tiff(image: Image) -> bytes:
    """A TIFF that ImageJ opens with its scale."""
    buffer = io.BytesIO()
    px_per_um = 1 / (image.um_per_px or 1)
    metadata = {"unit": "um"} if image.um_per_px else {}
    tifffile.imwrite(buffer, image.pixels, imagej=True, resolution=(px_per_um, px_per_um), metadata=metadata)
    return buffer.getvalue()


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    with naming(path):
        try:
            yield
        except InputError, MemoryError:
            raise
        except OSError as error:
            raise InputError(error.strerror or str(error)) from error
        # Decoders raise anything from struct.error to ZeroDivisionError on a damaged file.
        except Exception as error:
            raise InputError(f"the file is damaged ({error})") from error
