"""Two visits on the same pixels, and a map of what changed."""

import cv2
import numpy as np

from aocones.core.points import values_at
from aocones.core.types import Array
from aocones.io.pictures import encode_png
from aocones.report.overlay import OUTSIDE, stretch
from aocones.visits.change import Change

# Blue, green, red.
ONLY_BEFORE, ONLY_AFTER = (0, 94, 255), (255, 190, 60)
FULL_TINT_PERCENT = 30
_READABLE_SPACING, _LONGEST_SIDE = 10, 2400
_SMOOTHING_SPACINGS = 3


def change_pictures(change: Change, before: Array, after: Array) -> dict[str, bytes]:
    """PNGs in the first visit's frame. Each visit's pixels lie on the grid of its areas."""
    shape, spacing = change.before.found.points.shape, change.registration.spacing_px
    zoom = min(max(1, _READABLE_SPACING / spacing), _LONGEST_SIDE / max(shape))
    size = [max(1, round(side * zoom)) for side in shape]
    places = (np.indices(size)[::-1].reshape(2, -1).T + 0.5) / zoom - 0.5
    measured = values_at(change.common, places, change.cell).reshape(size)
    greys = []
    for visit, pixels, xy in (
        (change.before, before, places),
        (change.after, after, change.registration.warp.forward(places)),
    ):
        areas = visit.found.areas
        x, y = ((xy + 0.5) / areas.cell - 0.5).T.reshape(2, *size).astype(np.float32)
        greys.append(cv2.remap(stretch(pixels, areas.imaged), x, y, cv2.INTER_LINEAR))

    def local(xy: Array) -> Array:
        counts = np.zeros(size, np.float32)
        np.add.at(counts, tuple(np.floor((xy + 0.5) * zoom).astype(int).clip(0, np.array(size[::-1]) - 1).T[::-1]), 1)
        return cv2.GaussianBlur(counts, (0, 0), max(1, _SMOOTHING_SPACINGS * spacing * zoom))

    both, gone, new = map(local, (change.seen_at_both, change.only_before, change.only_after))
    share = (new - gone) / (both + np.maximum(gone, new) + 0.1 / (spacing * zoom) ** 2)
    tint = 0.6 * np.abs(100 * share / FULL_TINT_PERCENT).clip(max=1)[..., None]
    picture = (
        greys[1][..., None] * (1 - tint) + np.where(share[..., None] < 0, ONLY_BEFORE, ONLY_AFTER) * tint
    ).astype(np.uint8)
    picture[~measured] = greys[1][~measured, None] // 3 + np.array(OUTSIDE, np.uint8) // 2
    if (radius := round(0.35 * spacing * zoom)) >= 2:
        for xy, colour in ((change.only_before, ONLY_BEFORE), (change.only_after, ONLY_AFTER)):
            for place in np.floor((xy + 0.5) * zoom).astype(int).tolist():
                cv2.circle(picture, place, radius, colour, 1, cv2.LINE_AA)
    pictures = {"before": greys[0], "after": greys[1], "map": picture}
    return {name: encode_png(each) for name, each in pictures.items()}
