"""Delimited text, as spreadsheets save it and people type it."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from aocones.core.errors import InputError, naming

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED_NUMBER = re.compile(r"([-+]?[1-9]\d{0,2}(?:([,. '’])\d{3})+)(?!\2)[.,](\d+)")  # noqa: RUF001
"""With both thousands and decimals, as in 1,164.25 or 1.164,25, it is clear which mark is which."""
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The encodings of Excel's CSV UTF-8, its Unicode Text and its plain CSV on Western Windows, from the strictest."""
_SAMPLE_CHARACTERS = 100_000
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class TextRow:
    """A row of a table that was read, with its cells as text."""

    line: int
    cells: list[str]
    delimiter: str

    def text(self, column: int) -> str:
        """The cell in `column`, which is empty if the row ends before it."""
        return self.cells[column] if column < len(self.cells) else ""

    def is_number(self, column: int) -> bool:
        """Whether the cell holds a number, with a decimal point or a decimal comma."""
        return _number_in(self.text(column)) is not None

    def number(self, column: int, unit: str = "") -> float:
        """The cell's number, or an `InputError`. It may end in a unit whose `plain_name` matches the pattern `unit`."""
        text = self.text(column)
        if unit and (parts := re.fullmatch(r"(.*\d)(\D+)", text)) and re.fullmatch(unit, plain_name(parts[2])):
            text = parts[1]
        if (value := _number_in(text)) is None or not math.isfinite(value):
            raise InputError(f"expected a number in column {column + 1}, found {text!r}")
        if self.delimiter == "," and _THOUSANDS_OR_DECIMAL.fullmatch(text):
            raise InputError(f"{text!r} could be thousands or a decimal; write it without the comma")
        return value

    @property
    def names(self) -> list[str]:
        """The `plain_name` of each cell, for a row that is a header."""
        return list(map(plain_name, self.cells))


def _number_in(text: str) -> float | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    grouped = _GROUPED_NUMBER.fullmatch(text)
    return float(re.sub(r"[^-\d]", "", grouped[1]) + "." + grouped[3]) if grouped else None


def plain_name(text: str) -> str:
    """A column's name, whatever its case and spacing."""
    text = unicodedata.normalize("NFKC", text).lower().replace("μ", "u").replace("/", " per ").replace("°", " deg")
    return re.sub(r"[\W_]+", "_", text).strip("_")


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or says NA, N/A or NaN."""
    return text.strip().lower() in {"", "na", "n/a", "nan"}


def require_at_most(path: Path, most_bytes: int, what: str) -> None:
    """Raise an `InputError` if the file is larger than `what`, such as "a manifest", may be."""
    if path.is_file() and (size := path.stat().st_size) > most_bytes:
        raise InputError(f"{path}: {size / 1e6:,.0f} MB is over the limit of {most_bytes / 1e6:,.0f} MB for {what}")


def read_rows(path: Path, delimiters: str = "\t;,", whole: bool = True) -> list[TextRow]:
    """Read a text file and split it into rows, as `split_rows` does."""
    text = read_text(path)
    with naming(path):
        return split_rows(text, delimiters, whole)


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or Western Windows text, with every line ending as a line feed."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    # The library's own ranking is made for prose, and takes a short UTF-8 table with "−14" or "≥5" for cp1252.
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if decoded is None:
        raise InputError(f"{path}: not a text table; save it as 'CSV UTF-8'")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def split_rows(text: str, delimiters: str = "\t;,", whole: bool = True) -> list[TextRow]:
    """The rows that hold anything, split by the first of `delimiters` that divides half of them.

    Unless `whole`, only the lines in about the first 100 kB are split.
    """
    start = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    try:
        for delimiter in delimiters:
            sample = _split(start, delimiter)
            if 2 * sum(len(row.cells) > 1 for row in sample) >= len(sample):
                return _split(text, delimiter) if whole and start != text else sample
        return _split(text if whole else start, delimiters[0])
    except csv.Error as error:
        raise InputError(f"not a text table ({error}); save it as 'CSV UTF-8'") from error


def _split(text: str, delimiter: str) -> list[TextRow]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return filled_rows(TextRow(reader.line_num, [cell.strip() for cell in cells], delimiter) for cells in reader)


def filled_rows(rows: Iterable[TextRow]) -> list[TextRow]:
    """Drop the empty rows, and any empty columns to the left of the table."""
    filled = [row for row in rows if any(row.cells)]
    # A table need not start in the sheet's first column.
    if any(row.cells[0] for row in filled):
        return filled
    indent = min((next(at for at, cell in enumerate(row.cells) if cell) for row in filled), default=0)
    return [TextRow(row.line, row.cells[indent:], row.delimiter) for row in filled]
