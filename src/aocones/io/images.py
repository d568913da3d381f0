"""Image files and arrays, as `Image`."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import imagecodecs
import numpy as np
import PIL.Image
import tifffile

from aocones.core.errors import InputError, naming
from aocones.core.image import Image
from aocones.core.scale import Scale, agreed_scale
from aocones.core.types import Array
from aocones.io.montages import LARGEST_WHOLE, Montage
from aocones.io.tiff import open_tiff

ImageLike: TypeAlias = Image | Montage | Array | str | os.PathLike[str]
_TIFF_SUFFIXES = {".tif", ".tiff", ".btf"}
_JPEG_SUFFIXES = {".jpg", ".jpeg"}
IMAGE_SUFFIXES = _TIFF_SUFFIXES | _JPEG_SUFFIXES | {".png", ".bmp"}


def read_image(path: str | os.PathLike[str]) -> Image:
    """A TIFF, PNG, BMP or JPEG file at its full bit depth, with the scale from OME or ImageJ metadata."""
    opened = open_image(Path(path))
    return opened.whole() if isinstance(opened, Montage) else opened


def open_image(path: Path) -> Image | Montage:
    """As `read_image`, but a very large TIFF stays on disk."""
    with _decoding(path):
        if not path.stat().st_size:
            raise InputError("the file is empty")
        if path.suffix.lower() not in _TIFF_SUFFIXES:
            return _by_size(_from_samples(_decode(path), None))
        tiff = open_tiff(path)

    def rows(span: slice) -> Image:
        with _decoding(path):
            return _from_samples(tiff.rows(span), tiff.um_per_px)

    return Montage(tiff.shape, rows, tiff.um_per_px) if math.prod(tiff.shape) > LARGEST_WHOLE else rows(slice(None))


def as_image(source: ImageLike, um_per_px: float | None = None) -> Image | Montage:
    if isinstance(source, str | os.PathLike):
        image = open_image(Path(source))
    elif isinstance(source, Montage):
        image = source
    else:
        image = _by_size(source if isinstance(source, Image) else _from_samples(source, None))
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
    content = path.read_bytes()
    if suffix in _JPEG_SUFFIXES:
        # imagecodecs fills the rest of a truncated JPEG with grey; Pillow refuses it.
        return np.asarray(PIL.Image.open(io.BytesIO(content), formats=["JPEG"]))
    return (imagecodecs.png_decode if suffix == ".png" else imagecodecs.bmp_decode)(content)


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


def _from_samples(samples: Array, um_per_px: float | None) -> Image:
    """Grey pixels from grey, grey with alpha, RGB or RGBA."""
    mask = ~np.ma.getmaskarray(samples) if np.ma.isMaskedArray(samples) else None
    samples = np.asarray(samples)
    if samples.ndim != 3 or not 1 <= samples.shape[2] <= 4 or not samples.size:
        return Image(samples, mask, um_per_px)
    mask = None if mask is None else np.asarray(mask.all(axis=2))
    if samples.shape[2] in (2, 4):
        alpha = samples[..., -1]
        opaque = alpha > alpha.max() / 2
        # Real alpha is nearly all opaque or clear; otherwise this is a second image.
        if np.count_nonzero((alpha != 0) & (alpha != alpha.max())) > 0.25 * alpha.size:
            raise InputError("the image has several channels; save the one to count as a grey image")
        samples, mask = samples[..., :-1], opaque if mask is None else mask & opaque
    grey = np.ascontiguousarray(samples[..., 0])
    shown = slice(None) if mask is None else mask
    for channel in range(1, samples.shape[2]):
        if not np.array_equal(samples[..., channel][shown], grey[shown], equal_nan=True):
            raise InputError("the image is in colour; save the channel to count as a grey image")
    return Image(grey, mask, um_per_px)
