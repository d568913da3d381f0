"""What a user has typed into `tiles.csv`: tiles to leave out, and places to put them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.formats.layout import TILES, TILES_AS_WRITTEN
from aocones.formats.tables.sheets import place_of, read_sheets
from aocones.formats.tables.text import is_missing, plain_name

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


@dataclass(frozen=True)
class _Listed:
    adjustment: Adjustment
    piece: float | None
    xy: tuple[float, float] | None


def read_adjustments(folder: Path, labels: Sequence[str]) -> dict[str, Adjustment]:
    """By each tile's name. A changed `piece`, `x` or `y` becomes an offset from the nearest tile that was not moved.

    The montage's pixels can shift from run to run, and an offset stays true when they do.
    """
    if not (folder / TILES).is_file():
        return {}
    listed = _read(folder / TILES)
    written = _read(folder / TILES_AS_WRITTEN) if (folder / TILES_AS_WRITTEN).is_file() else listed
    moved = {label for label, row in listed.items() if label in written and _has_moved(row, written[label])}
    adjustments = {label: row.adjustment for label, row in listed.items()}
    with naming(folder / TILES):
        steady = {
            label: row
            for label, row in listed.items()
            if label not in moved and label in labels and not row.adjustment.is_excluded
        }
        for label in moved:
            adjustments[label] = _as_offset(label, listed[label], steady)
        adjustments = {label: each for label, each in adjustments.items() if each != Adjustment()}
        for label, each in adjustments.items():
            if (
                label in labels
                and each.beside
                and not each.is_excluded
                and (each.beside == label or each.beside not in labels)
            ):
                raise InputError(f"{label} is placed beside {each.beside!r}, which is not another of the tiles")
    return adjustments


def _has_moved(row: _Listed, written: _Listed) -> bool:
    if row.xy is None or row.adjustment.is_excluded:
        return False
    return written.xy is None or row.piece != written.piece or math.dist(row.xy, written.xy) > _LEAST_MOVE_PX


def _as_offset(label: str, row: _Listed, steady: Mapping[str, _Listed]) -> Adjustment:
    assert row.xy is not None
    places = {name: other.xy for name, other in steady.items() if other.piece == row.piece and other.xy}
    if not places:
        raise InputError(f"{label} is moved within a piece in which no other tile stays where it was")
    beside = min(places, key=lambda name: math.dist(places[name], row.xy or ()))
    return Adjustment(
        beside=beside, offset=(round(row.xy[0] - places[beside][0], 2), round(row.xy[1] - places[beside][1], 2))
    )


def _read(path: Path) -> dict[str, _Listed]:
    rows = next(iter(read_sheets(path).values()), [])
    header = next((row for row in rows if {"image", "x", "y"} <= set(row.names)), None)
    if header is None:
        raise InputError(f"{path}: it has lost its header, with image, x and y; mend it, or delete the file")
    columns, listed = {name: at for at, name in enumerate(header.names)}, {}
    for row in rows[rows.index(header) + 1 :]:
        # A name that could run as a formula was written after an apostrophe.
        text = {name: row.text(at).removeprefix("'") for name, at in columns.items()}
        with naming(place_of(path, "", row)):
            number = {
                name: row.number(columns[name])
                for name in ("piece", "x", "y", "offset_x", "offset_y")
                if not is_missing(text.get(name, ""))
            }
            if (exclude := plain_name(text.get("exclude", ""))) not in _YES | _NO:
                raise InputError(f"exclude must be yes or empty, not {text['exclude']!r}")
            beside, offset = (
                text.get("beside", ""),
                [number[name] for name in ("offset_x", "offset_y") if name in number],
            )
            if len(offset) != 2 * bool(beside):
                raise InputError("fill in all of beside, offset_x and offset_y, or none")
        adjustment = Adjustment(exclude in _YES, beside, (offset[0], offset[1]) if offset else (0, 0))
        xy = (number["x"], number["y"]) if {"x", "y"} <= number.keys() else None
        listed[text["image"]] = _Listed(adjustment, number.get("piece"), xy)
    return listed
