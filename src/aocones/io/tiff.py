"""The picture and the scale in a TIFF file."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile

from aocones.core.errors import InputError
from aocones.core.scale import RETINAL_UM_PER_PX
from aocones.core.types import Array, Shape
from aocones.io.montages import LARGEST_WHOLE, require_size

_UM_PER_UNIT = {
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"), 1.0),
}


@dataclass(frozen=True, eq=False)
class Tiff:
    shape: Shape
    um_per_px: float | None
    """If OME or ImageJ metadata gives it."""
    rows: Callable[[slice], Array]
    """Pixels, with any colour samples last."""


def open_tiff(path: Path, number: int | None = None) -> Tiff:
    """`number` chooses a page of a stack, from 1. Only a large file is left on disk to be read in parts."""
    with tifffile.TiffFile(path) as tiff:
        # Counting the pages also drops a garbage pointer to a next page, which Canon instruments write.
        if not len(tiff.pages):
            raise InputError("the TIFF file holds no image; it may be cut short")
        page = max((series.keyframe for series in tiff.series), key=lambda page: page.size)
        in_bands = number is None and _is_banded(page)
        require_size(page.imagewidth, page.imagelength, in_bands)
        # Thumbnails and pyramid levels have at most about a quarter of its pixels; other frames have more.
        stacks = [series for series in tiff.series if series.keyframe.size > 0.3 * page.size]
        frames = [(series, at) for series in stacks for at in range(series.size // series.keyframe.size)]
        if len(frames) > 1 and number is None:
            raise InputError(
                f"this is a stack of {len(frames)} pages or channels; choose one with --page, or a page column"
            )
        if (number or 1) > len(frames):
            raise InputError(f"there is no page {number}; the file has {len(frames)}")
        if len(frames) > 1:
            series, at = frames[(number or 1) - 1]
            page = series.keyframe
            # ImageJ's largest stacks describe only their first page.
            frame = (
                series.asarray().reshape(-1, *page.shape)[at]
                if series.is_truncated
                else tiff.asarray(key=at, series=series)
            )
            shown = _as_shown(page, frame.reshape(page.shape))
            return Tiff((page.imagelength, page.imagewidth), _scale(tiff, page), lambda rows: shown[rows])
        shape, scale = (page.imagelength, page.imagewidth), _scale(tiff, page)
        if in_bands:
            return Tiff(shape, scale, partial(_read_rows, path, page.offset))
        pixels = _as_shown(page, page.asarray())
        return Tiff(shape, scale, lambda rows: pixels[rows])


def _is_banded(page: tifffile.TiffPage) -> bool:
    """A picture that is compressed as one piece can only be decoded as one."""
    is_large = page.imagelength * page.imagewidth > LARGEST_WHOLE
    return is_large and (page.is_memmappable or math.prod(page.chunks) <= LARGEST_WHOLE)


def is_banded(path: Path) -> bool:
    with tifffile.TiffFile(path) as tiff:
        return _is_banded(tiff.pages.first)


def _read_rows(path: Path, offset: int, rows: slice) -> Array:
    import zarr

    with tifffile.TiffFile(path) as tiff:
        len(tiff.pages)
        page = next(series.keyframe for series in tiff.series if series.keyframe.offset == offset)
        selection = tuple(rows if axis == "Y" else slice(None) for axis in page.axes)
        if page.is_memmappable:
            stored = np.memmap(
                path, np.dtype(page.dtype).newbyteorder(tiff.byteorder), "r", page.dataoffsets[0], page.shape
            )
            return _as_shown(page, np.array(stored[selection], page.dtype))
        with page.aszarr() as store:
            return _as_shown(page, np.asarray(zarr.open_array(store, mode="r")[selection]))


def _as_shown(page: tifffile.TiffPage, pixels: Array) -> Array:
    if "S" in page.axes:
        pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        pixels = page.colormap.T[pixels]
    elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        grey = pixels if pixels.ndim == 2 else pixels[..., 0]
        grey[:] = -grey if grey.dtype.kind == "f" else ~grey
    return pixels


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
