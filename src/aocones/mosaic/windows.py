"""Where a sample window goes: at its place, unless padding is in the way or a grader has put it elsewhere.

A grader accepts a window where it lies, so a change to these rules takes the acceptance from stored windows.
"""

from dataclasses import dataclass

import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.neighbours import quick_tree
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.mosaic.meridians import HALF_WEDGE, Frame

_NEGLIGIBLE_SHARE = 0.02
"""This share of a window's area is less than the interval of any window's density."""
_RADIAL_PLAY = 0.1
"""A window may move this share of its eccentricity in or out, and to the edge of its meridian's wedge."""
_LEAST_SHOWN_SHARE = 0.25
"""A window with less than this on imaged retina says little about its place."""
_SAMPLES = 40
"""A window is searched for lesions at this many places each way."""
_BARE_SPACINGS = 1.5
"""No place in a mosaic that has lost only single cones is this far from a cone."""


@dataclass(frozen=True)
class PlacedWindow:
    """Where a sample window was put, and how far that is from the place that was asked for."""

    window: Window
    moved_um: float
    note: str
    """That it moved and why, or that it is cut short; empty if neither."""


def place_window(
    found: Detection, frame: Frame, meridian: str, eccentricity_um: float, side_um: float
) -> PlacedWindow | None:
    """Place a square window on a meridian. None if it is not on the imaged retina.

    It moves only to the nearest place that is free of padding. It stays if that
    would leave a possible lesion behind, or take in ungradable retina.
    """
    steps = np.linspace(-1, 1, 21)
    radii, turns = np.meshgrid(eccentricity_um * (1 + _RADIAL_PLAY * steps), HALF_WEDGE * steps**3)
    centres, side = frame.place(meridian, radii, turns), side_um / frame.um_per_px
    areas, whole = found.areas, Window.of(found.points.shape)
    asked = Window.around(centres[len(centres) // 2], side)
    places = _places_in(asked)
    shown = whole.holds(places) & areas.imaged_at(places)

    moves_um = np.hypot(*(centres - asked.centre).T) * frame.um_per_px
    fits = whole.holds(centres - side / 2 + 1e-6) & whole.holds(centres + side / 2 - 1e-6)
    nearest = (index for index in np.argsort(moves_um, kind="stable") if fits[index])
    free = next((index for index in nearest if _is_free(areas, Window.around(centres[index], side))), None)
    if free is not None:
        if np.array_equal(centres[free], centres[len(centres) // 2]):
            return PlacedWindow(asked, 0, "")
        if _keeps_what_matters(moved := Window.around(centres[free], side), places[shown], found):
            return PlacedWindow(moved, float(moves_um[free]), f"moved {moves_um[free]:.0f} µm off padding")
    if shown.mean() < _LEAST_SHOWN_SHARE:
        return None
    return PlacedWindow(asked.within(whole), 0, _cut_short(float(shown.mean())))


def window_put_at(
    found: Detection, put: Window, frame: Frame, meridian: str, eccentricity_um: float, side_um: float
) -> PlacedWindow:
    """A window where a grader put it. The other arguments say where it was asked for, as for `place_window`."""
    side, whole = side_um / frame.um_per_px, Window.of(found.points.shape)
    is_cut = min(put.left - whole.left, put.top - whole.top, whole.right - put.right, whole.bottom - put.bottom) < 1e-6
    # Its side may have been changed since it was put there.
    window = cut_to_image(put.centre, side, whole) if is_cut else Window.around(put.centre, side).within(whole)
    asked = frame.place(meridian, np.array([eccentricity_um]), np.zeros(1))[0]
    moved_um = float(np.hypot(*(asked - window.centre))) * frame.um_per_px
    notes = (
        f"the grader has it {moved_um:.0f} µm from the place that was asked for",
        _cut_short(found.areas.coverage_of(window).imaged_px / side**2),
    )
    return PlacedWindow(window, moved_um, "; ".join(filter(None, notes)))


def cut_to_image(centre: tuple[float, float], side: float, whole: Window) -> Window:
    """The window that has this centre once the image's edges have cut it short of `side`."""
    x, y = centre
    across, down = min(side / 2, x - whole.left, whole.right - x), min(side / 2, y - whole.top, whole.bottom - y)
    return Window(x - across, y - down, x + across, y + down)


def _cut_short(imaged_share: float) -> str:
    return f"only {imaged_share:.0%} of the window was imaged" if imaged_share < 1 - _NEGLIGIBLE_SHARE else ""


def _places_in(window: Window) -> Array:
    shares = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    grid = np.meshgrid(window.left + shares * window.width, window.top + shares * window.height)
    return np.dstack(grid).reshape(-1, 2)


def _is_free(areas: Areas, window: Window) -> bool:
    return areas.coverage_of(window).imaged_px >= (1 - _NEGLIGIBLE_SHARE) * window.width * window.height


def _keeps_what_matters(moved: Window, places: Array, found: Detection) -> bool:
    """Whether a move leaves no lesion behind and takes in no unsettled retina. `places` sample the first window."""
    unsettled = found.areas.unsettled_at(places)
    left_behind = np.count_nonzero((unsettled | _is_bare(places, found)) & ~moved.holds(places))
    taken_in = np.count_nonzero(found.areas.unsettled_at(_places_in(moved))) - np.count_nonzero(unsettled)
    return bool(max(left_behind, taken_in) <= _NEGLIGIBLE_SHARE * _SAMPLES**2)


def _is_bare(places: Array, found: Detection) -> Mask:
    if not len(found.points):
        return np.ones(len(places), bool)
    distances, nearest = quick_tree(found.points.xy).query(places)
    bare: Mask = distances > _BARE_SPACINGS * found.sizes[nearest]
    return bare
