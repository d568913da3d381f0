"""A detection as a grader's edits leave it. An edit's cost follows the area it covers, and not the image's size."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.errors import InputError
from aocones.core.points import Points, values_at
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.detection.quality import allow_for_faint
from aocones.results.grading.areas import AreaChange, GradedAreas, GraderLabel, Part
from aocones.results.grading.cones import COUNTED, ClassChange, ConeChange, Fate, GradedCones
from aocones.results.grading.history import History
from aocones.results.grading.lines import Edit, Format1Edit
from aocones.results.grading.outlines import cells_covered
from aocones.results.grading.status import graded_status
from aocones.results.grading.verdicts import WindowReview, followed_by, review_of

_SAME_CONE_PX = 1
"""A second mark this close to a cone is a double click."""
_REGION_ACTIONS = {
    "clear": (GraderLabel.LOST, (*COUNTED, Fate.COVERED), Fate.GONE),
    "ungradable": (GraderLabel.HIDDEN, COUNTED, Fate.COVERED),
    "gradable": (GraderLabel.GRADABLE, (Fate.COVERED,), Fate.RETURNED),
}
"""What each says of the retina inside its outline, which cones there it changes, and what becomes of them."""


@dataclass(eq=False)
class Step:
    """An edit, worked out so that it can be done and undone."""

    edit: Edit
    cones: list[ConeChange] = field(default_factory=list)
    area: AreaChange | None = None
    reclassed: ClassChange | None = None


class Grading:
    """An image's cones and areas, to which edits are made one at a time: each is planned, and then made."""

    def __init__(self, start: Detection) -> None:
        self.start, self._history = start, History[Step]()
        self.cones, self.retina = GradedCones(start), GradedAreas(start.areas)
        self._window_reviews: dict[Window, tuple[list[Step], WindowReview]] = {}
        self.switched: list[Edit] = []
        """For each edit that was made, that edit; for an undo or a redo, the one that it acted on."""

    @property
    def done(self) -> list[Step]:
        """The edits that have not been undone."""
        return self._history.done

    @property
    def standing(self) -> list[Edit]:
        """The lines of `done`."""
        return [step.edit for step in self.done]

    @property
    def is_as_counted(self) -> bool:
        """Whether the cones and areas are still those of `start`."""
        return not self.done

    @property
    def areas(self) -> Areas:
        """The areas, with the edits that stand."""
        return self.retina.now

    @property
    def count(self) -> int:
        """The number of cones, with the edits that stand."""
        return self.cones.count

    @property
    def gradable_px(self) -> int:
        """The area that is counted, from running totals and not from the whole mask."""
        return self.retina.gradable_px

    @property
    def review(self) -> str:
        """What the edits that stand amount to, as `review_of` names it."""
        return review_of(self.standing)

    @property
    def accepted(self) -> bool:
        """Whether the last edit that stands accepted the image, which has not been rejected."""
        return self.review == "accepted"

    def review_of_window(self, window: Window) -> WindowReview:
        """What the edits that stand amount to there."""
        if self.review == "rejected":
            return WindowReview("rejected")
        # The page asks after every edit, so only the steps since it last asked are looked at.
        steps, review = self._window_reviews.get(window, ([], WindowReview()))
        if steps != self.done[: len(steps)]:
            steps, review = [], WindowReview()
        review = followed_by(review, [step.edit for step in self.done[len(steps) :]], window)
        self._window_reviews[window] = self.done.copy(), review
        return review

    def allows(self, action: str) -> bool:
        """False for an undo or a redo that has nothing to act on."""
        return self._history.allows(action)

    def plan(self, edit: Edit) -> Step:
        """Work out an edit and change nothing. Raises an `InputError` if it cannot be made."""
        step = Step(edit)
        if not self.allows(edit.action):
            raise InputError(f"there is nothing to {edit.action}")
        if edit.answer and edit.action != "accept":
            raise InputError("only accepting an image takes an answer")
        if edit.action == "choose":
            raise InputError("only an adjudicator chooses between graders")
        if edit.action in ("delete", "move", "classify"):
            is_there = self.cones.is_numbered if isinstance(edit, Format1Edit) else self.cones.has
            if edit.cone is None or not is_there(edit.cone):
                raise InputError("that cone is not there")
            was_at = tuple(self.cones.places_of(np.array([edit.cone]))[0].tolist())
            step.edit = edit.model_copy(update={"was_at": was_at})
            if edit.action == "classify":
                step.reclassed = self.cones.plan_class(edit.cone, edit.cone_class)
            else:
                step.cones.append(self.cones.plan(np.array([edit.cone]), Fate.GONE))
        if edit.action in ("add", "move"):
            self._plan_mark(step)
        if edit.action in ("clear", "gradable") and not edit.outline:
            raise InputError("draw a region first")
        if edit.action == "ungradable" and not (edit.reason or "").strip():
            raise InputError("give a reason")
        if edit.action in _REGION_ACTIONS:
            self._plan_region(step)
        if edit.answer in ("hidden", "lost"):
            said = GraderLabel.HIDDEN if edit.answer == "hidden" else GraderLabel.LOST
            step.area = self.retina.plan_settling(self._window_of(edit), said)
        return step

    def make(self, step: Step) -> None:
        """Carries out the step that `plan` gave last."""
        if step.edit.action in ("add", "move") and step.edit.at:
            step.cones.append(self.cones.number(step.edit.at, step.edit.cone if step.edit.action == "move" else None))
        switched, on = self._history.add(step.edit.action, step), step.edit.action != "undo"
        self.switched.append(switched.edit)
        for change in switched.cones:
            self.cones.switch(change, on)
        if switched.reclassed:
            self.cones.switch_class(switched.reclassed, on)
        if switched.area:
            self.retina.switch(switched.area, on)

    def emptied(self) -> Mask:
        """On the areas' grid, where the grader said that there is no cone: in a region, or by deleting one."""
        emptied, removed, cell = self.retina.cleared, self.cones.removed, self.areas.cell
        deleted = removed[~values_at(emptied, removed.xy, cell)]
        for place, size in zip(np.floor((deleted.xy + 0.5) / cell).astype(int).tolist(), deleted.sizes, strict=True):
            cv2.circle(emptied.view(np.uint8), place, round(size / 2 / cell), (1,), cv2.FILLED)
        return emptied

    def detection(self, um_per_px: float | None) -> Detection:
        """The cones, areas and status as they stand."""
        start, cones = self.start, self.cones.counted()
        status, reason = graded_status(start, self.standing, self.retina, self.cones, um_per_px)
        interval = None
        if start.count_interval and self.gradable_px and not self.accepted:
            margin = start.count_interval[1] - len(start.points)
            interval = allow_for_faint((max(len(cones) - margin, 0), len(cones) + margin), cones)
        points = Points(cones.xy, start.points.shape, um_per_px)
        return Detection(
            points,
            cones.scores,
            cones.sizes,
            interval,
            self.areas,
            status,
            reason,
            accepted=self.accepted or start.accepted,
            known_traits=cones.traits,
        )

    def detection_in(self, window: Window, um_per_px: float | None) -> Detection:
        """Enough of `detection` to measure one window, at a cost that follows the window's size."""
        cones, start = self.cones.counted_in(window), self.start
        points = Points(cones.xy, start.points.shape, um_per_px)
        return replace(
            start, points=points, scores=cones.scores, sizes=cones.sizes, areas=self.areas, known_traits=cones.traits
        )

    def _plan_mark(self, step: Step) -> None:
        edit = step.edit
        if edit.at is None or not Window.of(self.start.points.shape).holds(place := np.array([edit.at]))[0]:
            raise InputError("that place is outside the image")
        is_format_1 = isinstance(edit, Format1Edit)
        if not (is_format_1 or self.areas.gradable_at(place)[0]):
            raise InputError("that place is not gradable; mark a region there as gradable first")
        unseen = [Fate.COVERED, Fate.RETURNED] if is_format_1 else [Fate.COVERED]
        seen = [fate for fate in COUNTED if fate not in unseen]
        close = self.cones.within(Window.around(edit.at, 2 * _SAME_CONE_PX), seen)[0]
        if not len(in_the_way := close[close != edit.cone]):
            step.cones += self.cones.plan_replacement(
                edit.at, unseen, moved=edit.cone if edit.action == "move" else None
            )
        elif is_format_1:
            # On the grader's page, the edge of a region had taken it.
            step.cones.append(self.cones.plan(in_the_way, Fate.GONE))
        else:
            raise InputError("there is a cone there already")

    def _plan_region(self, step: Step) -> None:
        edit, cell = step.edit, self.areas.cell
        said, fates, fate = _REGION_ACTIONS[edit.action]
        part, origin, inside = self._cells_inside(edit.outline) if edit.outline else self._cells_of(edit)
        around = Window(*origin - 0.501, *origin + cell * np.array(inside.shape[::-1]) - 0.5)
        numbers, xy = self.cones.within(around, fates)
        step.cones.append(self.cones.plan(numbers[values_at(inside, xy - origin, cell)], fate))
        if edit.action != "clear" or edit.lifts_rejection or self.review != "rejected":
            step.area = self.retina.plan(part, inside, said)

    def _window_of(self, edit: Edit) -> Window:
        """What a verdict is on."""
        whole = Window.of(self.start.points.shape)
        return Window(*edit.bounds).within(whole) if edit.bounds else whole

    def _cells_of(self, verdict: Edit) -> tuple[Part, Array, Mask]:
        """As `_cells_inside`, for the image or the window that is rejected."""
        cell = self.areas.cell
        rows, columns = self._window_of(verdict).slices(cell) if verdict.bounds else (slice(0, None),) * 2
        inside = np.ones(self.areas.gradable[rows, columns].shape, bool)
        return (rows, columns), cell * np.array([columns.start, rows.start]), inside

    def _cells_inside(self, outline: list[tuple[float, float]]) -> tuple[Part, Array, Mask]:
        """The part of the areas' grid round `outline`, its first pixel as x, y, and which of its cells are inside."""
        whole, cell = Window.of(self.start.points.shape), self.areas.cell
        corners = np.array(outline)
        low, high = corners.min(axis=0) - cell, corners.max(axis=0) + cell
        if (high <= 0).any() or low[0] >= whole.right - cell or low[1] >= whole.bottom - cell:
            raise InputError("that region is outside the image")
        part = rows, columns = Window(*low, *high).within(whole).slices(cell)
        origin = cell * np.array([columns.start, rows.start])
        height, width = self.areas.gradable[part].shape
        return part, origin, cells_covered((corners - origin + 0.5) / cell - 0.5, (height, width))
