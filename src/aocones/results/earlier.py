"""Keeping the results of images that a new count into the same folder leaves out or replaces."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime

from aocones.core.errors import InputError
from aocones.formats.files import write_bytes
from aocones.formats.layout import EARLIER, RECORDS, TABLES
from aocones.results.records import Record, read_record
from aocones.results.writer import ResultsWriter


class EarlierResults:
    """Moves them to a new folder under `earlier/`, beside a copy of the tables as they were before this count."""

    def __init__(self, writer: ResultsWriter) -> None:
        self._writer, self._name = writer, f"{EARLIER}/{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}"
        self._tables = {name: path.read_bytes() for name in TABLES if (path := writer.folder / name).is_file()}

    def keep(self, record: Record) -> None:
        """Its graders' edits stay where they are, and apply again whenever the image is counted."""
        while self._tables:
            name, content = self._tables.popitem()
            write_bytes(self._writer.folder / self._name / name, content)
        # The record goes last: until then it vouches for nothing, and the next count moves what is left.
        for name in (*record.files, record.corrected_file, record.record_file):
            self._writer.move(name, self._name)
        self._writer.left_out[record.entry.label] = self._writer.folder / self._name

    def keep_all_but(self, stems: Collection[str]) -> None:
        """Every image that has a record in the folder, and is not one of `stems`."""
        for path in sorted((self._writer.folder / RECORDS).glob("[!.]*.json")):
            if path.stem not in stems:
                with suppress(InputError):
                    if (record := read_record(self._writer.folder, path.stem)).stem == path.stem:
                        self.keep(record)
