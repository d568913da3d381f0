"""A grader's edits to one image: a JSON line each, appended and never rewritten.

A header line gives the grader and the format of the lines after it. A log that was begun in an older format gains a
second header when its grader goes on.
"""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from aocones.core.errors import AOConesError, InputError, OutputError
from aocones.core.strict import Strict
from aocones.formats.files import sha256
from aocones.formats.locks import locked
from aocones.results.grading.history import History

FORMAT_VERSION = 2
_HEADER_START = b'{"format_version"'
_LOCK_WAIT_S = 10
"""Another grader holds the folder for one write to the disk. A judgement: that is enough on a slow network drive."""
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class StaleEditError(AOConesError):
    """The log has changed since the editor last read it."""


class Edit(Strict):
    """One line of a log. Cones are numbered as in the starting points and on from there; a move gives a new number."""

    action: Literal["add", "move", "delete", "classify", "clear", "ungradable", "gradable", "accept", "undo", "redo"]
    cone: int | None = Field(default=None, ge=0)
    at: tuple[Coordinate, Coordinate] | None = None
    outline: list[tuple[Coordinate, Coordinate]] | None = Field(default=None, min_length=3, max_length=5000)
    """The corners of a region. Without them, `ungradable` is the whole image."""
    reason: str | None = Field(default=None, max_length=500)
    answer: Literal["hidden", "lost", "cannot_tell"] | None = None
    """With `accept`: what became of the cones in the unsettled area. No answer leaves it unsettled."""
    cone_class: Literal["reflective", "dark", "unknown"] | None = None
    """With `classify`."""
    grader: str = ""
    time: str = ""

    @property
    def lifts_rejection(self) -> bool:
        """Whether it makes part of a rejected image gradable."""
        return self.action in ("gradable", "clear")


class Format1Edit(Edit):
    """Made on a page that showed a region as empty after it had been marked ungradable and then gradable.

    So its grader may have marked the cones there again. On that page, clearing left a rejected image rejected.

    The edges of its regions lay where the installed OpenCV drew them, which can be a cell from where they lie now. So
    a cone or a place that the page allowed is allowed on replay, on whichever side of an edge it falls.
    """

    @property
    def lifts_rejection(self) -> bool:
        return self.action == "gradable"


def rejection_in(done: Sequence[Edit]) -> Edit | None:
    """The edit that marked the whole image ungradable, unless a later one made part of it gradable."""
    for edit in reversed(done):
        if edit.lifts_rejection:
            break
        if edit.action == "ungradable" and not edit.outline:
            return edit
    return None


def review_of(done: Sequence[Edit]) -> str:
    """What the edits that have not been undone amount to: "rejected", "accepted", "edited" or nothing."""
    if rejection_in(done):
        return "rejected"
    return "" if not done else "accepted" if done[-1].action == "accept" else "edited"


class EditLog:
    """One grader's edits to one image, as its file holds them. A missing file is an empty log."""

    def __init__(self, path: Path, grader: str = "") -> None:
        self.path, self.grader, self.edits = path, grader, list[Edit]()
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
    def of(cls, folder: Path, grader: str) -> EditLog:
        """The log of `grader` in the folder of an image's edits."""
        name = grader.strip().casefold()
        tag = sha256(name.encode())[:8]
        return cls(folder / f"{re.sub('[^a-z0-9]+', '-', name)[:40]}-{tag}.jsonl", grader.strip())

    @property
    def review(self) -> str:
        """What the edits that stand amount to: rejected, accepted, edited or nothing."""
        history = History[Edit]()
        for edit in self.edits:
            if history.allows(edit.action):
                history.add(edit.action, edit)
        return review_of(history.done)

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
            header = json.dumps({"format_version": FORMAT_VERSION, "grader": self.grader}).encode() + b"\n"
        lines = header + edit.model_dump_json(exclude_none=True).encode() + b"\n"
        try:
            with locked(self.path.parent, _LOCK_WAIT_S), self.path.open("a+b") as file:
                file.seek(self._size)
                if b"\n" in file.read():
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
        self._edits_before_headers.append(len(self.edits))
