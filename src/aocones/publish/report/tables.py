"""The report's tables, which one template draws, sorts and searches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from aocones.publish.report.wording import Badge, number, span

_LONG_NAME = 32


@dataclass(frozen=True)
class Cell:
    """What one cell shows."""

    text: str = ""
    detail: str = ""
    """A quieter line under it, such as an interval."""
    order: float | None = None
    """What it is sorted by, if not by its text."""
    link: str = ""
    badge: Badge | None = None

    def __bool__(self) -> bool:
        return bool(self.text or self.detail or self.badge)


def figure(value: float | None, spec: str, low: float | None = None, high: float | None = None) -> Cell:
    """A number, over any interval."""
    return Cell(number(value, spec), span(low, high, spec), value)


@dataclass(frozen=True)
class Column[Item]:
    """A heading, and how to fill its cells."""

    heading: str
    read: Callable[[Item], Cell]
    kind: Literal["name", "text", "number"] = "number"


@dataclass(frozen=True)
class TableRow:
    """The cells of one item."""

    cells: Sequence[Cell]
    note: str
    """It runs across the table under the cells, and so makes no row tall."""


@dataclass(frozen=True)
class Table:
    """Rows under their headings."""

    columns: Sequence[tuple[str, str]]
    """Each one's heading and kind."""
    rows: Sequence[TableRow]

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def has_long_names(self) -> bool:
        """Whether its first column needs a line of its own, where in a column it would fold several times."""
        return any(max(len(row.cells[0].text), len(row.cells[0].detail)) > _LONG_NAME for row in self.rows)


def table_of[Item](
    items: Sequence[Item], columns: Sequence[Column[Item]], note: Callable[[Item], str] = lambda item: ""
) -> Table:
    """A row for each item. A column is left out if it is empty in every row."""
    filled = [(column, cells) for column in columns if any(cells := [column.read(item) for item in items])]
    return Table(
        [(column.heading, column.kind) for column, _ in filled],
        [TableRow([cells[at] for _, cells in filled], note(item)) for at, item in enumerate(items)],
    )
