"""What a user has typed into `tiles.csv`: tiles to leave out, places to put them, and columns of their own."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.core.text import some_of
from aocones.formats.layout import TILES, TILES_AS_WRITTEN
from aocones.formats.tables.sheets import place_of, read_sheets
from aocones.formats.tables.text import TextRow, is_missing, plain_name

PLACE_COLUMNS = ("piece", "x", "y", "status", "exclude", "beside", "offset_x", "offset_y", "message")
MEASURED_COLUMNS = ("joins", "weak_joins", "join_error_px", "used_fraction", "rotation_deg", "magnification")
NOMINAL_COLUMNS = ("nominal_x_deg", "nominal_y_deg")
_YES, _NO = {"yes", "y", "x", "1", "true", "exclude", "excluded"}, {"", "no", "n", "0", "false", "na", "n_a", "nan"}
_LEAST_MOVE_PX = 0.75
"""A spreadsheet that rounds a place to whole pixels has not moved it."""


@dataclass(frozen=True)
class Adjustment:
    """A user's word on one tile."""

    is_excluded: bool = False
    beside: str = ""
    """The tile that it is placed from, if the user has placed it."""
    offset: tuple[float, float] = (0, 0)
    """From that tile's centre to its own, in the montage's pixels."""
    own_cells: Mapping[str, str] = field(default_factory=dict)
    """By their headings, in columns that the user has added."""


@dataclass(frozen=True)
class _Listed:
    adjustment: Adjustment
    piece: float | None
    xy: tuple[float, float] | None
    cells: Mapping[str, str]


def read_adjustments(folder: Path, labels: Collection[str]) -> dict[str, Adjustment]:
    """By each tile's name. A changed `piece`, `x` or `y` becomes an offset from the nearest tile that was not moved.

    The montage's pixels can shift from run to run, and an offset stays true when they do.
    """
    if not (folder / TILES).is_file():
        return {}
    written = _read(folder / TILES_AS_WRITTEN, {}) if (folder / TILES_AS_WRITTEN).is_file() else {}
    listed = _read(folder / TILES, written)
    moved = {label for label, row in listed.items() if label in written and _has_moved(row, written[label])}
    steady = {
        label: row
        for label, row in listed.items()
        if label in labels and label not in moved and not row.adjustment.is_excluded
    }
    with naming(folder / TILES):
        if deleted := [label for label in written if label in labels and label not in listed]:
            raise InputError(
                f"it has no row for {some_of(deleted)}. To leave a tile out, keep its row and write yes under "
                "exclude; to undo all your changes, delete the file"
            )
        adjustments = {
            label: _as_offset(label, row, steady) if label in moved else row.adjustment for label, row in listed.items()
        }
        for label, each in adjustments.items():
            if each.beside and (each.beside == label or not (each.beside in listed or each.beside in labels)):
                raise InputError(f"{label} is placed beside {each.beside!r}, which is not another of the tiles")
    return {label: each for label, each in adjustments.items() if each != Adjustment()}


def _has_moved(row: _Listed, written: _Listed) -> bool:
    if row.xy is None or row.adjustment.is_excluded:
        return False
    return written.xy is None or row.piece != written.piece or math.dist(row.xy, written.xy) > _LEAST_MOVE_PX


def _as_offset(label: str, row: _Listed, steady: Mapping[str, _Listed]) -> Adjustment:
    assert row.xy is not None
    places = {name: other.xy for name, other in steady.items() if other.piece == row.piece and other.xy}
    if not places:
        raise InputError(
            f"{label} is moved into a piece in which no other tile stays, so there is none to place it from. "
            "To take a tile out of its piece, write yes under exclude"
        )
    beside = min(places, key=lambda name: math.dist(places[name], row.xy or ()))
    x, y = (round(own - other, 2) for own, other in zip(row.xy, places[beside], strict=True))
    return replace(row.adjustment, beside=beside, offset=(x, y))


def _read(path: Path, written: Mapping[str, _Listed]) -> dict[str, _Listed]:
    """A column that has been deleted is read as it was `written`."""
    rows = next(iter(read_sheets(path).values()), [])
    header = next((row for row in rows if "image" in row.names), None)
    if header is None:
        raise InputError(f"{path}: it has lost its header, with the column image; mend it, or delete the file")
    ours, listed = {"", "image", *PLACE_COLUMNS, *MEASURED_COLUMNS, *NOMINAL_COLUMNS}, {}
    for row in rows[rows.index(header) + 1 :]:
        # Text that could run as a formula was written after an apostrophe.
        typed = {name: row.text(at).removeprefix("'") for at, name in enumerate(header.names)}
        before = written[typed["image"]].cells if typed["image"] in written else {}
        if typed.get("status") != before.get("status") and plain_name(typed.get("status", "")) in _YES:
            typed["exclude"] = "yes"
        own = {
            heading: typed[name]
            for heading, name in zip(header.cells, header.names, strict=True)
            if typed[name] and name not in ours and not name.endswith("_file")
        }
        with naming(place_of(path, "", row)):
            listed[typed["image"]] = _listed({**before, **typed}, own)
    return listed


def _listed(cells: Mapping[str, str], own: Mapping[str, str]) -> _Listed:
    numbers = {}
    for name in ("piece", "x", "y", "offset_x", "offset_y"):
        if not is_missing(text := cells.get(name, "")):
            if not (cell := TextRow(0, [text], "")).is_number(0):
                raise InputError(f"expected a number under {name}, found {text!r}")
            numbers[name] = cell.number(0)
    if (exclude := plain_name(cells.get("exclude", ""))) not in _YES | _NO:
        raise InputError(f"exclude must be yes or empty, not {cells['exclude']!r}")
    beside, offset = cells.get("beside", ""), [numbers[name] for name in ("offset_x", "offset_y") if name in numbers]
    if len(offset) != 2 * bool(beside):
        raise InputError("fill in all of beside, offset_x and offset_y, or none")
    adjustment = Adjustment(exclude in _YES, beside, (offset[0], offset[1]) if offset else (0, 0), own)
    xy = (numbers["x"], numbers["y"]) if {"x", "y"} <= numbers.keys() else None
    return _Listed(adjustment, numbers.get("piece"), xy, cells)
