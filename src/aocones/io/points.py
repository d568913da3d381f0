"""Points files."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from aocones.core.errors import InputError, naming
from aocones.core.points import inside
from aocones.core.types import Array, Shape
from aocones.io.tables import read_rows

ONE_BASED_ENDINGS = ("_coords.csv", "_manualcoord.txt")
"""How Metricks and the Cunefare data name the marks of `<name>.tif`."""
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")
"""A spreadsheet's error value, such as #REF!, is a lost point and no comment."""
_EDGE_SLACK = 1.5
"""Graders' marks on the edge can lie just past it."""


def encode_points(xy: Array, extras: Mapping[str, Array] | None = None) -> bytes:
    columns = {"x": xy[:, 0], "y": xy[:, 1], **(extras or {})}
    buffer = io.BytesIO()
    table = np.column_stack(list(columns.values()))
    np.savetxt(buffer, table, fmt="%.3f", delimiter=",", header=",".join(columns), comments="")
    return buffer.getvalue()


def read_points(path: Path, shape: Shape, origin: int | None = None) -> Array:
    """0-based x, y for an image of `shape`. `origin` numbers the file's first pixel, if its form does not."""
    rows = read_rows(path, "\t;, ")
    has_comments = any(_COMMENT.match(row.text(0)) for row in rows)
    header = next((row for row in rows if {"x", "y"} <= set(row.names)), None)
    rows = [row for row in rows if not _COMMENT.match(row.text(0))]
    if header:
        columns = header.names.index("x"), header.names.index("y")
        rows = [row for row in rows if row.line > header.line]
    else:
        columns = 0, 1
        first = next((index for index, row in enumerate(rows) if row.is_number(0) or row.is_number(1)), 0)
        rows = rows[first:]
    if origin is None:
        if path.name.lower().endswith(ONE_BASED_ENDINGS):
            origin = 1
        elif header or has_comments or not rows:
            origin = 0
        else:
            raise InputError(
                f"{path}: with no x,y header it is unclear whether the first pixel is 0 or 1; "
                "say which with --origin (MATLAB tools use 1)"
            )
    xy = np.empty((len(rows), 2))
    for index, row in enumerate(rows):
        with naming(f"{path}, line {row.line}"):
            if header and any(row.cells[len(header.cells) :]):
                raise InputError("the row has more cells than the header; decimal commas need ; between cells")
            xy[index] = [row.number(column) - origin for column in columns]
    if len(strays := np.flatnonzero(~inside(xy, shape, -_EDGE_SLACK))):
        raise InputError(
            f"{path}, line {rows[strays[0]].line}: the point lies outside the {shape[1]} × {shape[0]} px image; "
            "check that the file belongs to it and holds x, y in pixels"
        )
    return xy


def marks_beside(image: Path) -> Path | None:
    candidates = (image.with_name(image.stem + ending) for ending in (*ONE_BASED_ENDINGS, ".csv"))
    return next((path for path in candidates if path.is_file()), None)
