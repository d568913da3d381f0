"""Which images a grader is given, in what order, and how far they have got with each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aocones.core.errors import InputError
from aocones.core.text import some_of
from aocones.core.window import Window
from aocones.publish.report.certainty import certainty
from aocones.results.grading.edits import Edits
from aocones.results.grading.logs import Adjudged, EditLog
from aocones.results.grading.verdicts import FINISHED, review_of, review_of_window
from aocones.results.marks import stands_for_its_pair
from aocones.results.places import windows_after
from aocones.results.records import Record
from aocones.results.run import read_records
from aocones.review.teaching import in_teaching_order


@dataclass(frozen=True)
class Role:
    """Who is reviewing, and how."""

    grader: str
    is_masked: bool = False
    is_adjudicator: bool = False
    is_for_training: bool = field(default=False, repr=False)
    """It changes only the order, so a review keeps its address."""


@dataclass(frozen=True)
class Progress:
    """How far one grader has got with one image."""

    revision: int
    review: str
    windows: int = 0
    windows_done: int = 0

    @property
    def is_done(self) -> bool:
        """Whether the image has a verdict, or each of its windows has."""
        return self.review in FINISHED or 0 < self.windows == self.windows_done


class Worklist:
    """The images by their codes, with the least certain first, unless the list is masked or for training."""

    def __init__(self, results: Path, role: Role) -> None:
        self._results, self._role, self.study = results, role, read_records(results)
        records = [each for each in self.study if stands_for_its_pair(results, each)]
        if not records:
            raise InputError(f"{results} holds no counted image")
        records.sort(key=lambda each: each.code if role.is_masked else certainty(each, each.measurements.whole))
        records = in_teaching_order(records) if role.is_for_training else records
        self.to_adjudicate = {each.code: self._gradings_of(each) for each in records} if role.is_adjudicator else {}
        """For each image, the two gradings that an adjudicator is given."""
        self.records = {each.code: each for each in records if self.to_adjudicate.get(each.code) != ()}
        if not self.records:
            raise InputError(f"{results} holds no image that two graders have finished and not both rejected")
        left_out = [self.name_of(each) for each in records if each.code not in self.records]
        note = "Images are not listed if two graders have not finished them, or both rejected them"
        self.notes = (f"{note}: {some_of(left_out)}.",) if left_out else ()

    def name_of(self, record: Record) -> str:
        """What the grader knows an image by."""
        return f"Image {record.code}" if self._role.is_masked else record.entry.label

    def stored_progress(self, record: Record) -> Progress:
        """Only this grader's own. A log that is damaged is reported when its image is opened."""
        try:
            log = EditLog.of(Edits(self._results, record).folder, self._role.grader, self._role.is_adjudicator)
            return self._progress_in(log, record)
        except InputError:
            return Progress(0, "damaged")

    def _progress_in(self, log: EditLog, record: Record) -> Progress:
        done = log.done
        windows: Mapping[str, Window] = windows_after(done, Edits(self._results, record))
        judged = windows.values() if any(edit.is_verdict for edit in done) else ()
        finished = sum(review_of_window(done, window).review in FINISHED for window in judged)
        return Progress(len(log.edits), review_of(done), len(windows), finished)

    def _gradings_of(self, record: Record) -> tuple[Adjudged, ...]:
        """Those that the adjudicator has begun on; else the first two that are finished, unless both reject it."""
        edits = Edits(self._results, record)
        if begun := EditLog.of(edits.folder, self._role.grader, adjudicating=True).adjudicates:
            return begun
        logs = [log for log in edits.logs() if not log.adjudicates and self._progress_in(log, record).is_done][:2]
        if len(logs) < 2 or all(log.review == "rejected" for log in logs):
            return ()
        return tuple(Adjudged(grader=log.grader, edits=len(log.edits)) for log in logs)
