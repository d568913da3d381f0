"""A white scale bar and its label, burnt into the image."""

import cv2
import numpy as np

from aocones.core.types import Array, Mask

_SMALLEST = np.ones((2, 15), np.uint8)
"""A bar holds a rectangle of this size."""
_LEAST_ASPECT = 3
"""Of length to thickness. A saturated cone is round."""
_LEAST_FILL = 0.9
"""Of its bounding box. A saturated streak of retina has a ragged outline."""
_LABEL_REACH = 0.5
"""How far from the bar its label may lie, as a share of the bar's length."""
_LEAST_LABEL_REACH_PX = 20
"""The height of the smallest legible letters, with a gap."""
_DARKER_THAN = 0.6
"""Of the image's range. What is drawn has pixels this dark right beside it, and a saturated cone has bright flanks."""
_LEAST_ABRUPT = 0.3
"""The share of the pixels round a bar or a letter that must be so dark."""


def find_scale_bars(pixels: Array, imaged: Mask) -> Mask | None:
    """The pixels of any level bar of the image's highest value, and of any letters near it; or None."""
    retina = pixels if imaged.all() else pixels[imaged]
    white = pixels == (highest := retina.max())
    if np.count_nonzero(white) < _SMALLEST.size:
        return None
    solid = cv2.morphologyEx(
        (white & imaged).view(np.uint8), cv2.MORPH_OPEN, _SMALLEST, borderValue=0, borderType=cv2.BORDER_CONSTANT
    )
    near, outlines = np.zeros(white.shape, bool), cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    for left, top, width, height in map(cv2.boundingRect, outlines):
        is_filled = solid[top : top + height, left : left + width].mean() > _LEAST_FILL
        # A saturated scan line is as wide as the image.
        if is_filled and _LEAST_ASPECT * height <= width < white.shape[1] - 2:
            reach = max(round(_LABEL_REACH * width), _LEAST_LABEL_REACH_PX)
            near[max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach] = True
    if not near.any():
        return None
    # Smoothed letters have a fringe that is not quite white.
    drawn = np.asarray(cv2.dilate((white & near).view(np.uint8), np.ones((3, 3), np.uint8)), np.uint8) & imaged
    count, parts = cv2.connectedComponents(drawn)
    fringe, parts = drawn.view(bool) & ~white, np.asarray(parts, np.int32)
    black = float(retina.min())
    darker = np.bincount(parts[fringe], pixels[fringe] < black + _DARKER_THAN * (float(highest) - black), count)
    is_abrupt = darker > _LEAST_ABRUPT * np.bincount(parts[fringe], minlength=count)
    return np.asarray(is_abrupt[parts]) if is_abrupt.any() else None
