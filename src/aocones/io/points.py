"""Points files."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import numpy as np

from aocones.core.errors import InputError, naming
from aocones.core.points import inside
from aocones.core.types import Array, Shape
from aocones.io import other_tools
from aocones.io.tables import Row, encode_numbers, read_rows, require_at_most

ONE_BASED_ENDINGS = ("_coords.csv", "_manualcoord.txt")
"""How Metricks and the Cunefare data name the marks of `<name>.tif`."""
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")
"""A spreadsheet's error value, such as #REF!, is a lost point and no comment."""
_AXIS_NAMES = (("x", "y"), ("col", "row"), ("column", "row"), ("axis_1", "axis_0"))
_OTHER_ENDINGS = (".csv", "_annotated.mat", "_cellCenter.mat", ".roi", ".zip")
_QUICK_ABOVE_BYTES, _LARGEST_BYTES = 200_000, 400_000_000
_LARGEST_IMAGE = 10**6, 10**6
_EDGE_SLACK = 1.5
"""Graders' marks on the edge can lie just past it."""


def encode_points(xy: Array, extras: Mapping[str, Array] | None = None) -> bytes:
    columns = {"x": xy[:, 0], "y": xy[:, 1], **(extras or {})}
    return ",".join(columns).encode() + b"\n" + encode_numbers(np.column_stack(list(columns.values())))


def read_points(path: Path, shape: Shape | None, origin: int | None = None) -> Array:
    """0-based x, y for an image of `shape`. `origin` numbers a table's first pixel, if its form does not."""
    require_at_most(path, _LARGEST_BYTES, "a points file")
    lines = None
    if path.suffix.lower() in other_tools.SUFFIXES:
        with naming(path):
            xy = other_tools.read_other_points(path)
    else:
        xy, lines = _read_table(path, origin, whole=not (path.is_file() and path.stat().st_size > _QUICK_ABOVE_BYTES))
    if len(strays := np.flatnonzero(~inside(xy, shape or _LARGEST_IMAGE, -_EDGE_SLACK))):
        place = f"line {lines[strays[0]]}" if lines else f"point {strays[0] + 1}"
        image = f"the {shape[1]} × {shape[0]} px image" if shape else "any image"
        raise InputError(
            f"{path}, {place}: the point lies outside {image}; "
            "check that the file belongs to it and holds x, y in pixels"
        )
    return xy


def _read_table(path: Path, origin: int | None, whole: bool) -> tuple[Array, list[int] | None]:
    """The points, and the line of each. Unless `whole`, the first rows set the form and numpy reads the rest."""
    rows = read_rows(path, "\t;, ", whole)
    has_comments = any(_COMMENT.match(row.text(0)) for row in rows)
    header, columns = _find_header(rows)
    rows = [row for row in rows if not _COMMENT.match(row.text(0)) and (not header or row.line > header.line)]
    if not header:
        with naming(path):
            rows = _headless_data(rows)
    if origin is None:
        if path.name.lower().endswith(ONE_BASED_ENDINGS):
            origin = 1
        elif header or has_comments or not rows:
            origin = 0
        elif not whole:
            return _read_table(path, origin, whole=True)
        else:
            raise InputError(
                f"{path}: with no x,y header it is unclear whether the first pixel is 0 or 1; "
                "say which with --origin (MATLAB tools use 1)"
            )
    xy = []
    try:
        for row in rows:
            if header and any(row.cells[len(header.cells) :]):
                raise InputError("the row has more cells than the header; decimal commas need ; between cells")
            xy.append([row.number(column) for column in columns])
    except InputError as error:
        raise InputError(f"{path}, line {rows[len(xy)].line}: {error}") from error
    if whole:
        return np.reshape(xy, (-1, 2)) - float(origin), [row.line for row in rows]
    with suppress(ValueError, IndexError):
        table = np.loadtxt(
            path, comments=None, delimiter=rows[0].delimiter, skiprows=rows[0].line - 1, encoding="utf-8-sig", ndmin=2
        )
        return table[:, columns] - origin, None
    return _read_table(path, origin, whole=True)


def _find_header(rows: list[Row]) -> tuple[Row | None, tuple[int, int]]:
    """The header row, if there is one, and the columns of x and y."""
    for row in takewhile(lambda row: not (row.is_number(0) and row.is_number(1)), rows):
        names = [re.sub(r"_(px|pixels?)$", "", name) for name in row.names]
        for x, y in _AXIS_NAMES:
            if x in names and y in names:
                return row, (names.index(x), names.index(y))
    return None, (0, 1)


def _headless_data(rows: list[Row]) -> list[Row]:
    """The rows below any title, provided that nothing suggests other columns than x, y first."""
    first = next((index for index, row in enumerate(rows) if row.is_number(0) or row.is_number(1)), 0)
    data = rows[first:]
    named = first and rows[first - 1].text(1) and len(rows[first - 1].cells) == len(data[0].cells)
    numbered = len(data) > 2 and data[0].text(2) and [row.text(0) for row in data[:3]] in (list("012"), list("123"))
    if named or numbered:
        raise InputError("it is unclear which columns are x and y; name them x and y in a header row")
    return data


def marks_beside(image: Path) -> Path | None:
    names = [image.stem + ending for ending in (*ONE_BASED_ENDINGS, *_OTHER_ENDINGS)] + [
        f"CellCounter_{image.stem}.xml"
    ]
    return next((path for name in names if (path := image.parent / name).is_file()), None)


def image_stem(points: Path) -> str:
    """The stem of the image that a points file is named after."""
    ending = next(
        (each for each in (*ONE_BASED_ENDINGS, *_OTHER_ENDINGS[1:]) if points.name.endswith(each)), points.suffix
    )
    return points.name.removesuffix(ending).removeprefix("CellCounter_")
