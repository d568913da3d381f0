"""A grader's edits to one image: a JSON line each, appended and never rewritten."""

import json
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from filelock import FileLock
from pydantic import Field

from aocones.core.errors import AOConesError, InputError, OutputError
from aocones.core.strict import Strict
from aocones.io.files import sha256

FORMAT_VERSION = 1
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class StaleEditError(AOConesError):
    """The log has changed since the editor last read it."""


class Edit(Strict):
    """Cones are numbered as in the starting points, and added ones on from there. A move gives a new number."""

    action: Literal["add", "move", "delete", "clear", "ungradable", "gradable", "accept", "undo", "redo"]
    cone: int | None = Field(default=None, ge=0)
    at: tuple[Coordinate, Coordinate] | None = None
    outline: list[tuple[Coordinate, Coordinate]] | None = Field(default=None, min_length=3, max_length=5000)
    """Of a region. Without one, `ungradable` is the whole image."""
    reason: str | None = Field(default=None, max_length=500)
    grader: str = ""
    time: str = ""


def review_of(done: Sequence[Edit]) -> str:
    """From the edits that have not been undone."""
    for edit in reversed(done):
        if edit.action == "gradable":
            break
        if edit.action == "ungradable" and not edit.outline:
            return "rejected"
    return "" if not done else "accepted" if done[-1].action == "accept" else "edited"


class EditLog:
    def __init__(self, path: Path, grader: str = "") -> None:
        self.path, self.grader, self.edits, self._size = path, grader, list[Edit](), 0
        try:
            content = path.read_bytes() if path.exists() else b""
            # A last line with no end was cut short, and so was never acknowledged.
            self._size = content.rfind(b"\n") + 1
            if lines := content[: self._size].splitlines():
                header = json.loads(lines[0])
                if header["format_version"] > FORMAT_VERSION:
                    raise InputError(f"{path} holds edits made with a newer aocones; upgrade to read them")
                self.grader, self.edits = header["grader"], [Edit.model_validate_json(line) for line in lines[1:]]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: the edit log is damaged or cannot be read; restore it from a backup") from error

    @classmethod
    def of(cls, folder: Path, grader: str) -> "EditLog":
        name = grader.strip().casefold()
        tag = sha256(name.encode())[:8]
        return cls(folder / f"{re.sub('[^a-z0-9]+', '-', name)[:40]}-{tag}.jsonl", grader.strip())

    @property
    def review(self) -> str:
        """What the edits that stand amount to: rejected, accepted, edited or nothing."""
        done: list[Edit] = []
        undone: list[Edit] = []
        for edit in self.edits:
            if edit.action in ("undo", "redo"):
                source, target = (done, undone) if edit.action == "undo" else (undone, done)
                target += [source.pop()] if source else []
            else:
                done.append(edit)
                undone.clear()
        return review_of(done)

    def append(self, edit: Edit) -> None:
        """Returns once the edit is on the disk."""
        edit = edit.model_copy(
            update={"grader": self.grader, "time": datetime.now(UTC).isoformat(timespec="milliseconds")}
        )
        header = "" if self._size else json.dumps({"format_version": FORMAT_VERSION, "grader": self.grader}) + "\n"
        lines = (header + edit.model_dump_json(exclude_none=True) + "\n").encode()
        try:
            with FileLock(self.path.with_name(".lock")), self.path.open("a+b") as file:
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
        self.edits.append(edit)
