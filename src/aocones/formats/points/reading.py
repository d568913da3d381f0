"""Points files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from aocones.core.errors import InputError, naming
from aocones.core.grid import StoredGrid
from aocones.core.image import PixelSource
from aocones.core.points import inside
from aocones.core.scale import UM_PER_UNIT
from aocones.core.traits import CLASS_NAMES
from aocones.core.types import Array, Shape
from aocones.formats.points import other_tools
from aocones.formats.points.text import PointTable, read_point_table
from aocones.formats.points.units import is_in_um
from aocones.formats.tables.text import require_at_most
from aocones.formats.tables.writing import encode_numbers

ONE_BASED_ENDINGS = ("_coords.csv", "_manualcoord.txt")
"""How Metricks and the Cunefare data name the marks of `<name>.tif`."""
_OTHER_ENDINGS = (".csv", "_annotated.mat", "_cellCenter.mat", ".roi", ".zip")
_LARGEST_BYTES = 400_000_000
"""Some 13 million cones, twice as many as a retina has."""
_LARGEST_IMAGE = 10**6, 10**6
_MOST_IN_A_PIXEL = 4
"""More than this many marks in one pixel are no double clicks."""
_EDGE_SLACK = 1.5
"""Graders' marks on the edge can lie just past it."""


def encode_points(xy: Array, extras: Mapping[str, Array] | None = None, classes: Array | None = None) -> bytes:
    """Our own points file: a CSV of x, y from 0, a column for each of the `extras`, and any `classes` by name."""
    columns = {"x": xy[:, 0], "y": xy[:, 1], **(extras or {})}
    header, rows = ",".join(columns).encode(), encode_numbers(np.column_stack(list(columns.values())))
    if classes is None:
        return header + b"\n" + rows
    endings = np.array([f",{name}\n".encode() for name in CLASS_NAMES], object)[classes]
    return header + b",class\n" + b"".join(map(bytes.__add__, rows.splitlines(), endings, strict=True))


def read_points_on(path: Path, image: PixelSource, origin: int | None = None) -> Array:
    """As `read_points`, in the pixels of `image`: other tools' marks are turned and stretched as its file was."""
    return _read(path, image.stored_grid or StoredGrid(image.shape), origin, image.um_per_px)


def read_points(path: Path, shape: Shape | None, origin: int | None = None, um_per_px: float | None = None) -> Array:
    """0-based x, y for an image of `shape`. `origin` numbers a table's first pixel, if its form does not.

    A table in micrometres needs `um_per_px`.
    """
    return _read(path, StoredGrid(shape) if shape else None, origin, um_per_px)


def _read(path: Path, grid: StoredGrid | None, origin: int | None, um_per_px: float | None) -> Array:
    require_at_most(path, _LARGEST_BYTES, "a points file")
    table = None if path.suffix.lower() in other_tools.SUFFIXES else read_point_table(path)
    if grid and table and table.is_ours:
        grid = StoredGrid(grid.measured_shape)
    with naming(path):
        xy = _in_pixels(path, table, grid, origin, um_per_px) if table else other_tools.read_other_points(path)
    if len(xy) > _MOST_IN_A_PIXEL and np.ptp(xy, axis=0).max() <= 1:
        raise InputError(
            f"{path}: all its points lie within one pixel; give x, y in pixels, and not as shares or in mm"
        )
    if len(strays := np.flatnonzero(~inside(xy, grid.shape if grid else _LARGEST_IMAGE, -_EDGE_SLACK))):
        place = f"line {table.lines[strays[0]]}" if table and table.lines else f"point {strays[0] + 1}"
        image = f"the {grid.shape[1]} × {grid.shape[0]} px image" if grid else "any image"
        raise InputError(
            f"{path}, {place}: the point lies outside {image}; "
            "check that the file belongs to it and holds x, y in pixels"
        )
    return grid.to_measured(xy) if grid else xy


def _in_pixels(
    path: Path, table: PointTable, grid: StoredGrid | None, origin: int | None, um_per_px: float | None
) -> Array:
    width, height = grid.pixel_sides if grid else (1, 1)
    pixel_um = (um_per_px * width, um_per_px * height) if um_per_px else None
    unit = table.unit
    if unit is None and table.has_imagej_axes:
        unit = "um" if is_in_um(table.xy, grid.shape if grid else None, pixel_um, table.is_measure_table) else "px"
    if unit in UM_PER_UNIT:
        if pixel_um is None:
            raise InputError(
                f"its points are in the unit {unit}, and there is no scale to place them by; give `um_per_px`"
            )
        return np.asarray(table.xy * UM_PER_UNIT[unit] / pixel_um)
    if origin is None:
        origin = int(path.name.lower().endswith(ONE_BASED_ENDINGS))
        if not (origin or table.header or table.has_comments):
            if not len(table.xy):
                raise InputError("the file is empty; for an image with no cones, give it the header x,y")
            raise InputError(
                "with no x,y header it is unclear whether the first pixel is 0 or 1; "
                "say which with `origin` (MATLAB tools use 1)"
            )
    return table.xy - float(origin)


def marks_beside(image: Path) -> Path | None:
    """The points file in the image's folder that is named after it, if there is one."""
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
