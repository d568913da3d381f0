"""Image files and arrays, as `Image`."""

import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import imagecodecs
import numpy as np
import tifffile
from PIL import BmpImagePlugin, ImageFile, JpegImagePlugin, PngImagePlugin

from aocones.core.errors import InputError, naming
from aocones.core.image import Image
from aocones.core.scale import Scale, agreed_scale
from aocones.core.types import Array
from aocones.io.montages import LARGEST_WHOLE, Montage, require_size
from aocones.io.planes import Plane
from aocones.io.samples import from_samples
from aocones.io.tiff import Tiff, is_banded, open_tiff

ImageLike: TypeAlias = Image | Montage | Array | str | os.PathLike[str]
_TIFF_SUFFIXES = {".tif", ".tiff", ".btf"}
_JPEG_SUFFIXES = {".jpg", ".jpeg"}
IMAGE_SUFFIXES = _TIFF_SUFFIXES | _JPEG_SUFFIXES | {".png", ".bmp"}
_HEADERS: dict[str, Callable[[Path], ImageFile.ImageFile]] = {
    ".png": PngImagePlugin.PngImageFile,
    ".bmp": BmpImagePlugin.BmpImageFile,
    **dict.fromkeys(_JPEG_SUFFIXES, JpegImagePlugin.JpegImageFile),
}
_SMALLEST_MONTAGE_BYTES = 200_000


def read_image(path: str | os.PathLike[str], *, page: int | None = None, channel: int | None = None) -> Image:
    """A TIFF, PNG, BMP or JPEG file at its full bit depth, with the scale from OME or ImageJ metadata.

    `page` and `channel`, both from 1, choose from a stack or a colour image.
    """
    opened = open_image(Path(path), Plane(page, channel))
    return opened.whole() if isinstance(opened, Montage) else opened


def open_image(path: Path, plane: Plane = Plane()) -> Image | Montage:  # noqa: B008
    """As `read_image`, but a very large TIFF stays on disk."""
    with _decoding(path):
        if not path.stat().st_size:
            raise InputError("the file is empty")
        if path.suffix.lower() not in _TIFF_SUFFIXES:
            if (plane.page or 1) > 1:
                raise InputError(f"there is no page {plane.page}; the file has 1")
            return _by_size(from_samples(_decode(path), None, plane.channel))
        tiff = open_tiff(path, plane.page)
    rows = partial(_tiff_rows, path, tiff, plane.channel)
    return Montage(tiff.shape, rows, tiff.um_per_px) if math.prod(tiff.shape) > LARGEST_WHOLE else rows(slice(None))


def is_read_in_bands(path: Path) -> bool:
    """From the header alone. Whatever is wrong with the file is reported when it is opened."""
    with suppress(InputError), _decoding(path):
        return (
            path.suffix.lower() in _TIFF_SUFFIXES and path.stat().st_size > _SMALLEST_MONTAGE_BYTES and is_banded(path)
        )
    return False


def _tiff_rows(path: Path, tiff: Tiff, channel: int | None, rows: slice) -> Image:
    with _decoding(path):
        return from_samples(tiff.rows(rows), tiff.um_per_px, channel)


def as_image(source: ImageLike, um_per_px: float | None = None) -> Image | Montage:
    if isinstance(source, str | os.PathLike):
        image = open_image(Path(source))
    elif isinstance(source, Montage):
        image = source
    else:
        image = _by_size(source if isinstance(source, Image) else from_samples(source, None))
    if um_per_px is None:
        return image
    agreed_scale(Scale(um_per_px), own_scale(image))
    return replace(image, um_per_px=um_per_px)


def _by_size(image: Image) -> Image | Montage:
    return Montage.of(image) if image.pixels.size > LARGEST_WHOLE else image


def own_scale(image: Image | Montage) -> Scale | None:
    return Scale(image.um_per_px, "image metadata") if image.um_per_px else None


def encode_tiff(image: Image) -> bytes:
    """A TIFF that ImageJ opens with its scale."""
    buffer = io.BytesIO()
    px_per_um = 1 / (image.um_per_px or 1)
    metadata = {"unit": "um"} if image.um_per_px else {}
    tifffile.imwrite(buffer, image.pixels, imagej=True, resolution=(px_per_um, px_per_um), metadata=metadata)
    return buffer.getvalue()


def _decode(path: Path) -> Array:
    suffix = path.suffix.lower()
    if suffix not in IMAGE_SUFFIXES:
        raise InputError("not a TIFF, PNG, BMP or JPEG file")
    # Pillow's own `open` would refuse a large montage as a bomb.
    with _HEADERS[suffix](path) as picture:
        require_size(*picture.size, in_bands=False)
        if suffix in _JPEG_SUFFIXES:
            # imagecodecs fills the rest of a truncated JPEG with grey; Pillow refuses it.
            return np.asarray(picture)
    return (imagecodecs.png_decode if suffix == ".png" else imagecodecs.bmp_decode)(path.read_bytes())


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    with naming(path):
        try:
            yield
        except (InputError, MemoryError):
            raise
        except OSError as error:
            raise InputError(error.strerror or str(error)) from error
        # Decoders raise anything from struct.error to ZeroDivisionError on a damaged file.
        except Exception as error:
            raise InputError(f"the file is damaged, or is not a {path.suffix.lower()} image ({error})") from error
