"""The areas of one image while a grader edits them, with running totals so that no edit measures the whole image."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from aocones.core.detection import Areas, Coverage
from aocones.core.points import values_at
from aocones.core.types import Array, Mask
from aocones.core.window import Window

Part = tuple[slice, slice]
"""Rows and columns of the areas' grid."""


class GraderLabel(IntEnum):
    """What a grader has said of a piece of retina."""

    NOTHING = 0
    HIDDEN = 1
    GRADABLE = 2
    LOST = 3


@dataclass(frozen=True, eq=False)
class AreaChange:
    """One edit's change to the areas, with what is needed to undo it."""

    part: Part
    where: Mask
    """Which cells of `part` change."""
    before: Array
    """What had been said of each of those cells."""
    after: GraderLabel | Array
    """One for all the cells, or one for each."""


class GradedAreas:
    """An image's areas as a grader's edits leave them, in `now`."""

    def __init__(self, start: Areas) -> None:
        self.now = self._start = start
        self._said = np.zeros(start.imaged.shape, np.uint8)
        self._model_gradable_px, self.imaged_px = start.gradable_px, start.imaged_px
        # Pixels by what the grader has said, where the model found the retina gradable and where it did not.
        self._px_with_marks, self._px_without_marks = np.zeros((2, len(GraderLabel)), np.int64)

    @property
    def gradable_px(self) -> int:
        """The area that is counted: the model's, less what the grader called hidden, plus what they made gradable."""
        return self._model_gradable_px - int(self._px_with_marks[GraderLabel.HIDDEN]) + self.opened_px + self.lost_px

    @property
    def hidden_px(self) -> int:
        """The area where the grader said that the cones are hidden."""
        return int(self._px_with_marks[GraderLabel.HIDDEN] + self._px_without_marks[GraderLabel.HIDDEN])

    @property
    def unsettled_px(self) -> int:
        """The ungradable area of which the grader has said nothing."""
        return self.imaged_px - self.gradable_px - self.hidden_px

    @property
    def coverage(self) -> Coverage:
        """That of `now`, from the running totals."""
        return Coverage(self.imaged_px, self.gradable_px, self.hidden_px)

    @property
    def labels(self) -> Array:
        """The `GraderLabel` of each cell. Where the grader only agrees with the model, it is `NOTHING`."""
        agrees = (self._said == GraderLabel.GRADABLE.value) & self._start.gradable
        return np.where(agrees, np.uint8(GraderLabel.NOTHING), self._said)

    @property
    def opened_px(self) -> int:
        """Retina that the model called ungradable, and so left without marks, and the grader called gradable."""
        return int(self._px_without_marks[GraderLabel.GRADABLE])

    @property
    def lost_px(self) -> int:
        """Retina that the model called ungradable, and where the grader said that the cones are lost."""
        return int(self._px_without_marks[GraderLabel.LOST])

    @property
    def cleared(self) -> Mask:
        """Where the grader said that the cones are lost."""
        cleared: Mask = self._said == GraderLabel.LOST.value
        return cleared

    def opened_at(self, xy: Array) -> Mask:
        """Which positions lie in the retina of `opened_px`."""
        opened: Mask = (values_at(self._said, xy, self.now.cell) == GraderLabel.GRADABLE) & ~self._start.gradable_at(xy)
        return opened

    def plan(self, part: Part, inside: Mask, after: GraderLabel) -> AreaChange:
        """The change that says `after` of the imaged cells of `part` that are `inside`."""
        where = inside & self.now.imaged[part]
        if after == GraderLabel.GRADABLE:
            where &= ~self.now.gradable[part]
        return AreaChange(part, where, self._said[part][where], after)

    def plan_labels(self, part: Part, where: Mask, labels: Array) -> AreaChange:
        """The change that gives the cells of `part` that are `where` one label each."""
        return AreaChange(part, where, self._said[part][where], labels)

    def plan_settling(self, window: Window, after: GraderLabel) -> AreaChange:
        """The change that says `after` of all the unsettled retina in `window`."""
        return self.plan(window.slices(self.now.cell), self.now.within(window).unsettled, after)

    def switch(self, change: AreaChange, on: bool) -> None:
        """Makes the change, or takes it back."""
        if self.now.hidden is None:
            self.now = replace(self.now, gradable=self.now.gradable.copy(), hidden=np.zeros(self._said.shape, bool))
        assert self.now.hidden is not None
        part, where, after = change.part, change.where, np.full_like(change.before, change.after)
        old, new = (change.before, after) if on else (after, change.before)
        has_marks = self._start.gradable[part][where]
        self._said[part][where] = new
        self.now.hidden[part][where] = hidden = new == GraderLabel.HIDDEN.value
        self.now.gradable[part][where] = ~hidden & (has_marks | (new != GraderLabel.NOTHING.value))
        for totals, cells in ((self._px_with_marks, has_marks), (self._px_without_marks, ~has_marks)):
            totals += (_tally(new[cells]) - _tally(old[cells])) * self.now.cell**2


def _tally(said: Array) -> Array:
    return np.array([np.count_nonzero(said == each.value) for each in GraderLabel])
