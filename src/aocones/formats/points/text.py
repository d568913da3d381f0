"""Points in delimited text."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from aocones.core.errors import InputError, naming
from aocones.core.traits import CLASS_NAMES
from aocones.core.types import Array
from aocones.formats.points.classes import names_cones_and_rods, which_are_cones
from aocones.formats.tables.text import TextRow, plain_name, read_text, split_rows

_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")
"""A spreadsheet's error value, such as #REF!, is a lost point and no comment."""
_AXIS_NAMES = (("x", "y"), ("col", "row"), ("column", "row"), ("axis_1", "axis_0"), ("xm", "ym"))
_AXIS_WORD = r"(?:pos|position|coord|coordinate|centroid|center|centre|location|cone)"
_AXIS_HEADING = re.compile(
    rf"(?:{_AXIS_WORD}_?)*(x|y|xm|ym|col|column|row|axis_[01])(?:_?{_AXIS_WORD})?(?:_(?:in_)?([a-z]+))?"
)
_UNITS = {
    **dict.fromkeys(("px", "pix", "pixel", "pixels"), "px"),
    **dict.fromkeys(("um", "micron", "microns", "micrometers", "micrometres"), "um"),
    "mm": "mm",
    "nm": "nm",
}
_UNIT_NOTE = re.compile(rf"(?:units?|coordinates|positions)(?:_are)?(?:_in)?_({'|'.join(_UNITS)})(?![a-z]|_per)")
_CLASS_HEADING = re.compile(
    r"((cell|marker|object|point|photoreceptor)_?)?(class|classification|type|kind|category|counter)(_?(name|id))?"
)
_LABEL_HEADING = re.compile(r"labels?|group|cell")
"""These hold a class in some tables, and each mark's own name in others."""
_MOST_LABELS = 5
"""A label column with no more different values than this, each used twice or more, holds classes."""
_MEASURE_HEADINGS = {"", "Area", "Mean", "Label", "Slice", "Counter", "XM"}
"""Headings of ImageJ's Results table, whose first column has a blank one."""
_OWN_HEADINGS = ["x", "y", "score", "size_px"]
_CONEMAPPER_FLAGS = {"0", "1", "2"}
_QUICK_ABOVE_CHARACTERS = 200_000
"""A longer table is read by numpy where its form allows, which is some twenty times as fast."""


@dataclass(frozen=True, eq=False)
class PointTable:
    """The points of a text file, with the clues to their origin and unit."""

    xy: Array
    """The positions as they were written, before any change of origin or unit."""
    lines: list[int] | None
    """Each point's line in the file, if known."""
    header: TextRow | None
    columns: tuple[int, int]
    unit: str | None
    """px, um, mm or nm, if the headings say."""
    has_comments: bool

    @property
    def is_ours(self) -> bool:
        """Whether aocones wrote it."""
        return self.header is not None and self.header.cells[: len(_OWN_HEADINGS)] == _OWN_HEADINGS

    @property
    def has_imagej_axes(self) -> bool:
        """Whether its x column is headed as ImageJ heads it, so that the unit may be micrometres."""
        return self.header is not None and self.header.text(self.columns[0]) in ("X", "XM")

    @property
    def is_measure_table(self) -> bool:
        """Whether it has the headings of ImageJ's Results table."""
        if self.header is None or not self.has_imagej_axes:
            return False
        before = self.header.cells[: self.columns[0] + 1]
        return bool(_MEASURE_HEADINGS & {*before, *filter(None, self.header.cells)})


def has_axes(row: TextRow) -> bool:
    """Whether the row is the header of a points table."""
    return _axes(row) is not None


def read_point_table(path: Path) -> PointTable:
    """Read the points of a text file. If its marks are of several classes, only the cones are kept."""
    text = read_text(path)
    return (len(text) > _QUICK_ABOVE_CHARACTERS and _read_quickly(path, text)) or _read(path, text, whole=True)


def _read_quickly(path: Path, text: str) -> PointTable | None:
    """The first rows set the form and numpy reads the rest. None if it is anything but plain numbers."""
    with suppress(InputError, ValueError, IndexError):
        start = _read(path, text, whole=False)
        first = split_rows(text, "\t;, ", whole=False)[-1]
        named = start.header.names if start.header else []
        has_classes = any(_CLASS_HEADING.fullmatch(name) or _LABEL_HEADING.fullmatch(name) for name in named)
        if start.lines and not has_classes and (start.header or len(first.cells) == 2):
            content, skipped = io.BytesIO(text.encode()), start.lines[0] - 1
            table = np.loadtxt(content, comments=None, delimiter=first.delimiter, skiprows=skipped, ndmin=2)
            return PointTable(
                table[:, start.columns], None, start.header, start.columns, start.unit, start.has_comments
            )
    return None


def _read(path: Path, text: str, whole: bool) -> PointTable:
    with naming(path):
        rows = split_rows(text, "\t;, ", whole)
        has_comments = any(_COMMENT.match(row.text(0)) for row in rows)
        header = next(filter(has_axes, takewhile(lambda row: not (row.is_number(0) and row.is_number(1)), rows)), None)
        stated = _stated_units(rows, header)
        rows = [row for row in rows if not _COMMENT.match(row.text(0)) and (not header or row.line > header.line)]
        rows = _cones_among(rows, header) if header else _headless_data(rows)
    columns, unit = (header and _axes(header)) or ((0, 1), None)
    if unit is None and stated:
        if len(stated) > 1 or not stated <= set(_UNITS.values()):
            raise InputError(f"{path}: its points are said to be in {' and '.join(sorted(stated))}; give pixels or µm")
        (unit,) = stated
    xy = []
    try:
        for row in rows:
            if header and any(row.cells[len(header.cells) :]):
                raise InputError("the row has more cells than the header; decimal commas need ; between cells")
            xy.append([row.number(column) for column in columns])
    except InputError as error:
        raise InputError(f"{path}, line {rows[len(xy)].line}: {error}") from error
    return PointTable(np.reshape(xy, (-1, 2)), [row.line for row in rows], header, columns, unit, has_comments)


def _stated_units(rows: list[TextRow], header: TextRow | None) -> set[str]:
    """The units named in a column of units, or in a note above the points such as "# units: microns"."""
    notes = takewhile(lambda row: row is not header and not (row.is_number(0) and row.is_number(1)), rows)
    units = {found[1] for row in notes if (found := _UNIT_NOTE.search(plain_name(" ".join(row.cells))))}
    if header:
        columns = [at for at, name in enumerate(header.names) if name in ("unit", "units")]
        units |= {plain_name(row.text(at)) for at in columns for row in rows if row.line > header.line} - {""}
    return {_UNITS.get(unit, unit) for unit in units}


def _axes(header: TextRow) -> tuple[tuple[int, int], str | None] | None:
    """The columns of x and y, and their unit if it is named. Pixels come first where a table has several pairs."""
    found: dict[tuple[str, str | None], int] = {}
    # A heading that is only the axis comes before one such as "cone x".
    for column, name in sorted(enumerate(header.names), key=lambda each: len(each[1])):
        if (parts := _AXIS_HEADING.fullmatch(name)) and (parts[2] is None or parts[2] in _UNITS):
            found.setdefault((parts[1], _UNITS.get(parts[2] or "")), column)
    for x_unit, y_unit in (
        ("px", "px"),
        (None, None),
        ("px", None),
        (None, "px"),
        ("um",) * 2,
        ("mm",) * 2,
        ("nm",) * 2,
    ):
        for x, y in _AXIS_NAMES:
            if (x, x_unit) in found and (y, y_unit) in found:
                return (found[x, x_unit], found[y, y_unit]), x_unit or y_unit
    return None


def _cones_among(rows: list[TextRow], header: TextRow | None) -> list[TextRow]:
    names = header.names if header else [""] * max((len(row.cells) for row in rows), default=0)
    columns = [[row.text(column) for row in rows] for column in range(len(names))]
    # A dark cone is a cone.
    columns = [[] if {cell.casefold() for cell in cells} <= {*CLASS_NAMES, ""} else cells for cells in columns]
    named = [cells for cells in columns if cells and not cells[0][:1].isdigit() and names_cones_and_rods(cells)]
    classes = named or [
        cells for name, cells in zip(names, columns, strict=True) if cells and _holds_classes(name, cells)
    ]
    kept = np.all([np.ones(len(rows), bool), *map(which_are_cones, classes)], axis=0)
    return [row for row, is_cone in zip(rows, kept, strict=True) if is_cone]


def _holds_classes(heading: str, cells: list[str]) -> bool:
    if _LABEL_HEADING.fullmatch(heading):
        return len(set(cells)) <= min(_MOST_LABELS, len(cells) // 2)
    return _CLASS_HEADING.fullmatch(heading) is not None


def _headless_data(rows: list[TextRow]) -> list[TextRow]:
    """The rows below any title, provided that nothing suggests other columns than x, y first."""
    first = next((index for index, row in enumerate(rows) if row.is_number(0) or row.is_number(1)), 0)
    data = rows[first:]
    named = first and rows[first - 1].text(1) and len(rows[first - 1].cells) == len(data[0].cells)
    numbered = len(data) > 2 and data[0].text(2) and [row.text(0) for row in data[:3]] in (list("012"), list("123"))
    if named or numbered:
        raise InputError("it is unclear which columns are x and y; name them x and y in a header row")
    if {"0"} < {row.text(2) for row in data} <= _CONEMAPPER_FLAGS:
        raise InputError(
            "it is unclear whether the third column is a class, or ConeMapper's flag with 0 for a deleted mark; "
            "save a copy with the cones alone"
        )
    return _cones_among(data, None)
