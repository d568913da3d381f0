"""The PNG and JPEG pictures that we write for people to look at."""

import io
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from aocones.core.types import Array


def encode_png(picture: Array) -> bytes:
    """The PNG file of a picture that is grey, or blue, green and red."""
    return cv2.imencode(".png", picture)[1].tobytes()


def encode_palette_png(numbers: Array, colours: Array) -> bytes:
    """A PNG with a palette of blue, green, red `colours`: a third of the time and half the size of full colour."""
    picture, buffer = Image.fromarray(numbers), io.BytesIO()
    picture.putpalette(colours[:, ::-1].tobytes())
    picture.save(buffer, "png", compress_level=1, compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def encode_jpeg(picture: Array, quality: int) -> bytes:
    """The JPEG file of a picture that is grey, or blue, green and red. `quality` is from 0 to 100.

    Colour is kept at every pixel, or the marks of cones would fade to grey.
    """
    full_colour = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality, *full_colour])[1].tobytes()


def read_picture(path: Path, *, colour: bool = False) -> Array | None:
    """Read a picture as 8-bit grey, or as blue, green and red. None if it is missing or damaged."""
    if not path.is_file() or not path.stat().st_size:
        return None
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
