"""Where a results folder keeps its graders' edits.

The first edit of an image freezes a copy of the model's points beside the logs. Edits apply to that copy for
good, so counting again, with any model, changes nothing that a grader did.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aocones.core.detection import Detection
from aocones.core.errors import InputError, naming
from aocones.formats.files import sha256, write_bytes
from aocones.formats.layout import EDITS, RECORDS
from aocones.results.detections import encode_detection, read_detection
from aocones.results.grading.adjudication import Adjudication
from aocones.results.grading.logs import EditLog
from aocones.results.grading.replay import Grading
from aocones.results.hand_edits import read_marks
from aocones.results.records import Record, encode_record, read_record
from aocones.results.run import read_records, read_run

_START = "start"
"""The stem of the frozen copy."""


@dataclass(frozen=True)
class Edits:
    """The edits of one image, known by its pixels and its file's name: a copy beside it is graded afresh."""

    results: Path
    record: Record

    @property
    def folder(self) -> Path:
        """The folder of its logs: its own, or the one that it had under an earlier name."""
        link = self._link
        return link.with_name(link.read_text("ascii").strip() if link.is_file() else link.stem)

    @property
    def _link(self) -> Path:
        key = sha256(self.record.pixels_sha256.encode() + os.fsencode(self.record.entry.image.name))
        return self.results / EDITS / f"{key[:20]}.link"

    def link_to(self, folder: Path) -> None:
        """From now on, its edits are those in `folder`. Nothing moves, so the old name keeps them too."""
        write_bytes(self._link, folder.name.encode(), durable=True)

    @property
    def origin(self) -> Record:
        """The record of the count that the edits apply to."""
        return read_record(self.folder, _START) if self.is_frozen else self.record

    @property
    def is_frozen(self) -> bool:
        """Whether any grader has begun, so that the copy can no longer change."""
        return any(self.folder.glob("[!.]*.jsonl"))

    @property
    def frozen_fingerprint(self) -> str | None:
        """The fingerprint of the count that the frozen copy was made from, if there is a copy."""
        exists = (self.folder / RECORDS / f"{_START}.json").exists()
        return read_record(self.folder, _START).fingerprint if exists else None

    def logs(self) -> list[EditLog]:
        """Each grader's log, starting with the grader who began first."""
        logs = map(EditLog, self.folder.glob("[!.]*.jsonl"))
        return sorted((log for log in logs if log.edits), key=lambda log: log.edits[0].time)

    def log_for_tables(self, grader: str | None) -> EditLog | None:
        """The log to use: `grader`'s if they graded this image; else an adjudication; else the most finished work.

        Of logs that are alike in that, it is the earliest. One whose edits were all undone is no grading.
        """

        def rank(log: EditLog) -> tuple[bool, bool, bool, int]:
            is_unfinished = log.review == "edited"
            windows = {edit.window for edit in log.done if edit.is_verdict and edit.window and is_unfinished}
            return not _is_by(log, grader), not log.adjudicates, is_unfinished, -len(windows)

        return min((log for log in self.logs() if log.is_usable), key=rank, default=None)

    def has_log_by(self, grader: str) -> bool:
        """Whether this grader has made any edit, even one that was undone."""
        return any(_is_by(log, grader) for log in self.logs())

    def start(self) -> Detection:
        """The cones and areas that the edits apply to."""
        if self.is_frozen:
            return read_detection(self.folder, read_record(self.folder, _START))
        return read_marks(self.results, self.record)

    def freeze(self, start: Detection) -> None:
        """Keeps a copy of `start` beside the logs, before the first edit is made."""
        # Writing out a montage's points takes seconds, so their file is copied if it is still the one that was read.
        name, cones = self.record.points_file, b""
        with suppress(OSError):
            cones = (self.results / name).read_bytes()
        unchanged = sha256(cones) == self.record.files.get(name)
        files, area_cell = encode_detection(_START, start, cones if unchanged else b"")
        files |= encode_record(self.record.model_copy(update={"stem": _START, "area_cell": area_cell}))
        for name, content in files.items():
            write_bytes(self.folder / name, content, durable=True)

    def replay(self, log: EditLog) -> Grading:
        """The cones and areas that the log leaves. Every use of a log goes through here."""
        start = self.start()
        if not log.adjudicates:
            return _replayed(Grading(start), log, len(log.edits))
        sides = []
        for each in log.adjudicates:
            if len((theirs := EditLog.of(self.folder, each.grader)).edits) < each.edits:
                raise InputError(f"{theirs.path} is missing or cut short, and {log.path.name} rests on it")
            sides.append(_replayed(Grading(start), theirs, each.edits))
        return _replayed(Adjudication(*sides), log, len(log.edits))

    def has_moved_on(self, adjudication: EditLog) -> bool:
        """Whether either grader has edited the image since it was adjudicated."""
        return any(len(EditLog.of(self.folder, each.grader).edits) > each.edits for each in adjudication.adjudicates)


def _replayed(grading: Grading, log: EditLog, count: int) -> Grading:
    for index, edit in enumerate(log.edits[:count]):
        with naming(f"{log.path}, line {log.line_of(index)}"):
            grading.make(grading.plan(edit))
    return grading


def _is_by(log: EditLog, grader: str | None) -> bool:
    return log.grader.casefold() == (grader or "").strip().casefold()


def overruled(results: Path, grader: str) -> list[str]:
    """The images that `grader` has edited, and whose figures are from another grader's marks and no adjudication."""
    preferred, labels = read_run(results).grader, []
    for record in read_records(results):
        edits = Edits(results, record)
        used = edits.log_for_tables(preferred)
        is_anothers = used and not used.adjudicates and not _is_by(used, grader)
        if is_anothers and any(_is_by(log, grader) and log.is_usable for log in edits.logs()):
            labels.append(record.entry.label)
    return labels


def follow_pixels(results: Path, records: Sequence[Record], link: bool) -> list[str]:
    """If `link`, gives a renamed image the edits that were made under its old name.

    Returns the images whose edits belong to none of `records`, because a file was changed or left out.
    """
    folders = {path.parent for path in (results / EDITS).glob("*/[!.]*.jsonl")}
    if not folders:
        return []
    all_edits = [Edits(results, record) for record in records]
    unused = {folder: read_record(folder, _START) for folder in sorted(folders - {each.folder for each in all_edits})}
    by_pixels = {(start.pixels_sha256, start.shape): folder for folder, start in unused.items()}
    for edits in all_edits:
        folder = by_pixels.get((edits.record.pixels_sha256, edits.record.shape))
        if link and folder and not edits.is_frozen:
            edits.link_to(folder)
            unused.pop(folder, None)
    return sorted(start.entry.label for start in unused.values())
