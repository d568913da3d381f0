"""Rows as CSV files and as pandas tables."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from aocones.core.types import Array
from aocones.formats.tables.text import NUMBER

if TYPE_CHECKING:
    from pandas import DataFrame

type Cell = str | int | float | None
type Row = dict[str, Cell]
"""A row of a table that is being written, by its columns' names."""


def columns_of(rows: Iterable[Mapping[str, Cell]]) -> list[str]:
    """Every column that any row has, in the order in which they first appear."""
    return list(dict.fromkeys(name for row in rows for name in row))


def encode_table(rows: Sequence[Mapping[str, Cell]]) -> bytes:
    """UTF-8 CSV in which a missing value is empty and no text can run as a formula."""
    buffer, columns = io.StringIO(), columns_of(rows)
    writer = csv.writer(buffer)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return buffer.getvalue().encode(errors="backslashreplace")


def encode_numbers(table: Array) -> bytes:
    """CSV rows to three decimals, several times as fast as `np.savetxt`."""
    line = ",".join(["%.3f"] * table.shape[1]).encode() + b"\n"
    parts = (table[start : start + 50_000] for start in range(0, len(table), 50_000))
    return b"".join(line * len(part) % tuple(part.ravel().tolist()) for part in parts)


def _cell(value: Cell) -> Cell:
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) and not NUMBER.fullmatch(value):
        return "'" + value
    return value


def data_frame(rows: Sequence[Mapping[str, Cell]]) -> DataFrame:
    """The rows as pandas would read them from their CSV file: an empty cell is NaN, and a status is plain text."""
    # pandas takes longer to load than a crop takes to count.
    from pandas import DataFrame, Series

    def column(name: str) -> Series[Any]:
        cells = [row.get(name) for row in rows]
        plain = [math.nan if cell in (None, "") else str(cell) if isinstance(cell, str) else cell for cell in cells]
        # A column of text that is empty throughout would become one of numbers.
        return Series(plain, dtype=object) if "" in cells and not any(cells) else Series(plain)

    return DataFrame({name: column(name) for name in columns_of(rows)})
