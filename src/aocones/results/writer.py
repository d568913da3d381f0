"""Writing to an output folder, which never overwrites a file that aocones did not write itself."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Self

from pydantic import BaseModel, JsonValue

from aocones.core.errors import NOTE, OutputError
from aocones.core.text import some_of
from aocones.core.types import AnyPath
from aocones.core.version import VERSION
from aocones.detection.card import ModelIdentity
from aocones.formats.files import SCRATCH_NAMES, as_path, sha256, write_bytes
from aocones.formats.layout import POINTS, RUN
from aocones.formats.locks import locked
from aocones.results.records import Record
from aocones.results.run import RunFile, read_run_file


@dataclass(frozen=True)
class Call:
    """How a command was called, which `run.json` keeps for whoever asks later how the results were made."""

    command: str
    inputs: Sequence[Path] = ()
    settings: Sequence[BaseModel] = ()
    """They are kept as one mapping."""
    model: ModelIdentity | None = None


class ResultsWriter:
    """Use it in a `with` block, which locks the folder and keeps `run.json` up to date.

    If the block fails, the `notes` so far are added to its exception.
    """

    def __init__(self, folder: AnyPath, call: Call) -> None:
        self.folder, self._call = as_path(folder), call
        self.run = read_run_file(self.folder).run
        """The folder's state. Replace it to change what is saved."""
        self.already_finished: int | None = None
        """How many images a count found done by an earlier one."""
        self.left_out: dict[str, Path] = {}
        """The images that a count left out or replaced, and the folder that keeps their results."""
        self._set_aside: list[Path] = []
        self._dropped: list[Path] = []
        self._written: set[str] = set()
        self._started, self._finished = datetime.now(UTC).isoformat(timespec="seconds"), False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder))
                for litter in chain(self.folder.glob(SCRATCH_NAMES), self.folder.glob(f"*/{SCRATCH_NAMES}")):
                    litter.unlink()
            except OSError as error:
                raise OutputError(f"cannot write to {self.folder}: {error.strerror}") from error
            stored = read_run_file(self.folder)
            self.run, self._commands, self._hashes = stored.run, stored.commands, dict(stored.hashes)
            self.save()
            self._held = stack.pop_all()
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        with self._held:
            self._finished = error is None
            self.save()
        if error is not None:
            for note in self.notes:
                error.add_note(NOTE + note)

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for each file or folder that was set aside, moved or removed."""
        notes = []
        for path in self._set_aside:
            notes.append(f"A file in the way was edited, or is not ours. It is kept as {path}")
            if path.parent.name == POINTS:
                notes.append(
                    "The tables now hold the model's points. To use yours, give the file its old name and run report."
                )
        for place in dict.fromkeys(self.left_out.values()):
            names = some_of([label for label, folder in self.left_out.items() if folder == place])
            notes.append(
                f"This run leaves out or replaces {names}. Their results and the old tables are kept in {place}"
            )
        by_folder = defaultdict(list)
        for path in self._dropped:
            by_folder[path if path.parent == self.folder else path.parent].append(path)
        for place, paths in by_folder.items():
            what = f"{paths[0]} is" if len(paths) == 1 else f"{len(paths):,} files in {place} are"
            notes.append(f"{what} removed, since this run makes none. The command that made it makes it again.")
        return tuple(notes)

    def save(self) -> None:
        """Writes `run.json` as it stands, so that it survives a kill."""
        call = self._call
        this: dict[str, JsonValue] = {
            "aocones_version": VERSION,
            "started": self._started,
            "finished": self._finished,
            "inputs": list(map(str, call.inputs)) or None,
            "settings": {name: value for part in call.settings for name, value in part.model_dump().items()} or None,
            "model": call.model.model_dump() if call.model else None,
            "already_finished": self.already_finished,
        }
        this = {name: value for name, value in this.items() if value is not None}
        commands = {**self._commands, call.command: this}
        write_bytes(self.folder / RUN, RunFile(self.run, commands, self._hashes).encode())

    def hash_of(self, name: str) -> str:
        """Of a file that is ours."""
        return self._hashes[name]

    def claim_files(self, record: Record) -> bool:
        """Takes a record's files as ours, since a killed run never noted them. True if all are as they were written."""
        self._claim(record.record_file, None)
        claimed = [self._claim(name, digest) for name, digest in record.files.items()]
        return all(claimed)

    def write(self, name: str, content: bytes) -> None:
        """Writes a file atomically. One of that name that someone has changed is first set aside."""
        self._set_aside_if_changed(name, digest := sha256(content))
        write_bytes(self.folder / name, content)
        self._hashes[name] = digest
        self._written.add(name)

    def write_all(self, files: Mapping[str, bytes]) -> None:
        """Writes each file, by its name in the folder."""
        for name, content in files.items():
            self.write(name, content)

    def holds(self, name: str) -> bool:
        """Whether a file of this name is ours."""
        return name in self._hashes

    def adopt(self, name: str) -> None:
        """Takes a file as ours as it stands, once all that someone changed in it has been taken in."""
        self._claim(name, None)

    def is_unchanged(self, name: str) -> bool:
        """Whether a file of ours is still as it was written."""
        return self.holds(name) and self._claim(name, self._hashes[name])

    def keep(self, name: str) -> bool:
        """Counts a file of ours as written by this command too. False if it has changed, and must be written again."""
        if is_unchanged := self.is_unchanged(name):
            self._written.add(name)
        return is_unchanged

    def holds_any(self, subfolder: str) -> bool:
        """Whether any file in this subfolder is ours."""
        return any(name.startswith(f"{subfolder}/") for name in self._hashes)

    def write_or_drop(self, name: str, content: bytes | None) -> None:
        """With no content, an earlier run's file goes, so that it is not taken for this run's."""
        if content is None:
            self.drop(name)
        else:
            self.write(name, content)

    def drop(self, name: str, quietly: bool = False) -> None:
        """Removes a file of ours. One that someone has changed is set aside."""
        if name in self._hashes:
            self._set_aside_if_changed(name)
            with suppress(OSError):
                (self.folder / name).unlink()
                self._dropped += [] if quietly else [self.folder / name]
            del self._hashes[name]

    def drop_unwritten(self, *subfolders: str, quietly: bool = False) -> None:
        """Removes our files in these subfolders that this command has not written."""
        for name in [name for name in self._hashes if name.partition("/")[0] in subfolders]:
            if name not in self._written:
                self.drop(name, quietly)

    def move(self, name: str, subfolder: str) -> None:
        """Moves a file, if it is there, to the same place under `subfolder`. It is then no longer ours to replace."""
        source, target = self.folder / name, self.folder / subfolder / name
        try:
            if source.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
        except OSError as error:
            raise OutputError(f"cannot move {source}: {error.strerror}") from error
        self._hashes.pop(name, None)

    def _set_aside_if_changed(self, name: str, same_as: str = "") -> None:
        path = self.folder / name
        try:
            if path.is_file() and (found := sha256(path.read_bytes())) not in (same_as, self._hashes.get(name)):
                self._set_aside.append(path.replace(path.with_stem(f"{path.stem}.kept-{found[:8]}")))
        except OSError as error:
            raise OutputError(f"cannot replace {path}: {error.strerror}") from error

    def _claim(self, name: str, digest: str | None) -> bool:
        """Takes a file as ours if it has this hash or the noted one; with no hash, whatever it holds."""
        try:
            found = sha256((self.folder / name).read_bytes())
        except OSError:
            return False
        if digest in (None, found):
            self._hashes[name] = found
        return self._hashes.get(name) == found
