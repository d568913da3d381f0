"""Two visits on the same pixels, and a map of what changed."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from aocones.core.points import grid_shape
from aocones.core.types import Array
from aocones.formats.pictures import encode_png
from aocones.publish.pictures.overlay import DARK, OUTSIDE, UNSETTLED, stretch
from aocones.visits.change import Change
from aocones.visits.zones import Zone

# Blue, green, red.
ONLY_BEFORE = (0, 94, 255)
"""Orange: cones that only the first visit shows."""
ONLY_AFTER = (255, 190, 60)
"""Blue: cones that only the later visit shows."""
LOST_PATCH = (0, 235, 255)
"""Yellow: the outline of a patch that has lost its cones."""
FULL_TINT_PERCENT = 30
_READABLE_SPACING = 10
"""A picture is enlarged until its cones are this many pixels apart."""
_LONGEST_SIDE = 2400
"""No side of a picture is longer than this, in pixels."""
_SMOOTHING_SPACINGS = 3
_STEP = 8
"""A warp is worked out at every so many pixels of a picture."""


def change_pictures(change: Change, before: Array, after: Array) -> dict[str, bytes]:
    """PNGs in the first visit's frame. Each visit's pixels lie on the grid of its areas."""
    shape, spacing = change.before.found.points.shape, change.registration.spacing_px
    zoom = min(max(1, _READABLE_SPACING / spacing), _LONGEST_SIDE / max(shape))
    size = [max(1, round(side * zoom)) for side in shape]
    greys = [
        _resampled(stretch(pixels, visit.found.areas.imaged), visit.found.areas.cell, size, zoom, move)
        for visit, pixels, move in (
            (change.before, before, np.asarray),
            (change.after, after, change.registration.warp.forward),
        )
    ]
    zones = under_pixels(change.zones.grid, change.zones.cell * zoom, size)
    picture = _tinted(greys[1], change, zoom)
    left_out, unsettled = np.isin(zones, (Zone.OUTSIDE, Zone.NOT_COMPARED)), zones == Zone.UNSETTLED
    picture[left_out] = greys[1][left_out, None] // 3 + np.array(OUTSIDE, np.uint8) // 2
    picture[unsettled] = greys[1][unsettled, None] // 2 + np.array(UNSETTLED, np.uint8) // 2
    outlines = cv2.findContours((zones == Zone.LOST).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, outlines, -1, LOST_PATCH, 2)
    for place in () if change.went_dark is None else np.floor((change.went_dark + 0.5) * zoom).astype(int).tolist():
        cv2.circle(picture, place, max(1, round(0.2 * spacing * zoom)), DARK, cv2.FILLED)
    pictures = {"before": greys[0], "after": greys[1], "map": picture}
    return {name: encode_png(each) for name, each in pictures.items()}


def under_pixels(grid: Array, cell: float, shape: Sequence[int]) -> Array:
    """For each pixel of a picture, the value of a grid whose squares are `cell` of its pixels wide."""
    rows, columns = (((np.arange(side) + 0.5) // cell).astype(np.intp) for side in shape)
    return np.asarray(grid.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip"))


def _resampled(grey: Array, cell: int, shape: Sequence[int], zoom: float, move: Callable[[Array], Array]) -> Array:
    """A visit's pixels under the picture's. `move` takes the first visit's x, y to its own, and is smooth."""
    # OpenCV samples only planes under 32,767 px on a side.
    if (shrink := min(cell * zoom, 1)) < 0.5:
        grey = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    # The nodes run one beyond each side, where enlarging their grid would only repeat them.
    nodes = (np.mgrid[-1 : shape[0] // _STEP + 2, -1 : shape[1] // _STEP + 2][::-1] + 0.5) * _STEP / zoom - 0.5
    moved = (move(nodes.reshape(2, -1).T) + 0.5) * (shrink if shrink < 0.5 else 1) / cell - 0.5
    places = cv2.resize(moved.astype(np.float32).reshape(*nodes.shape[1:], 2), None, fx=_STEP, fy=_STEP)
    x, y = cv2.split(places[_STEP : _STEP + shape[0], _STEP : _STEP + shape[1]])
    return cv2.remap(grey, x, y, cv2.INTER_LINEAR)


def _tinted(grey: Array, change: Change, zoom: float) -> Array:
    """The picture with rings on the reliable cones that only one visit shows, and a tint by how many they are."""
    spacing, earlier, later = change.registration.spacing_px * zoom, change.earlier_cones, change.later_cones
    kinds = earlier.xy[earlier.reliable & ~earlier.missing], earlier.xy[earlier.reliable & earlier.missing]
    both, gone, new = (
        np.floor((change.measured(xy) + 0.5) * zoom).astype(int).clip(0, np.array(grey.shape[::-1]) - 1)
        for xy in (*kinds, later.there[later.reliable & later.missing])
    )

    sigma = max(1, _SMOOTHING_SPACINGS * spacing)
    step = max(1, int(sigma / 3))

    def local(places: Array) -> Array:
        counts = np.zeros(grid_shape(grey.shape, step), np.float32)
        np.add.at(counts, tuple(places.T[::-1] // step), 1)
        return cv2.GaussianBlur(counts, (0, 0), sigma / step)

    near_gone, near_new = local(gone), local(new)
    share = (near_new - near_gone) / (local(both) + np.maximum(near_gone, near_new) + 0.1 * (step / spacing) ** 2)
    share = cv2.resize(share, None, fx=step, fy=step)[: grey.shape[0], : grey.shape[1]]
    tint = 0.6 * np.abs(100 * share / FULL_TINT_PERCENT).clip(max=1)
    colours = np.array([ONLY_AFTER, ONLY_BEFORE], np.uint8).take((share < 0).view(np.uint8), axis=0)
    picture: Array = cv2.blendLinear(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), colours, 1 - tint, tint)
    if (radius := round(0.35 * spacing)) >= 2:
        for places, colour in ((gone, ONLY_BEFORE), (new, ONLY_AFTER)):
            for place in places.tolist():
                cv2.circle(picture, place, radius, colour, 1, cv2.LINE_AA)
    return picture
