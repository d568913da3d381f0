"""Whether a table's x and y are pixels or micrometres, where ImageJ wrote it and gave no unit."""

import numpy as np

from aocones.core.errors import InputError
from aocones.core.types import Array, Shape

_SPANS = 0.9
"""Marks of a whole image reach at least this share of its width and of its height."""
_FITS = 1.02
"""They reach at most this share, since graders' marks can lie just past the edge."""
_FEWEST_MARKS = 20
"""Fewer show nothing by how they are spread."""


def is_in_um(xy: Array, shape: Shape | None, pixel_um: tuple[float, float] | None, is_measure_table: bool) -> bool:
    """Whether the marks' spread over the image shows that ImageJ wrote micrometres. Raises if that is unclear.

    `is_measure_table` is False for a table that only has ImageJ's headings X and Y, and may be any tool's.
    """
    if not len(xy) or (pixel_um and np.allclose(pixel_um, 1, rtol=0.002)):
        return False
    if shape is None:
        is_unclear = is_measure_table and pixel_um is not None and bool((xy != np.rint(xy)).any())
    elif pixel_um is None:
        is_unclear = is_measure_table and _fills_a_corner(xy, shape)
    else:
        as_px = xy.max(axis=0) / shape[::-1]
        as_um = as_px / pixel_um
        if as_um.max() > _FITS:
            return False
        spans_as_px, spans_as_um = (_SPANS <= reach.min() <= reach.max() <= _FITS for reach in (as_px, as_um))
        if is_measure_table and (as_px.max() > _FITS or (spans_as_um and not spans_as_px)):
            return True
        is_unclear = not spans_as_px and (is_measure_table or (spans_as_um and len(xy) >= _FEWEST_MARKS))
        is_unclear |= is_measure_table and spans_as_um
    if is_unclear:
        raise InputError(
            "it is unclear which unit X and Y are in, since ImageJ measures a calibrated image in µm and not pixels; "
            "name the columns 'X (px)' and 'Y (px)', or 'X (um)' and 'Y (um)'"
        )
    return False


def _fills_a_corner(xy: Array, shape: Shape) -> bool:
    """Whether the marks look like those of the whole image, shrunk towards its first pixel."""
    low, high = xy.min(axis=0) / shape[::-1], xy.max(axis=0) / shape[::-1]
    is_shrunk = high.max() < _SPANS and high.min() > _SPANS * high.max()
    return len(xy) >= _FEWEST_MARKS and bool(is_shrunk and (low < (1 - _SPANS) * high).all())
