"""The cones that stand for an image now. Every table, picture and export of it is made from these."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from aocones.core.detection import Detection
from aocones.core.types import Mask
from aocones.core.window import Window
from aocones.formats.files import sha256
from aocones.results.grading.edits import Edits
from aocones.results.grading.replay import Grading
from aocones.results.grading.verdicts import WindowReview
from aocones.results.hand_edits import is_edited_by_hand, read_marks
from aocones.results.pairs import on_other_image, partner_of
from aocones.results.records import Record

BY_HAND = "points file"
"""Stands for the grader's name where someone changed the points file itself."""
_ALTERED_SHARE = 0.05
"""A density that a grader has changed by more than this is no longer that of the image's spectrum."""


@dataclass(frozen=True, eq=False)
class Marks:
    """An image's cones, and whose they are."""

    found: Detection
    origin: Record
    """The count that they began as. A grader's corrections keep theirs when the image is counted again."""
    grader: str = ""
    """Who corrected them, if anyone did."""
    grading: Grading | None = None
    adjudicated_between: tuple[str, ...] = ()
    """The two graders whose differences `grader` settled, if that is what they did."""

    @property
    def source(self) -> str:
        """Whose they are, as tables say it."""
        if self.grader == BY_HAND:
            return f"{self.origin.stem}.csv, edited by hand"
        if self.adjudicated_between:
            return f"grader {self.grader}, who adjudicated between {' and '.join(self.adjudicated_between)}"
        return f"grader {self.grader}" if self.grader else self.origin.marked_by

    @property
    def review(self) -> str:
        """Rejected, accepted, edited or nothing."""
        return self.grading.review if self.grading else "edited" if self.grader else ""

    def review_of(self, window: Window) -> WindowReview:
        """That of one window. Nothing tells where a points file was edited, so that counts for all."""
        return self.grading.review_of_window(window) if self.grading else WindowReview(self.review)

    @cached_property
    def emptied(self) -> Mask | None:
        """Where a grader said that there is no cone."""
        return self.grading.emptied() if self.grading else None

    def is_altered(self, window: Window) -> bool:
        """Whether corrections there are so many that the pixels, which ignore them, would give another density."""
        if self.grading is None or self.emptied is None:
            return bool(self.grader)
        areas, before = self.found.areas, self.grading.start.points.xy
        count_before = np.count_nonzero(window.holds(before) & areas.gradable_at(before))
        change = abs(np.count_nonzero(window.holds(self.found.points.xy)) - count_before)
        part = window.slices(areas.cell)
        emptied = np.count_nonzero(self.emptied[part] & areas.gradable[part])
        return bool(change > _ALTERED_SHARE * count_before or emptied > _ALTERED_SHARE * areas.gradable[part].sum())


def version_of_marks(results: Path, record: Record, grader: str | None) -> str:
    """It changes whenever `current_marks` may have, and is empty while they are as counted. It reads no cones."""
    return own_version(results, corrected_partner(results, record, grader) or record, grader)


def own_version(results: Path, record: Record, grader: str | None) -> str:
    """As `version_of_marks`, but of the corrections that were made on this very image."""
    if log := Edits(results, record).log_for_tables(grader):
        return f"{log.path.name}, edit {len(log.edits)} at {log.edits[-1].time}"
    return sha256((results / record.points_file).read_bytes()) if is_edited_by_hand(results, record) else ""


def stands_behind(results: Path, record: Record, partner: Record, grader: str | None) -> bool:
    """Whether its `partner` stands for their pair: that has corrections, or finished ones, or is the lead."""

    def rank(each: Record) -> tuple[bool, ...]:
        log = Edits(results, each).log_for_tables(grader)
        is_finished = bool(log and log.review != "edited")
        return bool(own_version(results, each, grader)), is_finished, bool(each.pairing and each.pairing.is_lead)

    return rank(partner) > rank(record)


def corrected_partner(results: Path, record: Record, grader: str | None) -> Record | None:
    """The other image of its pair, if the pair's cones were corrected there and not here."""
    if (partner := partner_of(results, record)) is None or own_version(results, record, grader):
        return None
    return partner if own_version(results, partner, grader) and Edits(results, partner).origin.pairing else None


def stands_for_its_pair(results: Path, record: Record) -> bool:
    """Whether graders are given it. A pair is reviewed on its lead image, unless one has begun on the other."""
    if not (record.pairing and (partner := partner_of(results, record))) or Edits(results, record).is_frozen:
        return True
    return record.pairing.is_lead and not Edits(results, partner).is_frozen


def current_marks(results: Path, record: Record, grader: str | None) -> Marks:
    """Those of the preferred `grader` or else of another; else those of the points file."""
    if (partner := corrected_partner(results, record, grader)) and partner.pairing:
        marks = current_marks(results, partner, grader)
        return replace(marks, found=on_other_image(marks.found, partner.pairing.shift))
    edits = Edits(results, record)
    if log := edits.log_for_tables(grader):
        grading = edits.replay(log)
        between = tuple(each.grader for each in log.adjudicates)
        return Marks(grading.detection(record.um_per_px), edits.origin, log.grader, grading, between)
    return Marks(read_marks(results, record), record, BY_HAND if is_edited_by_hand(results, record) else "")
