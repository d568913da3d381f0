"""Where an instrument aimed for each tile: from a position file, a manifest's columns, or a Canon file's name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.formats.tables.sheets import place_of, read_sheets
from aocones.formats.tables.text import TextRow, is_missing, plain_name, require_at_most
from aocones.manifest.locations import known_eye

_LARGEST_BYTES = 10_000_000
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_CENTRAL = {"c": (0, 0)} | {
    row + column: (x, y)
    for row, y in zip("tmb", (1, 0, -1), strict=True)
    for column, x in zip("lmr", (-1, 0, 1), strict=True)
}
"""The shorthands for the centre and the eight places round it: top left, top middle and so on."""
_CANON_NAME = re.compile(r"-(O[DS])--(\d{3})(\d{3})-", re.IGNORECASE)
_CANON_CENTRE, _CANON_STEP = 63, 0.05
_COLUMNS = {
    "x": r"((nominal|position|fixation)_)?(x|horizontal)(_(position|location))?(_deg(rees)?)?",
    "y": r"((nominal|position|fixation)_)?(y|vertical)(_(position|location))?(_deg(rees)?)?",
    "field": r"(field(_size|_of_view)?|fov)(_deg(rees)?)?",
}
_DEGREES = "deg(rees?)?"


@dataclass(frozen=True)
class Position:
    """What is stated about one tile. Any part can be missing."""

    xy: tuple[float, float] | None = None
    """From fixation. Superior is +y, and temporal is +x in a left eye."""
    field: float | None = None
    """The width of its field of view."""
    eye: str | None = None


def read_positions(path: Path) -> dict[int, Position]:
    """The position of each video, from a file of AOAutomontaging or Fixation_GUI, or one with headed columns."""
    require_at_most(path, _LARGEST_BYTES, "a position file")
    positions: dict[int, Position] = {}
    for sheet, rows in read_sheets(path).items():
        is_fixation_gui = any(row.names[0] == "v0_1" for row in rows)
        eye = next((known_eye(row.text(1)) for row in rows if row.names[0] == "eye"), None)
        header = next((row for row in rows if _has_axes(row)), None)
        for row in rows:
            if video := re.fullmatch(r"v?(\d{1,9})([.,]0*)?", row.text(0), re.IGNORECASE):
                with naming(place_of(path, sheet, row)):
                    if is_fixation_gui:
                        position = _fixation_row(row)
                    elif header:
                        position = position_in_columns(
                            {"eye": eye or "", **dict(zip(header.names, row.cells, strict=False))}
                        )
                    else:
                        position = _automontage_row(row, eye)
                    # A video that is listed twice was most likely mistyped the second time.
                    positions.setdefault(int(video[1]), position)
    if not any(each.xy for each in positions.values()):
        raise InputError(f"{path}: no positions found; each row needs a video number, and then where it was taken")
    return positions


def video_number(name: str) -> int | None:
    """The number before `_ref_`; or else the one that follows a V, or the only one of four digits."""
    for pattern in (r"_(\d+)_ref_", r"(?<![a-z\d])v(?:id(?:eo)?)?_?(\d+)", r"(?<![a-z\d])(\d{4})(?![a-z\d])"):
        if len(found := set(re.findall(pattern, name, re.IGNORECASE))) == 1:
            return int(found.pop())
    return None


def position_in_name(name: str) -> Position:
    """That which a Canon instrument writes into a file's name, or else only any eye."""
    if canon := _CANON_NAME.search(name):
        x, y = (round(_CANON_STEP * (int(part) - _CANON_CENTRE), 6) for part in canon.groups()[1:])
        return Position((x, y), eye=canon[1].upper())
    eyes = set(re.findall(r"(?<![A-Za-z])O[DS](?![A-Za-z])", name))
    return Position(eye=eyes.pop() if len(eyes) == 1 else None)


def position_in_columns(columns: Mapping[str, str]) -> Position:
    """That of a manifest's row."""
    values = {}
    for meaning, spelling in _COLUMNS.items():
        for heading, text in columns.items():
            if re.fullmatch(spelling, plain_name(heading)) and not is_missing(text):
                with naming(f"its {heading}"):
                    values[meaning] = TextRow(0, [text], "").number(0, _DEGREES)
    if ("x" in values) != ("y" in values):
        raise InputError("its position needs both an x and a y")
    xy = (values["x"], values["y"]) if "x" in values else None
    return Position(xy, _field(values.get("field")), known_eye(columns.get("eye", "")))


def _has_axes(header: TextRow) -> bool:
    return all(any(re.fullmatch(_COLUMNS[axis], name) for name in header.names) for axis in "xy")


def _fixation_row(row: TextRow) -> Position:
    field = row.number(4) if row.is_number(4) else None
    return Position((row.number(1), row.number(2)), _field(field), known_eye(row.text(5)))


def _automontage_row(row: TextRow, eye: str | None) -> Position:
    grid, field = row.text(2).replace("−", "-"), row.number(3, _DEGREES) if not is_missing(row.text(3)) else None
    if pair := re.fullmatch(rf"[(\[]?\s*({_NUMBER})\s*[,;]\s*({_NUMBER})\s*[)\]]?", grid):
        return Position((float(pair[1]), float(pair[2])), _field(field), eye)
    if not is_missing(grid):
        raise InputError(f'expected "x, y" in one cell of column 3, found {grid!r}; in a CSV file, put quotes round it')
    return Position(None if is_missing(row.text(1)) else _shorthand(row.text(1), eye), _field(field), eye)


def _shorthand(text: str, eye: str | None) -> tuple[float, float]:
    """A place such as C, TL, S1T2 or 1S2T. With no eye stated it is a left one, as in AOAutomontaging."""
    plain = re.sub(r"[\s_°]", "", text.casefold()).replace(",", ".")
    if plain in _CENTRAL:
        return _CENTRAL[plain]
    if not re.fullmatch(rf"([sint]{_NUMBER}){{1,2}}|({_NUMBER}[sint]){{1,2}}", plain):
        raise InputError(f"{text!r} is not a place such as C, TL or S1T2")
    temporal = -1 if eye == "OD" else 1
    steps = {"s": 1j, "i": -1j, "t": temporal, "n": -temporal}
    letters, numbers = re.findall("[sint]", plain), re.findall(_NUMBER, plain)
    place = complex(sum(steps[letter] * float(number) for letter, number in zip(letters, numbers, strict=True)))
    return place.real, place.imag


def _field(degrees: float | None) -> float | None:
    if degrees is not None and not degrees > 0:
        raise InputError(f"a field of view must be above zero, not {degrees:g}")
    return degrees
