"""Two visits on the same pixels, and a map of what changed."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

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


def change_pictures(change: Change, before: Array, after: Array) -> dict[str, bytes]:
    """PNGs in the first visit's frame. Each visit's pixels lie on the grid of its areas."""
    shape, spacing = change.before.found.points.shape, change.registration.spacing_px
    zoom = min(max(1, _READABLE_SPACING / spacing), _LONGEST_SIDE / max(shape))
    size = [max(1, round(side * zoom)) for side in shape]
    places = (np.indices(size)[::-1].reshape(2, -1).T + 0.5) / zoom - 0.5
    greys = []
    for visit, pixels, xy in (
        (change.before, before, places),
        (change.after, after, change.registration.warp.forward(places)),
    ):
        areas = visit.found.areas
        rows_and_columns = ((xy + 0.5) / areas.cell - 0.5).T[::-1].reshape(2, *size)
        greys.append(map_coordinates(stretch(pixels, areas.imaged), rows_and_columns, order=1))

    zones = change.zones.at(places).reshape(size)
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


def _tinted(grey: Array, change: Change, zoom: float) -> Array:
    """The picture with rings on the reliable cones that only one visit shows, and a tint by how many they are."""
    spacing, earlier, later = change.registration.spacing_px * zoom, change.earlier_cones, change.later_cones
    kinds = earlier.xy[earlier.reliable & ~earlier.missing], earlier.xy[earlier.reliable & earlier.missing]
    both, gone, new = (
        np.floor((change.measured(xy) + 0.5) * zoom).astype(int).clip(0, np.array(grey.shape[::-1]) - 1)
        for xy in (*kinds, later.there[later.reliable & later.missing])
    )

    def local(places: Array) -> Array:
        counts = np.zeros(grey.shape, np.float32)
        np.add.at(counts, tuple(places.T[::-1]), 1)
        return cv2.GaussianBlur(counts, (0, 0), max(1, _SMOOTHING_SPACINGS * spacing))

    near_gone, near_new = local(gone), local(new)
    share = (near_new - near_gone) / (local(both) + np.maximum(near_gone, near_new) + 0.1 / spacing**2)
    tint = 0.6 * np.abs(100 * share / FULL_TINT_PERCENT).clip(max=1)[..., None]
    colours = np.where(share[..., None] < 0, ONLY_BEFORE, ONLY_AFTER)
    picture: Array = (grey[..., None] * (1 - tint) + colours * tint).astype(np.uint8)
    if (radius := round(0.35 * spacing)) >= 2:
        for places, colour in ((gone, ONLY_BEFORE), (new, ONLY_AFTER)):
            for place in places.tolist():
                cv2.circle(picture, place, radius, colour, 1, cv2.LINE_AA)
    return picture
