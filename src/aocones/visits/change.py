"""Whether a retina has lost cones between two visits."""

import os
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import cv2
import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.errors import RegistrationError
from aocones.core.image import Image
from aocones.core.points import grid_shape, values_at
from aocones.core.scale import area_mm2
from aocones.core.types import Array, Mask
from aocones.detection.detect import detect
from aocones.detection.model import Model, as_model
from aocones.io.images import ImageLike, as_image
from aocones.visits.register import FEWEST_CONES, Registration, Visit, register
from aocones.visits.repeatability import OURS, Repeatability

_MOST_CELLS = 4_000_000
_HIDDEN_SHARE = 0.1
_UNCLEAR_SCORE, _MISSED_PER_UNCLEAR = 0.6, 0.7


class Verdict(StrEnum):
    LOSS = "loss"
    NO_CHANGE = "no_change"
    GAIN = "gain"
    """Cones do not regrow: this points to a better image, or to cones that reflect again."""
    CANNOT_TELL = "cannot_tell"


@dataclass(frozen=True, eq=False)
class Change:
    """Positions are in the first visit's pixels. Only retina that is gradable at both visits is measured."""

    before: Visit
    after: Visit
    registration: Registration
    common: Mask
    """That retina, in squares `cell` pixels wide."""
    cell: int
    newly_ungradable: float
    """The share of the overlap that was gradable before and is not after."""
    repeatability: Repeatability = OURS

    def __repr__(self) -> str:
        return f"Change(verdict='{self.verdict}', density_change_percent={self.density_change_percent:.1f})"

    @cached_property
    def seen_at_both(self) -> Array:
        return self._in_common(self.before.xy[self.registration.pairs[:, 0]])

    @cached_property
    def only_before(self) -> Array:
        """Seen before and not after. Cones dim and brighten, so one of these alone is not a lost cone."""
        return self._in_common(np.delete(self.before.xy, self.registration.pairs[:, 0], axis=0))

    @cached_property
    def only_after(self) -> Array:
        return self._in_common(
            self.registration.warp.backward(np.delete(self.after.xy, self.registration.pairs[:, 1], axis=0))
        )

    @property
    def count_before(self) -> int:
        return len(self.seen_at_both) + len(self.only_before)

    @property
    def count_after(self) -> int:
        return len(self.seen_at_both) + len(self.only_after)

    @property
    def paired_fraction(self) -> float:
        return 2 * len(self.seen_at_both) / max(self.count_before + self.count_after, 1)

    @property
    def area_mm2(self) -> float | None:
        scale = self.before.found.points.um_per_px
        return area_mm2(int(self.common.sum()) * self.cell**2, scale) if scale else None

    @property
    def density_change_percent(self) -> float:
        """Both counts are of the same retina, so an error in either scale does not enter."""
        return 100 * (self.count_after / max(self.count_before, 1) - 1)

    @cached_property
    def limit_percent(self) -> float:
        """The change that chance exceeds once in 20 times."""
        pairs = self.registration.pairs[
            values_at(self.common, self.before.xy[self.registration.pairs[:, 0]], self.cell)
        ]
        first, second = self.before.found.scores[pairs[:, 0]], self.after.found.scores[pairs[:, 1]]
        # A poorer image misses dim cones. Those seen at both visits show how poor it is, whatever has been lost.
        unclear = max(np.sum(first < _UNCLEAR_SCORE), np.sum(second < _UNCLEAR_SCORE), abs(np.sum(first - second)))
        return max(
            self.repeatability.limit(self.count_before), _MISSED_PER_UNCLEAR * 100 * float(unclear) / max(len(pairs), 1)
        )

    @property
    def change_interval_percent(self) -> tuple[float, float]:
        return max(
            self.density_change_percent - self.limit_percent, -100
        ), self.density_change_percent + self.limit_percent

    @property
    def verdict(self) -> Verdict:
        if self.doubt:
            return Verdict.CANNOT_TELL
        low, high = self.change_interval_percent
        return Verdict.LOSS if high < 0 else Verdict.GAIN if low > 0 else Verdict.NO_CHANGE

    @property
    def doubt(self) -> str:
        """Why the verdict is `cannot_tell`; empty if it is not."""
        if disputed := next(
            (each.found.reason for each in (self.before, self.after) if each.found.status == Status.DISPUTED), ""
        ):
            return disputed
        if self.newly_ungradable > _HIDDEN_SHARE and self.change_interval_percent[1] >= 0:
            return (
                f"no loss in the rest, but {self.newly_ungradable:.0%} has become ungradable, which may be loss or blur"
            )
        return ""

    def within(self, common: Mask) -> "Change":
        """Over a part of the common retina, such as that which all visits share."""
        return replace(self, common=self.common & common)

    def _in_common(self, xy: Array) -> Array:
        return xy[values_at(self.common, xy, self.cell)]


def compare_visits(
    before: ImageLike | Detection,
    after: ImageLike | Detection,
    *,
    um_per_px: float | tuple[float | None, float | None] | None = None,
    repeatability_percent: float | None = None,
    model: Model | str | os.PathLike[str] | None = None,
) -> Change:
    """Register two images of one retina, pair their cones and test the change in density.

    The images are as for `detect`, or its results. `um_per_px` is one scale or one for each; it is needed only if
    they differ by over 10%. `repeatability_percent` is your own 95% limit for a field of 300 cones.
    Raises an `AOConesError` if the images do not show the same retina.
    """
    repeatability = OURS if repeatability_percent is None else Repeatability(repeatability_percent, "given")
    model = as_model(model)

    def visit(source: ImageLike | Detection, scale: float | None) -> Visit:
        if isinstance(source, Detection):
            return Visit(replace(source, points=replace(source.points, um_per_px=scale or source.points.um_per_px)))
        image = as_image(source, scale)
        return Visit(detect(image, model=model), image.pixels if isinstance(image, Image) else None)

    scales = um_per_px if isinstance(um_per_px, tuple) else (um_per_px, um_per_px)
    return replace(measure_change(*map(visit, (before, after), scales)), repeatability=repeatability)


def measure_change(before: Visit, after: Visit) -> Change:
    registration, shape = register(before, after), before.found.points.shape
    cell = max(2, int(np.sqrt(shape[0] * shape[1] / _MOST_CELLS)) + 1)
    grid = grid_shape(shape, cell)
    places = (np.indices(grid)[::-1].reshape(2, -1).T + 0.5) * cell - 0.5
    moved = registration.warp.forward(places)
    graded, covered = before.shows(places), after.covers(moved)
    both, overlap = graded & after.shows(moved), graded & covered
    # A cone on the rim is found or missed by a pixel's chance.
    rim = 2 * round(0.8 * registration.spacing_px / cell) + 1
    solid = cv2.morphologyEx(both.reshape(grid).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    common = cv2.erode(solid, np.ones((rim, rim), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=0).view(bool)
    # Cones fade out before the retina is called ungradable, and there would pass for lost.
    hidden = ((before.covers(places) & covered).reshape(grid) & (solid == 0)).view(np.uint8)
    common &= cv2.dilate(hidden, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3 * rim,) * 2)) == 0
    change = Change(before, after, registration, common, cell, 1 - both.sum() / max(int(overlap.sum()), 1))
    if change.count_before < FEWEST_CONES:
        raise RegistrationError(f"the images share under {FEWEST_CONES} cones of gradable retina, too few to compare")
    return change
