"""Image files and arrays, as `Image`."""

import io
import os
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
from aocones.io.tiff import read_tiff

ImageLike: TypeAlias = Image | Array | str | os.PathLike[str]
_TIFF_SUFFIXES = {".tif", ".tiff", ".btf"}
_JPEG_SUFFIXES = {".jpg", ".jpeg"}
IMAGE_SUFFIXES = _TIFF_SUFFIXES | _JPEG_SUFFIXES | {".png", ".bmp"}


def read_image(path: str | os.PathLike[str]) -> Image:
    """A TIFF, PNG, BMP or JPEG file at its full bit depth, with the scale from OME or ImageJ metadata."""
    path = Path(path)
    with naming(path):
        return _from_samples(*_decode(path))


def as_image(source: ImageLike, um_per_px: float | None = None) -> Image:
    if isinstance(source, str | os.PathLike):
        image = read_image(source)
    else:
        image = source if isinstance(source, Image) else _from_samples(source, None)
    if um_per_px is None:
        return image
    agreed_scale(Scale(um_per_px), own_scale(image))
    return replace(image, um_per_px=um_per_px)


def own_scale(image: Image) -> Scale | None:
    return Scale(image.um_per_px, "image metadata") if image.um_per_px else None


def encode_tiff(image: Image) -> bytes:
    """A TIFF that ImageJ opens with its scale."""
    buffer = io.BytesIO()
    px_per_um = 1 / (image.um_per_px or 1)
    metadata = {"unit": "um"} if image.um_per_px else {}
    tifffile.imwrite(buffer, image.pixels, imagej=True, resolution=(px_per_um, px_per_um), metadata=metadata)
    return buffer.getvalue()


def _decode(path: Path) -> tuple[Array, float | None]:
    suffix = path.suffix.lower()
    try:
        if not path.stat().st_size:
            raise InputError("the file is empty")
        if suffix in _TIFF_SUFFIXES:
            return read_tiff(path)
        if suffix not in IMAGE_SUFFIXES:
            raise InputError("not a TIFF, PNG, BMP or JPEG file")
        content = path.read_bytes()
        if suffix in _JPEG_SUFFIXES:
            # imagecodecs fills the rest of a truncated JPEG with grey; Pillow refuses it.
            return np.asarray(PIL.Image.open(io.BytesIO(content), formats=["JPEG"])), None
        return (imagecodecs.png_decode if suffix == ".png" else imagecodecs.bmp_decode)(content), None
    except InputError:
        raise
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error
    # Decoders raise anything from struct.error to ZeroDivisionError on a damaged file.
    except Exception as error:
        raise InputError(f"the file is damaged, or is not a {suffix} image ({error})") from error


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
