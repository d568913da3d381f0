"""Telling a look-up table, which only colours grey values for display, from a palette that holds the picture."""

import numpy as np

from aocones.core.types import Array

_LUMA = (0.299, 0.587, 0.114)
"""The brightness of red, green and blue, from ITU-R BT.601."""
_LARGEST_MEAN_STEP = 0.06
"""Between neighbouring colours, summed over red, green and blue, as a share of the full range. Hot steps by 0.012 and
a whole rainbow by 0.024; the colours of a quantised picture lie in no order, and step by about 1."""


def is_look_up_table(colours: Array, from_imagej: bool) -> bool:
    """Whether the stored numbers are the grey values. `colours` has a row of red, green and blue for each number.

    ImageJ never changes pixels with its table, so there it may also run from bright to dark.
    """
    shares = colours / max(int(colours.max()), 1)
    steps = np.abs(np.diff(shares, axis=0)).sum(axis=1)
    # A short palette is filled up with one colour.
    steps = np.trim_zeros(steps, "b")
    # A table of a few bands of colour mostly does not step at all.
    if not steps.size or (steps.mean() > _LARGEST_MEAN_STEP and np.median(steps) > 0):
        return False
    is_grey = bool((colours == colours[:, :1]).all())
    if is_grey:
        return from_imagej and bool(shares[0, 0] > shares[-1, 0])
    return from_imagej or bool((shares[-1] - shares[0]) @ _LUMA > 0)
