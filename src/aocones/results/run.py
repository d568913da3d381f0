"""`run.json`: which images a results folder holds, the choices made for it, and what wrote its files."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue, TypeAdapter

from aocones.core.errors import InputError, OutputError
from aocones.detection.card import ModelIdentity
from aocones.formats.layout import RUN
from aocones.results.migrations import migrate_run
from aocones.results.records import UNFINISHED, Failure, Record, read_record
from aocones.results.saved_norm import SavedNorm
from aocones.results.settings import CompareSettings, ExportTool, MapSettings

FORMAT_VERSION = 3


class PendingImage(NamedTuple):
    """An image of a count that has not ended."""

    stem: str
    fingerprint: str
    """A record with any other is left from an earlier count."""
    failure: Failure
    """What stands for it until it has such a record."""


@dataclass(frozen=True)
class KilledCount:
    """A count of format 1 that did not end. Only its model and scale tell its records from older ones."""

    model: ModelIdentity
    um_per_px: float | None


@dataclass(frozen=True)
class Run:
    """The state of a results folder."""

    images: tuple[str | Failure, ...] | None = None
    """Of the latest count, in its order: the stem of each one's record, or its failure."""
    pending: tuple[PendingImage, ...] | None = None
    killed_count: KilledCount | None = None
    sampling: MapSettings | None = None
    """Set if the images were mapped."""
    comparison: CompareSettings | None = None
    """Set if visits are compared."""
    controls: str | None = None
    """The manifest's group of healthy subjects, if it is not a usual one."""
    norm: SavedNorm | None = None
    """Another study's controls, which z-scores use in place of this one's."""
    grader: str | None = None
    """Whose corrections come first."""
    exported: tuple[ExportTool, ...] = ()
    """The tools whose exports are kept up to date."""


@dataclass(frozen=True)
class RunFile:
    """All that `run.json` holds."""

    run: Run = field(default_factory=Run)
    commands: Mapping[str, JsonValue] = field(default_factory=dict)
    """When and how each command last ran. It is for people, and is only passed on."""
    hashes: Mapping[str, str] = field(default_factory=dict)
    """Of each file that aocones wrote, by its name in the folder."""

    def encode(self) -> bytes:
        """The file's content, in today's format."""
        parts = {"format_version": FORMAT_VERSION, **self.commands, **_RUN.dump_python(self.run), "files": self.hashes}
        return json.dumps(parts, indent=2, default=str).encode() + b"\n"


_RUN = TypeAdapter(Run)


def read_run_file(folder: Path) -> RunFile:
    """That of any format so far, or an empty one if the folder has none."""
    if not (path := folder / RUN).is_file():
        return RunFile()
    try:
        parts = json.loads(path.read_bytes())
        if parts.get("format_version", 0) > FORMAT_VERSION:
            raise OutputError(f"{folder} holds results of a newer aocones; upgrade, or use another folder")
        parts = migrate_run(parts)
        state = {each.name: value for each in fields(Run) if (value := parts.pop(each.name, None)) is not None}
        hashes, _ = dict(parts.pop("files")), parts.pop("format_version", None)
        return RunFile(_RUN.validate_python(state), parts, hashes)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise OutputError(f"{path} is not a record that aocones can read; use another folder") from error


def read_run(folder: Path) -> Run:
    """The state of a results folder."""
    return read_run_file(folder).run


def read_outcomes(folder: Path) -> list[Record | Failure]:
    """The latest count's images, in its order. If it was killed, those that it had not reached are failures."""
    run = read_run(folder)
    if run.pending:
        return [_if_finished(folder, each) for each in run.pending]
    if run.images is None:
        raise InputError(f"{folder} is not a results folder of 'aocones count' or 'aocones map'")
    return [_unless_overtaken(read_record(folder, each), run) if isinstance(each, str) else each for each in run.images]


def read_records(folder: Path) -> list[Record]:
    """Those of `read_outcomes` that were counted."""
    return [each for each in read_outcomes(folder) if isinstance(each, Record)]


def _if_finished(folder: Path, image: PendingImage) -> Record | Failure:
    with suppress(InputError):
        if (record := read_record(folder, image.stem)).fingerprint == image.fingerprint:
            return record
    return image.failure


def _unless_overtaken(record: Record, run: Run) -> Record | Failure:
    killed = run.killed_count
    is_current = killed is None or (record.model == killed.model and killed.um_per_px in (None, record.um_per_px))
    return record if is_current else Failure.of(record.entry, UNFINISHED)
