"""Lesions as objects: joined retina without cones, with its outline and its area at each visit, and its growth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from scipy import ndimage

from aocones.core.detection import Status
from aocones.core.types import Array, Mask
from aocones.manifest.timeline import SHORTEST_YEARS
from aocones.visits.bare import bare_at_first_visit, is_lesion_by_itself
from aocones.visits.ledger import Box
from aocones.visits.rate import Rate, fit_rate
from aocones.visits.series import SHOWN, Series
from aocones.visits.thinning import BAND_REACH, Thinning, band_of_thinning, change_far_from
from aocones.visits.zones import Zone, disc

_SEAM = 1
"""In spacings. Gaps of twice this between old and new loss are closed, since no cone fits in them."""
_RIM = 2
"""In spacings: the ring round a lesion that a visit must show for its area to be known."""
_LEAST_RIM_SHOWN = 0.8
_CUT_SHARE = 0.1
"""A lesion with more of its rim than this beyond the retina that any visit shows may be much larger."""
_VESSEL_RADIUS = 3
"""In spacings. Ungradable strips up to twice this wide are vessels or seams, and do not join lesions."""
_FEWEST_OLD_CONES = 7
"""A healthy mosaic has gaps with room for fewer cones than this, so one does not make a lesion old."""
_OUTLINE_ERROR = 0.5
"""In spacings: an outline lies between a cone that stayed and one that went, so it is right to within this."""


@dataclass(frozen=True)
class LesionAtVisit:
    """A lesion at one visit, under the names of its columns. They are None if the visit does not show its rim."""

    area_px: float | None = None
    area_mm2: float | None = None
    area_if_lost_mm2: float | None = None
    """With the ungradable retina that it touches."""


@dataclass(frozen=True)
class Lesion:
    """One lesion of a series. Lesions that grow together are one."""

    x: float
    y: float
    """The centre of all that it comes to cover, in the first image's pixels."""
    course: Literal["new", "grew", "unchanged"]
    """A lesion is `new` if all of it had cones at the first visit."""
    visits: tuple[LesionAtVisit, ...]
    is_cut: bool
    """Whether it runs out of the retina that was compared, so that its area and growth are the least they can be."""
    growth: Rate | None
    """Of its area, in mm² a year."""
    root_growth: Rate | None
    """Of the square root of its area, in mm a year."""
    thinning: Thinning | None
    """Round it at the last visit that shows it."""
    message: str


@dataclass(frozen=True, eq=False)
class Outlined:
    """A lesion, with its squares at each visit that shows it. They are those of `box` on the series' grid."""

    lesion: Lesion
    box: Box
    squares: Mapping[int, Mask]


def find_lesions(series: Series, later_marks: Array) -> list[Outlined]:
    """The largest first. `later_marks` are the x, y of the later visits' cones, in the first image's pixels."""
    finder = _Finder(series, later_marks)
    lesions = filter(None, (finder.lesion(label, box) for label, box in enumerate(finder.boxes, 1) if box))
    return sorted(lesions, key=lambda each: -max(map(np.count_nonzero, each.squares.values())))


class _Finder:
    def __init__(self, series: Series, later_marks: Array) -> None:
        self._series, self._spacing = series, series.spacing_px / series.zones.cell
        self._lost, self._ever_shown = np.zeros((2, *series.zones.grid.shape), bool)
        for ledger in series.trusted.values():
            self._lost |= ledger.zones.grid == Zone.LOST
            self._ever_shown |= ledger.zones.are(*SHOWN)
        self._bare, self._open = bare_at_first_visit(series, later_marks), self._without_strips(series.unsettled)
        self._labels = ndimage.label(self._joined(self._bare | self._open, self._lost), np.ones((3, 3)))[0]
        self.boxes = ndimage.find_objects(self._labels)
        self._far_change: dict[int, float] = {}

    def lesion(self, label: int, tight: Sequence[slice]) -> Outlined | None:
        """None if no cones were lost in this object, and it is no lesion without that."""
        series, margin = self._series, round((BAND_REACH + _RIM) * self._spacing)
        rows, columns = (slice(max(span.start - margin, 0), span.stop + margin) for span in tight)
        box = rows, columns
        own = self._labels[box] == label
        bare, has_grown = own & self._bare[box], (own & self._lost[box]).any()
        if not has_grown and not is_lesion_by_itself(series, bare & self._ever_shown[box]):
            return None
        whole = self._joined(bare, own & self._lost[box])
        # The seam had no cone at the first visit either, so it is no part of the growth.
        old = whole & ~(own & self._lost[box])
        squares, doubtful = {0: old}, {0: own & self._open[box]}
        for visit, ledger in series.trusted.items():
            zones = ledger.zones.grid[box]
            now = old | (own & (zones == Zone.LOST))
            front = (self._rim(now) | (whole & ~now)) & self._ever_shown[box]
            if np.count_nonzero(front & np.isin(zones, SHOWN)) >= _LEAST_RIM_SHOWN * np.count_nonzero(front):
                squares[visit], doubtful[visit] = now, doubtful[0] | _touching(zones == Zone.UNSETTLED, whole)
        if not any(each.any() for each in squares.values()):
            return None
        # An ungradable lesion has a thin fringe that is not compared, so the rim is taken from beyond that.
        rim = self._rim(cv2.dilate(np.pad(whole | own, margin).view(np.uint8), disc(_SEAM * self._spacing)).view(bool))
        is_cut = bool(np.mean(~np.pad(self._ever_shown[box] & series.gradable[box], margin)[rim]) > _CUT_SHARE)
        cell = series.zones.cell
        y, x = ((np.argwhere(whole).mean(axis=0) + np.array([rows.start, columns.start]) + 0.5) * cell - 0.5).tolist()
        areas_px = {visit: int(each.sum()) * cell**2 for visit, each in squares.items()}
        most_px = {visit: int(np.sum(each | doubtful[visit])) * cell**2 for visit, each in squares.items()}
        visits = tuple(
            LesionAtVisit(float(areas_px[visit]), series.in_mm2(areas_px[visit]), series.in_mm2(most_px[visit]))
            if visit in squares
            else LesionAtVisit()
            for visit in range(len(series.ledgers) + 1)
        )
        growth, root_growth, why_not = self._growth(visits, _perimeter(whole) * cell)
        course: Literal["new", "grew", "unchanged"] = "new" if has_grown else "unchanged"
        course = "grew" if has_grown and bare.sum() > _FEWEST_OLD_CONES * self._spacing**2 else course
        message = "; ".join(filter(None, (why_not, _caveats(course, is_cut, visits))))
        thinning = self._thinning(max(squares), box, squares[max(squares)])
        lesion = Lesion(x, y, course, visits, is_cut, growth, None if is_cut else root_growth, thinning, message)
        return Outlined(lesion, box, squares)

    def _growth(self, visits: tuple[LesionAtVisit, ...], perimeter_px: float) -> tuple[Rate | None, Rate | None, str]:
        """Of the area and of its root, or why there is none. They run from the last visit before it appeared."""
        series = self._series
        if series.years is None or (mm2_a_px := series.in_mm2(1)) is None:
            return None, None, "growth needs a scale and the visits' dates"
        if series.first.found.status == Status.UNGRADABLE:
            return None, None, "growth is withheld, since the first visit is ungradable and may show only a part of it"
        known = {
            at: (each.area_mm2, each.area_if_lost_mm2) for at, each in enumerate(visits) if each.area_px is not None
        }
        start = max((at for at, (least, most) in known.items() if not least and not most), default=0)
        years = series.years[[at for at in known if at >= start]]
        areas, most = np.array([each for at, each in known.items() if at >= start], float).T
        error = _OUTLINE_ERROR * series.spacing_px * perimeter_px * mm2_a_px
        if (growth := fit_rate(years, areas.tolist(), most.tolist(), (error, error))) is None:
            return None, None, f"growth needs two visits that show the lesion, {12 * SHORTEST_YEARS:g} months apart"
        root_error = float(np.sqrt(areas.max() + error) - np.sqrt(areas.max()))
        return growth, fit_rate(years, np.sqrt(areas).tolist(), np.sqrt(most).tolist(), (root_error, root_error)), ""

    def _thinning(self, visit: int, box: Box, squares: Mask) -> Thinning | None:
        if not (visit and squares.any()):
            return None
        ledger = self._series.ledgers[visit - 1]
        if visit not in self._far_change:
            self._far_change[visit] = change_far_from(self._lost, ledger, self._spacing)
        return band_of_thinning(self._series, ledger.inside(box), squares, self._far_change[visit])

    def _joined(self, old: Mask, lost: Mask) -> Mask:
        """Retina that had no cones to see and retina that has `lost` them, with the seam between the two."""
        kernel, both = disc(_SEAM * self._spacing), old | lost
        # The border counts as empty, so that a lesion is not drawn out to it.
        padded = np.pad(both, side := len(kernel)).view(np.uint8)
        closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, kernel)[side:-side, side:-side].astype(bool)
        return np.asarray(both | (closed & self._rim(old)))

    def _rim(self, squares: Mask) -> Mask:
        rim: Mask = cv2.dilate(squares.view(np.uint8), disc(_RIM * self._spacing)).view(bool) & ~squares
        return rim

    def _without_strips(self, squares: Mask) -> Mask:
        """The wide parts, and the small spots that stand alone."""
        kernel = disc(_VESSEL_RADIUS * self._spacing)
        _, labels, extents, _ = map(np.asarray, cv2.connectedComponentsWithStats(squares.view(np.uint8)))
        is_spot = extents[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) < 2 * len(kernel)
        wide = cv2.morphologyEx(squares.view(np.uint8), cv2.MORPH_OPEN, kernel).view(bool)
        return np.asarray(squares & (wide | is_spot[labels]))


def _touching(squares: Mask, other: Mask) -> Mask:
    """The joined parts of `squares` that meet `other`."""
    labels = cv2.connectedComponents((squares | other).view(np.uint8))[1]
    touching: Mask = squares & np.isin(labels, labels[other])
    return touching


def _perimeter(squares: Mask) -> float:
    outlines = cv2.findContours(squares.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return sum(cv2.arcLength(each, True) for each in outlines)


def _caveats(course: str, is_cut: bool, visits: Sequence[LesionAtVisit]) -> str:
    first = visits[0]
    caveats = {
        "the last visit shows too little of its rim, so its growth and band are of earlier visits alone": (
            visits[-1].area_px is None
        ),
        "no cones were seen to go here, so a lasting shadow would look the same": course == "unchanged",
        "it runs out of the retina that was compared, so its area and its growth may be larger": is_cut,
        "it touches retina that was ungradable at the first visit, which may be part of it": (
            first.area_if_lost_mm2 != first.area_mm2
        ),
    }
    return "; ".join(text for text, holds in caveats.items() if holds)
