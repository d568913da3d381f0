"""A band in which the frames were registered badly, so that averaging them wiped out the cones.

The network can take such a band for a lesion. But frames are registered in strips, so a smear runs straight from one
side of the image to the other, with whole mosaic on both sides of it. Few lesions do.
"""

from dataclasses import replace

import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import CELL
from aocones.core.types import Array, Mask
from aocones.detection.peaks import Peaks
from aocones.detection.quality import OK_FRACTION
from aocones.detection.tiles import expand

_LARGEST_FRAME_PX = 1200
"""A larger image is a montage, whose narrow arms a real lesion can well cross."""
_CLEAR_SCORE = 0.7
_BAND_SIZES, _LEAST_LENGTH_SIZES = 3, 10
"""The width of the bands that are compared, and their least gradable length, in cone sizes."""
_EMPTY_COVER, _WHOLE_COVER = 0.12, 0.5
"""The share of a band's gradable area that its clear cones account for."""


def without_smears(peaks: Peaks, areas: Areas) -> tuple[Peaks, Areas]:
    """With any empty band along the rows or the columns made ungradable, so that its cones may be hidden or lost."""
    if max(areas.imaged.shape) > _LARGEST_FRAME_PX:
        return peaks, areas
    clear, cells = peaks[peaks.scores > _CLEAR_SCORE], areas.gradable[::CELL, ::CELL]
    if len(clear) < _BAND_SIZES * _LEAST_LENGTH_SIZES:
        return peaks, areas
    columns, rows = (_empty_lines(clear.xy[:, axis] / CELL, clear.sizes / CELL, cells.sum(axis)) for axis in (0, 1))
    smeared = rows[:, None] | columns
    # Leaving out a smaller band would keep the status `ok`, with a density that is too high if it is a lesion.
    if np.count_nonzero(smeared & cells) <= (1 - OK_FRACTION) * np.count_nonzero(areas.imaged[::CELL, ::CELL]):
        return peaks, areas
    areas = replace(areas, gradable=areas.gradable & ~expand(smeared, CELL, areas.imaged.shape[:2]))
    return peaks[areas.gradable_at(peaks.xy)], areas


def _empty_lines(places: Array, sizes: Array, lengths: Array) -> Mask:
    """`lengths` is the gradable length of each line, and `places` says in which line each cone is. All are in cells."""
    size = float(np.median(sizes))
    width = min(round(_BAND_SIZES * size) or 1, len(lengths))
    covered = np.bincount(places.astype(int).clip(0, len(lengths) - 1), np.sqrt(3) / 2 * sizes**2, len(lengths))
    covered, area = (np.convolve(each, np.ones(width), "valid") for each in (covered, lengths))
    is_long = area >= width * _LEAST_LENGTH_SIZES * size
    is_whole = is_long & (covered > _WHOLE_COVER * area)
    is_between = np.logical_or.accumulate(is_whole) & np.logical_or.accumulate(is_whole[::-1])[::-1]
    return np.convolve(is_long & is_between & (covered < _EMPTY_COVER * area), np.ones(width)) > 0
