"""Which part of an image an edit bears on. The log's lines alone tell that."""

import numpy as np

from aocones.core.window import Window
from aocones.results.grading.lines import Edit
from aocones.results.grading.outlines import cells_covered

_EVERYWHERE = Window(-2e6, -2e6, 2e6, 2e6)
_MARK_PX = 0.01
"""The width that a mark is given, since a window must have one."""
_SAMPLES = 128
"""An outline is tried against a window at this many places along its longer side."""
_ROUNDING_PX = 0.01
"""Bounds that differ by less than this are the same."""


def extents_of(edit: Edit) -> list[Window]:
    """Rectangles that hold all that the edit changes or vouches for."""
    if edit.outline:
        corners = np.array(edit.outline)
        return [Window(*corners.min(axis=0) - _MARK_PX, *corners.max(axis=0) + _MARK_PX)]
    if edit.bounds:
        return [Window(*edit.bounds)]
    if edit.is_verdict:
        return [_EVERYWHERE]
    return [Window.around(place, _MARK_PX) for place in (edit.at, edit.was_at) if place]


def touches(edit: Edit, window: Window) -> bool:
    """Whether the edit bears on any part of the window."""
    overlaps = [each.within(window) for each in extents_of(edit) if _overlap(each, window)]
    if not (overlaps and edit.outline):
        return bool(overlaps)
    (shared,) = overlaps
    cell = max(shared.width, shared.height) / _SAMPLES
    shape = int(shared.height / cell) + 1, int(shared.width / cell) + 1
    return bool(cells_covered((np.array(edit.outline) - (shared.left, shared.top)) / max(cell, 0.01), shape).any())


def covers(edit: Edit, window: Window) -> bool:
    """Whether a verdict is on all of the window."""
    (extent,) = extents_of(edit)
    starts = extent.left - window.left, extent.top - window.top
    return max(*starts, window.right - extent.right, window.bottom - extent.bottom) < _ROUNDING_PX


def _overlap(first: Window, second: Window) -> bool:
    across = max(first.left, second.left) < min(first.right, second.right)
    return across and max(first.top, second.top) < min(first.bottom, second.bottom)
