"""Excel files."""

import io
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import xlsxwriter
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from aocones.core.errors import InputError, OutputError
from aocones.formats.tables.text import TextRow, filled_rows
from aocones.formats.tables.writing import Cell, columns_of

_MOST_ROWS = 1_048_575


def read_workbook(path: Path) -> dict[str, list[TextRow]]:
    """The rows of each sheet that is not hidden, as the text that a CSV of it would hold."""
    try:
        content = path.read_bytes()
        # calamine has no merged cells for OpenDocument, whose archive starts with its type.
        merges = b"opendocument" not in content[:100]
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            sheet.name: _values(book.get_sheet_by_name(sheet.name, load_merged_cells=merges))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except CalamineError as error:
        raise InputError(f"{path}: not a workbook that can be read ({error})") from error
    return {
        name: filled_rows(TextRow(line, list(map(_text, cells)), "") for line, cells in enumerate(rows, 1))
        for name, rows in sheets.items()
    }


def _values(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell merged down several rows, such as a subject's, belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()


def encode_workbook(sheets: Mapping[str, Sequence[Mapping[str, Cell]]]) -> bytes:
    """An Excel file with a sheet for each table. Text stays text, whatever it starts with."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        # The same table then gives the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            if len(rows) > _MOST_ROWS:
                raise OutputError(f"Excel holds {_MOST_ROWS:,} rows, and the table has {len(rows):,}; split the study")
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 1)
            for column, heading in enumerate(columns_of(rows)):
                sheet.write_string(0, column, heading, bold)
                sheet.set_column(column, column, max(len(heading) + 2, 24 if column == 0 else 10))
                for line, row in enumerate(rows, 1):
                    if isinstance(value := row.get(heading), str):
                        sheet.write_string(line, column, value.encode(errors="backslashreplace").decode())
                    elif value is not None:
                        sheet.write_number(line, column, float(f"{value:.7g}") if isinstance(value, float) else value)
    return buffer.getvalue()
