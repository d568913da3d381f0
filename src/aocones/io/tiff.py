"""The picture and the scale in a TIFF file."""

import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile

from aocones.core.errors import InputError
from aocones.core.scale import RETINAL_UM_PER_PX
from aocones.core.types import Array

MAX_PIXELS = 2_500_000_000
_UM_PER_UNIT = {
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"), 1.0),
}


def read_tiff(path: Path) -> tuple[Array, float | None]:
    """Pixels, with any colour samples last, and µm per pixel if OME or ImageJ metadata gives it."""
    with tifffile.TiffFile(path) as tiff:
        # Counting the pages also drops a garbage pointer to a next page, which Canon instruments write.
        if not len(tiff.pages):
            raise InputError("the TIFF file holds no image; it may be cut short")
        page = max((series.keyframe for series in tiff.series), key=lambda page: page.size)
        area = page.imagelength * page.imagewidth
        if area > MAX_PIXELS:
            raise InputError(f"{page.imagewidth} × {page.imagelength} px is over the limit of {MAX_PIXELS:,} px")
        # Thumbnails and pyramid levels have at most about a quarter of its pixels; other frames have more.
        frames = sum(
            series.size // series.keyframe.size for series in tiff.series if series.keyframe.size > 0.3 * page.size
        )
        if frames > 1:
            raise InputError(f"this is a stack of {frames} pages or channels; save the one to count on its own")
        pixels: Array = page.asarray()
        if "S" in page.axes:
            pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            pixels = page.colormap.T[pixels]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            grey = pixels if pixels.ndim == 2 else pixels[..., 0]
            grey[:] = -grey if grey.dtype.kind == "f" else ~grey
        return pixels, _scale(tiff, page)


def _scale(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> float | None:
    sides: list[tuple[float, str]] = []
    if tiff.ome_metadata and (pixels := ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")) is not None:
        sides = [
            (float(pixels.attrib[side]), pixels.get(f"{side}Unit", "µm"))
            for side in ("PhysicalSizeX", "PhysicalSizeY")
            if side in pixels.attrib
        ]
    elif tiff.imagej_metadata and "XResolution" in page.tags:
        unit = str(tiff.imagej_metadata.get("unit"))
        sides = [(1 / resolution, unit) for resolution in page.resolution if resolution]
    lengths = [length * _UM_PER_UNIT.get(unit.lower(), 0) for length, unit in sides]
    # Converters copy print resolution into these fields; even 1,200 DPI falls outside the range.
    if not lengths or not all(RETINAL_UM_PER_PX[0] <= length <= RETINAL_UM_PER_PX[1] for length in lengths):
        return None
    # The geometric mean keeps areas right when pixels are not square.
    return float(math.prod(lengths) ** (1 / len(lengths)))
