"""The tables in a file that is either delimited text or a workbook, whatever its ending."""

from pathlib import Path

from aocones.core.errors import InputError
from aocones.formats.tables.text import TextRow, read_rows

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How a zip archive (.xlsx, .ods) and an OLE compound file (.xls) start."""


def read_sheets(path: Path) -> dict[str, list[TextRow]]:
    """The rows of each sheet that is not hidden, by its name. Text is one sheet with no name."""
    try:
        with path.open("rb") as file:
            start = file.read(4)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if start in _WORKBOOK_SIGNATURES:
        from aocones.formats.tables.workbooks import read_workbook

        return read_workbook(path)
    return {"": read_rows(path)}


def place_of(path: Path | str, sheet: str, row: TextRow) -> str:
    """Where a row is, for a message."""
    return f"{path}, {f'sheet {sheet!r}, ' if sheet else ''}line {row.line}"
