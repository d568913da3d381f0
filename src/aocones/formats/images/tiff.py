"""One page of a TIFF file."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from aocones.core.errors import InputError
from aocones.core.image import is_huge
from aocones.core.types import Array
from aocones.formats.images.banded import require_size
from aocones.formats.images.calibration import pixel_um
from aocones.formats.images.palettes import is_look_up_table
from aocones.formats.images.stored import Rules, StoredPicture, square_side, window_of

_LARGEST_THUMBNAIL = 0.3
"""As a share of the largest page's pixels. The second level of a pyramid has about a quarter."""


def open_tiff(path: Path, number: int | None, rules: Rules) -> StoredPicture:
    """Open the page `number`, counted from 1. Only a large picture is left on disk, to be read in parts."""
    with tifffile.TiffFile(path) as tiff:
        # Counting the pages also drops a garbage pointer to a next page, which Canon instruments write.
        if not len(tiff.pages):
            raise InputError("the TIFF file holds no image; it may be cut short")
        page, frame = _choose(tiff, number, rules)
        in_bands = frame is None and _is_banded(page)
        require_size(page.imagewidth, page.imagelength, in_bands)
        if in_bands:
            window = partial(_read_window, path, page.index, rules)
        else:
            window = partial(window_of, _grey_levels(page, page.asarray() if frame is None else frame, rules))
        first_extra = page.samplesperpixel - len(page.extrasamples)
        return StoredPicture(
            (page.imagelength, page.imagewidth),
            window,
            page.tags.valueof("Orientation", 1),
            pixel_um(tiff, page),
            tuple(
                at for at, kind in enumerate(page.extrasamples, first_extra) if kind == tifffile.EXTRASAMPLE.UNSPECIFIED
            ),
        )


def stated_um_per_px(path: Path, number: int | None, rules: Rules) -> float | None:
    """The scale of the page that `open_tiff` would read."""
    with tifffile.TiffFile(path) as tiff:
        return square_side(pixel_um(tiff, _choose(tiff, number, rules)[0])) if len(tiff.pages) else None


def _choose(tiff: tifffile.TiffFile, number: int | None, rules: Rules) -> tuple[tifffile.TiffPage, Array | None]:
    """The page that describes the chosen picture, and the picture itself if it is not that page's own."""
    # ImageJ's largest stacks describe only their first page.
    has_every_page = not any(series.is_truncated for series in tiff.series)
    if number and has_every_page and rules is not Rules.FIRST_RELEASE:
        _require_page(number, len(tiff.pages))
        return _page_at(tiff, number - 1), None
    largest = max(series.keyframe.size for series in tiff.series)
    stacks = [series for series in tiff.series if series.keyframe.size > _LARGEST_THUMBNAIL * largest]
    frames = [(series, at) for series in stacks for at in range(series.size // series.keyframe.size)]
    if len(frames) > 1 and number is None:
        pages = len(tiff.pages) if has_every_page else len(frames)
        raise InputError(f"this is a stack of {pages} pages or channels; choose one with `page`, or a page column")
    _require_page(number or 1, len(frames))
    series, at = frames[(number or 1) - 1]
    page = series.keyframe
    if len(frames) == 1:
        return page, None
    if series.is_truncated:
        return page, series.asarray().reshape(-1, *page.shape)[at]
    return page, tiff.asarray(key=at, series=series).reshape(page.shape)


def _require_page(number: int, pages: int) -> None:
    if number > pages:
        raise InputError(f"there is no page {number}; the file has {pages}")


def _page_at(tiff: tifffile.TiffFile, index: int) -> tifffile.TiffPage:
    """The page with all its tags, which tifffile skips for the later pages of a stack."""
    return tiff.pages.get(index).aspage()


def _is_banded(page: tifffile.TiffPage) -> bool:
    """A picture that is compressed as one piece can only be decoded as one."""
    return is_huge(page.imagelength, page.imagewidth) and (
        page.is_memmappable or not is_huge(math.prod(page.chunks), 1)
    )


def is_banded(path: Path) -> bool:
    """Whether the file holds a huge picture that can be read a band of rows at a time."""
    with tifffile.TiffFile(path) as tiff:
        return bool(len(tiff.pages)) and any(_is_banded(series.keyframe) for series in tiff.series)


def _read_window(path: Path, index: int, rules: Rules, rows: slice, columns: slice) -> Array:
    import zarr

    with tifffile.TiffFile(path) as tiff:
        len(tiff.pages)
        page = _page_at(tiff, index)
        selection = tuple({"Y": rows, "X": columns}.get(axis, slice(None)) for axis in page.axes)
        if page.is_memmappable:
            stored = np.memmap(
                path, np.dtype(page.dtype).newbyteorder(tiff.byteorder), "r", page.dataoffsets[0], page.shape
            )
            return _grey_levels(page, np.array(stored[selection], page.dtype), rules)
        with page.aszarr() as store:
            return _grey_levels(page, np.asarray(zarr.open_array(store, mode="r")[selection]), rules)


def _grey_levels(page: tifffile.TiffPage, pixels: Array, rules: Rules) -> Array:
    """With bright as high, and samples last. What ImageJ saves of a look-up table changes only the display."""
    if "S" in page.axes:
        pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
    is_as_displayed, from_imagej = rules is Rules.FIRST_RELEASE, page.parent.is_imagej
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T
        if is_as_displayed or not is_look_up_table(colours, from_imagej):
            pixels = colours[pixels]
    elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and (is_as_displayed or not from_imagej):
        grey = pixels if pixels.ndim == 2 else pixels[..., 0]
        grey[:] = -grey if grey.dtype.kind == "f" else ~grey
    return pixels
