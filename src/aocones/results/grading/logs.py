"""A grader's edits to one image: a JSON line each, appended and never rewritten.

A header line gives the grader and the format of the lines after it. A log that was begun in an older format gains a
second header when its grader goes on.
"""

import json
import os
import re
from bisect import bisect_right
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import PositiveInt

from aocones.core.errors import AOConesError, InputError, OutputError
from aocones.core.strict import Strict
from aocones.formats.files import sha256
from aocones.formats.locks import locked
from aocones.results.grading.history import History
from aocones.results.grading.lines import Edit, Format1Edit
from aocones.results.grading.verdicts import rejection_in, review_of

__all__ = ["Adjudged", "Edit", "EditLog", "Format1Edit", "StaleEditError"]

FORMAT_VERSION = 3
_HEADER_START = b'{"format_version"'
_LOCK_WAIT_S = 10
"""Another grader holds the folder for one write to the disk. A judgement: that is enough on a slow network drive."""


class StaleEditError(AOConesError):
    """The log has changed since the editor last read it."""


class Adjudged(Strict):
    """One of the two gradings that an adjudication is between: the first so many `edits` of a grader's log."""

    grader: str
    edits: PositiveInt


class EditLog:
    """One grader's edits to one image, as its file holds them. A missing file is an empty log."""

    def __init__(self, path: Path, grader: str = "") -> None:
        self.path, self.grader, self.edits = path, grader, list[Edit]()
        self.adjudicates: tuple[Adjudged, ...] = ()
        """The two gradings whose shared marks these edits begin from. Empty if they begin from the model's."""
        self._edits_before_headers, self._version = list[int](), 0
        try:
            content = path.read_bytes() if path.exists() else b""
            # A last line with no end was cut short, and so was never acknowledged.
            self._size = content.rfind(b"\n") + 1
            for number, line in enumerate(content[: self._size].splitlines(), 1):
                if number == 1 or line.startswith(_HEADER_START):
                    self._read_header(line)
                else:
                    self.edits.append((Format1Edit if self._version == 1 else Edit).model_validate_json(line))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: the edit log is damaged or cannot be read; restore it from a backup") from error

    @classmethod
    def of(cls, folder: Path, grader: str, adjudicating: bool = False) -> Self:
        """The log of `grader` in the folder of an image's edits. An adjudication is kept apart from their own work."""
        name = grader.strip().casefold()
        stem = f"{re.sub('[^a-z0-9]+', '-', name)[:40]}-{sha256(name.encode())[:8]}"
        return cls(folder / f"{stem}{'.adjudication' * adjudicating}.jsonl", grader.strip())

    @property
    def done(self) -> list[Edit]:
        """The edits that have not been undone."""
        history = History[Edit]()
        for edit in self.edits:
            if history.allows(edit.action):
                history.add(edit.action, edit)
        return history.done

    @property
    def review(self) -> str:
        """What the edits that stand amount to: rejected, accepted, edited or nothing."""
        return review_of(self.done)

    @property
    def is_usable(self) -> bool:
        """Whether tables may be made from it. Until an adjudication has a verdict, disputed cones are missing."""
        done = self.done
        if not self.adjudicates:
            return bool(done)
        return bool(rejection_in(done)) or any(
            edit.action == "accept" or (edit.is_verdict and edit.bounds) for edit in done
        )

    @property
    def has_grown(self) -> bool:
        """Whether another process has added a line to the file since it was read."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._size)
                return b"\n" in file.read()
        except OSError:
            return False

    def line_of(self, index: int) -> int:
        """The line of the file, from 1, that holds the edit at `index` in `edits`."""
        return 1 + index + bisect_right(self._edits_before_headers, index)

    def append(self, edit: Edit) -> None:
        """Returns once the edit is on the disk."""
        edit = edit.model_copy(
            update={"grader": self.grader, "time": datetime.now(UTC).isoformat(timespec="milliseconds")}
        )
        header = b""
        if self._version != FORMAT_VERSION:
            between = {"adjudicates": [each.model_dump() for each in self.adjudicates]} if self.adjudicates else {}
            header = json.dumps({"format_version": FORMAT_VERSION, "grader": self.grader, **between}).encode() + b"\n"
        lines = header + edit.model_dump_json(exclude_none=True).encode() + b"\n"
        try:
            with locked(self.path.parent, _LOCK_WAIT_S), self.path.open("a+b") as file:
                if self.has_grown:
                    raise StaleEditError("this image was edited in another window")
                file.truncate(self._size)
                file.write(lines)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OutputError(f"cannot write {self.path}: {error.strerror}") from error
        self._size += len(lines)
        if header:
            self._read_header(header)
        self.edits.append(edit)

    def _read_header(self, line: bytes) -> None:
        header = json.loads(line)
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.path} holds edits made with a newer aocones; upgrade to read them")
        self._version, self.grader = header["format_version"], header["grader"]
        self.adjudicates = tuple(map(Adjudged.model_validate, header.get("adjudicates", ())))
        self._edits_before_headers.append(len(self.edits))
