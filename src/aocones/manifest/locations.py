"""Where on the retina an image lies, as manifests spell it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from aocones.core.errors import InputError
from aocones.core.scale import UM_PER_DEGREE
from aocones.formats.tables.text import TextRow, is_missing, plain_name

_EYES: dict[str, Literal["OD", "OS"]] = {
    **dict.fromkeys(("od", "r", "re", "right", "right_eye", "o_d"), "OD"),
    **dict.fromkeys(("os", "l", "le", "left", "left_eye", "o_s"), "OS"),
}
_MERIDIANS = {name[:length]: name for name in ("nasal", "temporal", "superior", "inferior") for length in (1, 3, 4, 9)}
_UNITS = {"um": "um", "micron": "um", "microns": "um", "mm": "mm", "deg": "deg", "degree": "deg", "degrees": "deg"}
_ECCENTRICITY_COLUMN = re.compile(r"(?:retinal_)?ecc(?:entricity)?(?:_(?:in_)?(\w+))?")
_DISTANCE = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(.*)")


@dataclass(frozen=True)
class Distance:
    """A distance from the foveal centre, whose unit is um, mm or deg."""

    value: float
    unit: str

    def __str__(self) -> str:
        return f"{self.value:g} {self.unit}"

    def um(self, um_per_degree: float | None) -> float:
        """The distance in micrometres. Degrees in an eye of unknown length are taken as those of a 24 mm eye."""
        return self.value * {"um": 1, "mm": 1000, "deg": um_per_degree or UM_PER_DEGREE}[self.unit]


def known_eye(text: str) -> Literal["OD", "OS"] | None:
    """OD or OS for any everyday spelling of an eye, and None for other text."""
    return _EYES.get(plain_name(text))


def parse_eye(text: str) -> Literal["OD", "OS"] | None:
    """OD or OS, or None for an empty cell. Any other text raises an `InputError`."""
    if not is_missing(text) and not known_eye(text):
        raise InputError(f"the eye must be OD or OS (or R or L), not {text!r}")
    return known_eye(text)


def parse_distance(text: str, unit: str = "") -> tuple[Distance, str | None]:
    """Parse text such as `0.5 mm` or `2° T`, with any meridian that it names. `unit` applies where it has none."""
    found = _DISTANCE.fullmatch(text.strip())
    words = plain_name(re.sub("[°º]", " deg ", found[2])).split("_") if found else []
    units = [_UNITS[word] for word in (*words, unit) if word in _UNITS]
    if not found or any(word and word not in _UNITS and word not in _MERIDIANS for word in words):
        raise InputError(f"{text!r} is not an eccentricity such as 0.5 mm or 2 deg")
    if not units:
        raise InputError(f"the eccentricity {text!r} has no unit; add mm, um or deg to it or to its column's name")
    if units[0] == "um" and re.fullmatch(r"[1-9]\d?,\d{3}", found[1]):
        raise InputError(f"{text!r} could be thousands or a decimal; write it without the comma")
    meridian = next((_MERIDIANS[word] for word in words if word in _MERIDIANS), None)
    return Distance(float(found[1].replace(",", ".")), units[0]), meridian


def eccentricity_in(columns: Mapping[str, str]) -> tuple[Distance, str | None] | None:
    """The eccentricity and meridian in a manifest's row, if any. A meridian that is not one of the four is None."""
    for name, text in columns.items():
        if (column := _ECCENTRICITY_COLUMN.fullmatch(plain_name(name))) and not is_missing(text):
            distance, meridian = parse_distance(text, column[1] or "")
            return distance, meridian or _MERIDIANS.get(plain_name(columns.get("meridian", "")))
    return None


def parse_fovea(columns: Mapping[str, str]) -> tuple[float, float] | None:
    """The foveal centre that a manifest's row gives, in pixels. None if it gives none."""
    cells = TextRow(0, [columns.get(name, "") for name in ("fovea_x", "fovea_y")], "")
    if all(map(is_missing, cells.cells)):
        return None
    if not (cells.is_number(0) and cells.is_number(1)):
        raise InputError("fovea_x and fovea_y must both be numbers, in pixels")
    return cells.number(0), cells.number(1)
