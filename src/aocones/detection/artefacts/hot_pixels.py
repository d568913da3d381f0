"""Single pixels that are far brighter than the optics allow."""

import cv2
import numpy as np

from aocones.core.types import Array, Mask

_RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_STANDS_OUT = 0.7
"""Above its brightest neighbour, as a share of the image's range. The Cunefare training crops reach under 0.4."""
_MILDLY = 0.3
"""The same, for a pixel that may be a fine cone or a spike of noise."""
_STEEPER_THAN_A_CONE = 6
"""Times the rise of its neighbours above the pixels beyond them. A cone 3 px wide, the finest counted, has about 3."""
_LEAST_SHARE = 1e-4
"""Of the pixels. Fewer hot ones would move a count by under 1%, even if each were taken for a cone."""
_FEWEST = 3
"""One or two such pixels are no pattern."""
_LIKELY = 0.35
"""Once an image is known to have hot pixels, one this far above the median round it is taken for another."""


def has_hot_pixels(values: Array, imaged: Mask) -> bool:
    """`values` are float32, in units of the range that nine tenths of them lie in."""
    excess = values - cv2.dilate(values, _RING)
    if np.count_nonzero(suspects := (excess > _STANDS_OUT) & imaged) < _FEWEST:
        return False
    hot = np.count_nonzero(suspects & _is_steep(values, excess))
    # The finest cones are single pixels too, but of every brightness, and most of them stand out less.
    milder = np.count_nonzero((excess > _MILDLY) & imaged) - hot
    return bool(hot >= _FEWEST and hot >= _LEAST_SHARE * np.count_nonzero(imaged) and hot >= milder)


def without_hot_pixels(values: Array) -> Array:
    """With the median of its neighbourhood in place of each."""
    median = cv2.medianBlur(values, 3)
    excess = values - median
    # The medians stand in for the neighbours, of which another may be hot.
    return np.where((excess > _LIKELY) & _is_steep(median, excess), median, values)


def _is_steep(values: Array, excess: Array) -> Mask:
    inner, outer = (cv2.boxFilter(values, -1, (side, side), normalize=False) for side in (3, 5))
    rise = (inner - values) / 8 - (outer - inner) / 16
    return np.asarray(excess > _STEEPER_THAN_A_CONE * rise)
