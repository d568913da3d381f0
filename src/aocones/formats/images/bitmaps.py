"""The picture in a PNG, BMP or JPEG file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, ExifTags, ImageFile, JpegImagePlugin, PngImagePlugin

from aocones.core.types import Array
from aocones.formats.images.banded import require_size
from aocones.formats.images.palettes import is_look_up_table
from aocones.formats.images.stored import Rules, StoredPicture, window_of

# Pillow's own `open` would refuse a large montage as a bomb.
_OPENERS: dict[str, Callable[[Path], ImageFile.ImageFile]] = {
    "PNG": PngImagePlugin.PngImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "JPEG": JpegImagePlugin.JpegImageFile,
}
_PNG_METADATA = {"Raw profile type exif", "XML:com.adobe.xmp"}
"""The text chunks in which ImageMagick and Adobe keep an orientation."""


def open_bitmap(path: Path, kind: str, rules: Rules) -> StoredPicture:
    """Decode the whole picture of a file whose `kind` is PNG, BMP or JPEG."""
    with _OPENERS[kind](path) as picture:
        require_size(*picture.size, in_bands=False)
        if kind == "JPEG":
            # imagecodecs fills the rest of a truncated JPEG with grey; Pillow refuses it.
            samples = np.asarray(picture)
        else:
            # Pillow cuts 16-bit colour to 8 bits.
            content = path.read_bytes()
            samples = (imagecodecs.png_decode if kind == "PNG" else imagecodecs.bmp_decode)(content)
        if picture.mode == "P" and rules is not Rules.FIRST_RELEASE:
            samples = _without_look_up_table(picture, samples)
        elif kind == "BMP" and picture.mode == "RGB":
            # The fourth byte of a 32-bit BMP is padding unless its header says otherwise.
            samples = samples[..., :3]
        # Pillow decodes a whole PNG to look for Exif, which is wasted where no chunk holds any.
        has_exif = kind != "PNG" or bool(picture.info.keys() & _PNG_METADATA) or b"eXIf" in content
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
    return StoredPicture((samples.shape[0], samples.shape[1]), partial(window_of, samples), orientation)


def _without_look_up_table(picture: ImageFile.ImageFile, samples: Array) -> Array:
    """The stored numbers and any alpha, if the palette is a look-up table. Otherwise `samples`, its colours."""
    if not is_look_up_table(np.reshape(picture.getpalette() or (0, 0, 0), (-1, 3)), from_imagej=False):
        return samples
    numbers = np.asarray(picture)
    return np.dstack([numbers, samples[..., 3]]) if samples.shape[2:] == (4,) else numbers
