"""One grader's work on one image."""

from pathlib import Path

import numpy as np

from aocones.core.errors import InputError
from aocones.core.window import Window
from aocones.formats.files import sha256
from aocones.results.grading.adjudication import Adjudication
from aocones.results.grading.edits import Edits
from aocones.results.grading.lines import Edit
from aocones.results.grading.logs import Adjudged, EditLog, StaleEditError
from aocones.results.records import Record
from aocones.results.run import read_run
from aocones.review.conflicts import require_no_conflict
from aocones.review.figures import Json, figures_of, list_windows
from aocones.review.sampling import Sampling

_COPIED_AHEAD = 40_000
"""Copying more cones than this would hold up the first edit, so they are copied when the image is opened."""
_SAME_MARK_PX = 0.05
"""The page is given positions to two decimals."""


class NothingToDoError(InputError):
    """An undo or a redo has nothing to act on. No work is lost by refusing it."""


class ImageReview:
    """Checks each edit and logs it before it is made. With two gradings to `adjudicate`, it begins from theirs."""

    def __init__(self, results: Path, record: Record, grader: str, adjudicate: tuple[Adjudged, ...] = ()) -> None:
        self.record, self._edits = record, Edits(results, record)
        self.log = EditLog.of(self._edits.folder, grader, adjudicating=bool(adjudicate))
        self.log.adjudicates = self.log.adjudicates or adjudicate
        self.grading, self.origin = self._edits.replay(self.log), self._edits.origin
        self.sampling = Sampling(record, self.origin, self.grading, read_run(results).sampling)
        self.basis = sha256(self.grading.start.points.xy.round(3).tobytes() + ascii(self.log.adjudicates).encode())[:16]
        """Names the cones that the edits begin from, whose numbers the page uses."""
        self._lines = {edit.id: line for line, edit in enumerate(self.log.edits) if edit.id}
        if self.grading.count > _COPIED_AHEAD:
            self._keep_start()

    @property
    def revision(self) -> int:
        """How many edits the log holds."""
        return len(self.log.edits)

    def state(self, window: str | None = None, near: tuple[float, float] | None = None) -> Json:
        """The figures of the image or of one `window`. A large image's spacing is that `near` a place."""
        grading = self.grading
        return {
            "revision": self.revision,
            "basis": self.basis,
            "coneSize": grading.cones.typical_size,
            "umPerPx": self.record.um_per_px,
            "isRejected": grading.review == "rejected",
            "hasClasses": grading.cones.traits.classes is not None,
            "areasVersion": sum(edit.changes_marks and not (edit.at or edit.was_at) for edit in grading.switched),
            "choices": grading.choices if isinstance(grading, Adjudication) else {},
            **list_windows(grading, self.sampling.places, self.record.um_per_px),
            **figures_of(grading, self.record, self.sampling.windows.get(window or ""), near),
        }

    def edit(self, edit: Edit, revision: int, basis: str | None = None) -> Edit:
        """Makes an edit that was meant for the first `revision` edits on this `basis`, unless it was made already.

        Returns what it did: itself, or the edit that it undid or redid. Raises an `InputError` if it is refused.
        """
        if edit.id in self._lines:
            return self.grading.switched[self._lines[edit.id or ""]]
        if basis not in (None, self.basis) or revision > self.revision:
            raise InputError("the marks that it was made on have been replaced")
        require_no_conflict(edit, list(zip(self.log.edits[revision:], self.grading.switched[revision:], strict=True)))
        if not self.grading.allows(edit.action):
            raise NothingToDoError(f"there is nothing to {edit.action}")
        step = self.grading.plan(self._spelled_out(edit))
        if edit.action in ("add", "move") and edit.at:
            self._require_room(edit.at, step.edit.cone if edit.action == "move" else None)
        if not self.log.edits:
            self._keep_start()
        self.log.append(step.edit)
        self.grading.make(step)
        self._lines |= {edit.id: self.revision - 1} if edit.id else {}
        return self.grading.switched[-1]

    def _spelled_out(self, edit: Edit) -> Edit:
        if edit.windows is not None or (edit.difference is not None and edit.action != "choose"):
            raise InputError("that edit says more than it may")
        if edit.action == "choose" and isinstance(self.grading, Adjudication):
            return self.grading.spelled_out(edit)
        if edit.cone is None and edit.was_at:
            # The page does not know the number of a cone whose adding was still on its way.
            numbers = self.grading.cones.within(Window.around(edit.was_at, _SAME_MARK_PX))[0].tolist()
            edit = edit.model_copy(update={"cone": numbers[0] if numbers else None})
        return self.sampling.spelled_out(edit)

    def _require_room(self, place: tuple[float, float], moved: int | None) -> None:
        """This is no rule of the logs, which may hold marks that are closer."""
        if np.any(self.grading.cones.doubled_by(place) != moved):
            raise InputError("there is a cone there already")

    def _keep_start(self) -> None:
        if self._edits.frozen_fingerprint != self.origin.fingerprint:
            if self._edits.is_frozen:
                raise StaleEditError("another grader began from another count of this image")
            self._edits.freeze(self.grading.start)
