"""A detection as a grader's edits leave it. An edit costs the same on a crop as on a montage."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.errors import InputError
from aocones.core.points import Points, values_at
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.detection.peaks import Peaks
from aocones.detection.quality import OK_FRACTION, judge
from aocones.io.edit_logs import Edit, review_of
from aocones.mosaic.sizes import LONE_CONE_SIZE

_SAME_CONE_PX = 1


@dataclass(eq=False)
class Step:
    """An edit, worked out so that it can be done and undone."""

    edit: Edit
    removed: Array = field(default_factory=lambda: np.empty(0, np.intp))
    added: int | None = None
    region: tuple[slice, slice] | None = None
    flipped: Mask | None = None
    """Where in `region` the edit changes what is gradable."""


class Grading:
    def __init__(self, start: Detection) -> None:
        self.start, self.done, self.undone = start, list[Step](), list[Step]()
        self.areas, self.count, self.gradable_px = start.areas, len(start.points), start.areas.gradable_px
        self._kept, self._added, self._added_kept = (
            np.ones(len(start.points), bool),
            np.empty((0, 2)),
            np.empty(0, bool),
        )
        # Detections run from the top row down, which finds those in a window without an index.
        self._rows = np.ascontiguousarray(start.points.xy[:, 1])

    @property
    def review(self) -> str:
        return review_of([step.edit for step in self.done])

    @property
    def accepted(self) -> bool:
        return self.review == "accepted"

    def cones_in(self, window: Window) -> tuple[Array, Array]:
        """Their numbers and positions."""
        low, high = np.searchsorted(self._rows, (window.top, window.bottom))
        own = low + np.flatnonzero(window.holds(self.start.points.xy[low:high]) & self._kept[low:high])
        added = np.flatnonzero(window.holds(self._added) & self._added_kept)
        return np.concatenate([own, len(self._kept) + added]), np.concatenate(
            [self.start.points.xy[own], self._added[added]]
        )

    def scores_of(self, numbers: Array) -> Array:
        """1 for a grader's own mark."""
        scores, own = np.ones(len(numbers)), numbers < len(self._kept)
        scores[own] = self.start.scores[numbers[own]]
        return scores

    def has(self, number: int) -> bool:
        added = number - len(self._kept)
        return bool(self._kept[number] if added < 0 else added < len(self._added) and self._added_kept[added])

    def plan(self, edit: Edit) -> Step:
        """Refuses an edit that cannot be made, and changes nothing."""
        step = Step(edit)
        if edit.action in ("undo", "redo") and not (self.done if edit.action == "undo" else self.undone):
            raise InputError(f"there is nothing to {edit.action}")
        if edit.action in ("delete", "move"):
            if edit.cone is None or not self.has(edit.cone):
                raise InputError("that cone is not there")
            step.removed = np.array([edit.cone])
        if edit.action in ("add", "move"):
            self._require_room(edit)
            step.added = len(self._added)
        if edit.action in ("clear", "gradable") and not edit.outline:
            raise InputError("draw a region first")
        if edit.action == "ungradable" and not (edit.reason or "").strip():
            raise InputError("give a reason")
        if edit.action in ("clear", "ungradable", "gradable"):
            self._plan_region(step)
        return step

    def make(self, step: Step) -> None:
        if step.edit.action == "undo":
            self.undone.append(self._switch(self.done.pop(), False))
        elif step.edit.action == "redo":
            self.done.append(self._switch(self.undone.pop(), True))
        else:
            if step.added is not None:
                self._added, self._added_kept = (
                    np.vstack([self._added, np.array([step.edit.at])]),
                    np.append(self._added_kept, False),
                )
            self.done.append(self._switch(step, True))
            self.undone.clear()

    def changes(self) -> dict[str, int]:
        """A moved cone is one of each."""
        return {"cones_added": int(self._added_kept.sum()), "cones_deleted": int((~self._kept).sum())}

    def detection(self, um_per_px: float | None) -> Detection:
        start, added = self.start, self._added[self._added_kept]
        size = float(np.median(start.sizes)) if len(start.sizes) else LONE_CONE_SIZE
        own = Peaks(start.points.xy, start.scores, start.sizes)[self._kept]
        cones = Peaks.join([own, Peaks(added, np.ones(len(added)), np.full(len(added), size))])
        cones = cones[np.argsort(cones.xy[:, 1], kind="stable")]
        status, reason = judge(self.areas, cones, um_per_px)
        if self.review == "rejected":
            why = next(step.edit.reason for step in reversed(self.done) if step.edit.reason and not step.edit.outline)
            reason = f"the grader marked it ungradable: {why}"
        elif self.accepted and status == Status.LOSS_OR_BLUR:
            status, hidden = Status.OK, 1 - self.areas.gradable_fraction
            reason = f"the grader accepted {hidden:.0%} of it as hidden, and not lost" * (hidden > 1 - OK_FRACTION)
        elif start.status == Status.DISPUTED and not self.accepted:
            status, reason = start.status, start.reason
        interval = None
        if start.count_interval and self.gradable_px and not self.accepted:
            margin = start.count_interval[1] - len(start.points)
            interval = max(len(cones) - margin, 0), len(cones) + margin
        return Detection(
            Points(cones.xy, start.points.shape, um_per_px),
            cones.scores,
            cones.sizes,
            interval,
            self.areas,
            status,
            reason,
        )

    def _require_room(self, edit: Edit) -> None:
        if edit.at is None or not Window.of(self.start.points.shape).holds(place := np.array([edit.at]))[0]:
            raise InputError("that place is outside the image")
        if not self.areas.gradable_at(place)[0]:
            raise InputError("that place is not gradable; mark a region there as gradable first")
        if set(self.cones_in(Window.around(edit.at, 2 * _SAME_CONE_PX))[0].tolist()) - {edit.cone}:
            raise InputError("there is a cone there already")

    def _plan_region(self, step: Step) -> None:
        edit, whole, cell = step.edit, Window.of(self.start.points.shape), self.areas.cell
        corners = np.array(
            edit.outline
            or [(-1, -1), (whole.right + 1, -1), (whole.right + 1, whole.bottom + 1), (-1, whole.bottom + 1)]
        )
        low, high = corners.min(axis=0) - cell, corners.max(axis=0) + cell
        if (high <= 0).any() or low[0] >= whole.right - cell or low[1] >= whole.bottom - cell:
            raise InputError("that region is outside the image")
        step.region = rows, columns = Window(*low, *high).within(whole).slices(cell)
        origin = cell * np.array([columns.start, rows.start])
        canvas = np.zeros(self.areas.gradable[step.region].shape, np.uint8)
        outline = np.rint(16 * ((corners - origin + 0.5) / cell - 0.5)).astype(np.int32)
        inside = cv2.fillPoly(canvas, [outline], (1,), shift=4).view(bool)
        if edit.action != "gradable":
            numbers, xy = self.cones_in(Window(*origin - 0.501, *origin + cell * np.array(inside.shape[::-1]) - 0.5))
            step.removed = numbers[values_at(inside, xy - origin, cell)]
        if edit.action != "clear":
            step.flipped = (
                inside
                & self.areas.imaged[step.region]
                & (self.areas.gradable[step.region] != (edit.action == "gradable"))
            )

    def _switch(self, step: Step, on: bool) -> Step:
        own = step.removed < len(self._kept)
        self._kept[step.removed[own]] = self._added_kept[step.removed[~own] - len(self._kept)] = not on
        if step.added is not None:
            self._added_kept[step.added] = on
        self.count += (1 if on else -1) * ((step.added is not None) - len(step.removed))
        if step.flipped is not None:
            if self.areas is self.start.areas:
                self.areas = replace(self.areas, gradable=self.areas.gradable.copy())
            self.areas.gradable[step.region] ^= step.flipped
            grows = on == (step.edit.action == "gradable")
            self.gradable_px += (1 if grows else -1) * int(step.flipped.sum()) * self.areas.cell**2
        return step
