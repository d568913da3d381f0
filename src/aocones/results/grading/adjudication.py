"""A third grader's work: it begins from what two gradings share, and settles each of their differences."""

from dataclasses import astuple

import numpy as np

from aocones.core.errors import InputError
from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.points import values_at
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.results.grading.areas import GraderLabel
from aocones.results.grading.cones import COUNTED, Fate
from aocones.results.grading.differences import Difference, start_from_shared
from aocones.results.grading.extents import touches
from aocones.results.grading.lines import Edit
from aocones.results.grading.replay import Grading, Step
from aocones.results.grading.verdicts import WindowReview, moves_in, rejection_in


class Adjudication(Grading):
    """It takes every edit that a grader can make, and `choose`. Nothing is accepted while a difference is open."""

    def __init__(self, first: Grading, second: Grading) -> None:
        super().__init__(first.start)
        self.sides = first, second
        self.differences = start_from_shared(self, self.sides)
        self._first_own = len(self.cones.fates)

    @property
    def choices(self) -> dict[int, int | None]:
        """The side that was chosen for each difference that is settled, by its number."""
        return {edit.difference: edit.side for edit in self.standing if edit.difference is not None}

    @property
    def is_as_counted(self) -> bool:
        return False

    def review_of_window(self, window: Window) -> WindowReview:
        own, theirs = super().review_of_window(window), [side.review_of_window(window) for side in self.sides]
        reason = next((each.reason for each in theirs if each.reason), "")
        if reason and own.review != "rejected" and not self.areas.coverage_of(window).gradable_px:
            # A grader's rejection stands while none of the window is gradable. To accept that is to reject it.
            return WindowReview("rejected" if own.review == "accepted" else "edited", reason)
        return WindowReview("edited") if not own.review and any(each.review for each in theirs) else own

    def spelled_out(self, choice: Edit) -> Edit:
        """A choice as its log holds it, which says where it applies. To follow a rejection is to reject."""
        difference = self._difference(choice)
        standing = [] if choice.side is None else self.sides[choice.side].standing
        if difference.kind == "rejection" and (rejection := rejection_in(standing)):
            return choice.model_copy(update={"action": "ungradable", "reason": rejection.reason})
        if difference.kind != "places":
            return choice.model_copy(update={"bounds": astuple(difference.bounds)})
        moves = moves_in(self.standing if choice.side is None else standing)
        windows = {name: astuple(window) for name, window in moves.windows.items()}
        return choice.model_copy(update={"fovea": moves.fovea, "windows": windows})

    def plan(self, edit: Edit) -> Step:
        if edit.action == "choose":
            return self._plan_choice(edit)
        is_open = len(self.differences) - len(self.choices)
        if is_open and (edit.action == "accept" or (edit.is_verdict and edit.bounds)):
            raise InputError(f"settle the differences first; {is_open:,} still open")
        return super().plan(edit)

    def _difference(self, choice: Edit) -> Difference:
        if choice.difference is None or choice.difference >= len(self.differences):
            raise InputError("there is no such difference")
        return self.differences[choice.difference]

    def _plan_choice(self, edit: Edit) -> Step:
        step, difference = Step(edit), self._difference(edit)
        if self.review == "rejected":
            raise InputError("the image is rejected; undo that first")
        if edit.side is None and difference.area and not self._has_own_edit_in(difference.bounds):
            raise InputError("that would leave the area empty, as if its cones were lost; follow a grader or edit it")
        if edit.side is None or difference.kind == "places":
            return step
        if difference.kind == "class":
            step.reclassed = self.cones.plan_class(int(difference.numbers[0]), difference.says[edit.side])
            return step
        numbers, fates = difference.numbers, difference.fates[edit.side].copy()
        if area := difference.area:
            step.area = self.retina.plan_labels(area.part, area.where, area.labels[edit.side])
            others, their_fates = self._others_in(difference, edit.side)
            numbers, fates = np.concatenate([numbers, others]), np.concatenate([fates, their_fates])
        else:
            fates[(fates == Fate.MARKED) & ~self.areas.gradable_at(self.cones.places_of(numbers))] = Fate.COVERED
        fates[self._would_double(numbers, fates)] = Fate.GONE
        step.cones.append(self.cones.plan(numbers, fates))
        return step

    def _has_own_edit_in(self, window: Window) -> bool:
        return any(each.difference is None and each.changes_marks and touches(each, window) for each in self.standing)

    def _others_in(self, difference: Difference, side: int) -> tuple[Array, Array]:
        """The undisputed cones in a disputed area, and the fates that the side's labels leave them."""
        area = difference.area
        assert area is not None
        numbers, xy = self.cones.within(difference.bounds, (*COUNTED, Fate.COVERED))
        corner, cell = np.array([difference.bounds.left, difference.bounds.top]) + 0.5, self.areas.cell
        is_other = values_at(area.where, xy - corner, cell) & ~np.isin(numbers, difference.numbers)
        numbers, xy = numbers[is_other], xy[is_other]
        labels = np.zeros(area.where.shape, np.uint8)
        labels[area.where] = area.labels[side]
        said = values_at(labels, xy - corner, cell)
        gradable = np.where(said == GraderLabel.NOTHING, self.start.areas.gradable_at(xy), said != GraderLabel.HIDDEN)
        return numbers, np.where(gradable, Fate.MARKED, Fate.COVERED).astype(np.uint8)

    def _would_double(self, numbers: Array, fates: Array) -> Mask:
        """Which of the graders' cones would be counted where the adjudicator has marked the same cone already."""
        own = self._first_own + np.flatnonzero(np.isin(self.cones.fates[self._first_own :], COUNTED))
        if not len(own):
            return np.zeros(len(numbers), bool)
        distances, nearest = nearest_to(quick_tree(self.cones.places_of(own)), self.cones.places_of(numbers))
        doubles: Mask = (distances < self.cones.reaches_of(own)[nearest]) & (numbers < self._first_own)
        return doubles & (fates == Fate.MARKED)
