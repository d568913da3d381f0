"""A series' first image, with its lesions and regions outlined, or coloured by the rate of loss."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from aocones.core.types import Array
from aocones.core.window import Window
from aocones.formats.pictures import encode_png
from aocones.publish.pictures.change import under_pixels
from aocones.publish.pictures.overlay import OUTSIDE, UNSETTLED, stretch
from aocones.results.measurements.figures import Fovea
from aocones.visits.lesions import Outlined
from aocones.visits.series import Series
from aocones.visits.zones import Zone

# Blue, green, red.
RATE_COLOURS = {
    -20: (15, 15, 130),
    -10: (30, 90, 235),
    -4: (130, 205, 253),
    -1: (240, 240, 240),
    1: (240, 240, 240),
    10: (200, 130, 50),
}
"""The colour at each rate, in percent a year. The scale is the same in every map."""
FIRST_OUTLINE, LAST_OUTLINE = (0, 235, 255), (40, 40, 255)
"""Yellow to red: a lesion's outline at the first visit and at the last."""
REGION = (255, 230, 80)
"""Cyan: the foveal centre, the windows and the drawn regions."""
_SIDES = 600, 1600
"""The least and the most pixels on a picture's longer side."""
_OPACITY = 0.8


def outline_colour(visit: int, visits: int) -> tuple[int, ...]:
    """That of the lesions at a visit, which is numbered from 0."""
    share = visit / max(visits - 1, 1)
    return tuple(round(first + share * (last - first)) for first, last in zip(FIRST_OUTLINE, LAST_OUTLINE, strict=True))


class SeriesCanvas:
    """`pixels` are the first image's, on the grid of its areas."""

    def __init__(self, series: Series, pixels: Array) -> None:
        self._series, shape = series, series.first.found.points.shape
        self._zoom = float(np.clip(max(shape), *_SIDES)) / max(shape)
        self._size = [max(1, round(side * self._zoom)) for side in shape[::-1]]
        smoothing = cv2.INTER_AREA if self._size[0] < pixels.shape[1] else cv2.INTER_LINEAR
        self._grey = cv2.resize(stretch(pixels, series.first.found.areas.imaged), self._size, interpolation=smoothing)

    def with_rates(self, rates: Array) -> bytes:
        """Retina with no rate is dark blue, and purple if its cones may be hidden or lost at the last visit."""
        rates, grey = self._enlarged(rates), self._grey[..., None].astype(np.float32)
        levels = np.linspace(min(RATE_COLOURS), max(RATE_COLOURS), 256)
        table = np.column_stack(
            [np.interp(levels, list(RATE_COLOURS), each) for each in zip(*RATE_COLOURS.values(), strict=True)]
        )
        scaled = (rates - levels[0]) / (levels[1] - levels[0])
        steps = np.nan_to_num(scaled).clip(0, 255).astype(np.uint8)
        picture = (_OPACITY * table.astype(np.float32)[steps] + (1 - _OPACITY) * grey).astype(np.uint8)
        unsettled = self._enlarged(self._series.ledgers[-1].zones.grid) == Zone.UNSETTLED
        picture[np.isnan(rates)] = self._grey[np.isnan(rates), None] // 3 + np.array(OUTSIDE, np.uint8) // 2
        picture[unsettled] = self._grey[unsettled, None] // 2 + np.array(UNSETTLED, np.uint8) // 2
        return encode_png(picture)

    def with_outlines(
        self,
        lesions: Sequence[Outlined],
        fovea: Fovea | None,
        windows: Mapping[str, Window],
        drawn: Mapping[str, Sequence[Array]],
    ) -> bytes:
        """Each lesion has its number, and an outline for each visit that shows it."""
        picture, cell = cv2.cvtColor(self._grey // 4 * 3, cv2.COLOR_GRAY2BGR), self._series.zones.cell
        for each in windows.values():
            start, end = self._at(np.array([(each.left, each.top), (each.right, each.bottom)])).tolist()
            cv2.rectangle(picture, start, end, REGION, 1)
        cv2.polylines(
            picture, [self._at(each) for outlines in drawn.values() for each in outlines], True, REGION, 1, cv2.LINE_AA
        )
        if fovea:
            cv2.drawMarker(picture, self._at(np.array([fovea.x, fovea.y])).tolist(), REGION, cv2.MARKER_CROSS, 16, 2)
        for number, lesion in enumerate(lesions, 1):
            corner = lesion.box[1].start, lesion.box[0].start
            for visit, squares in sorted(lesion.squares.items(), reverse=True):
                found = cv2.findContours(squares.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)[
                    0
                ]
                colour = outline_colour(visit, len(lesion.lesion.visits))
                cv2.polylines(
                    picture, [self._at((each + 0.5) * cell - 0.5) for each in found], True, colour, 2, cv2.LINE_AA
                )
            label_at = self._at(np.array([lesion.lesion.x, lesion.lesion.y])) + np.array([-6, 6])
            for colour, thickness in (((0, 0, 0), 4), ((255, 255, 255), 1)):
                cv2.putText(picture, str(number), label_at.tolist(), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, thickness)
        return encode_png(picture)

    def _at(self, xy: Array) -> Array:
        return np.asarray(np.floor((xy + 0.5) * self._zoom), np.int32)

    def _enlarged(self, grid: Array) -> Array:
        """The grid's value under each pixel of the picture."""
        return under_pixels(grid, self._series.zones.cell * self._zoom, self._grey.shape)
