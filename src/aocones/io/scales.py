"""Scales in tables: a manifest's columns, or a scale table with or without a header."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.core.scale import RETINAL_UM_PER_PX, Scale, agreed_scale, require_positive
from aocones.io.tables import Row, is_missing, read_rows, require_at_most

_UM, _PX = r"(um|microns?|micromet(er|re)s?)", r"(px|pix|pixels?)"
_QUANTITIES = {
    "um_per_px": rf"(scale_)?({_UM}_(per_)?{_PX}|pixel_size_{_UM})",
    "px_per_um": rf"(scale_)?{_PX}_per_{_UM}",
    "px_per_degree": rf"(scale_)?({_PX}_(per_)?deg(ree)?|ppd)",
    "axial_length_mm": r"(axial(_length)?|al)(_mm)?",
}
_STARTS_DATA = re.compile(r"-?(\d+$|\d*[.,]\d+($|[^.\d]))")


def scale_columns(header: Row) -> dict[str, int]:
    """Which column holds each quantity that a header names."""
    return {
        quantity: column
        for column, name in enumerate(header.names)
        for quantity, spelling in _QUANTITIES.items()
        if re.fullmatch(spelling, name)
    }


def scale_values(row: Row, columns: Mapping[str, int]) -> dict[str, float]:
    return {name: row.number(at) for name, at in columns.items() if not is_missing(row.text(at))}


def scale_from(values: Mapping[str, float], source: str) -> Scale | None:
    scales = []
    if "um_per_px" in values:
        scales.append(Scale(values["um_per_px"], source))
    if "px_per_um" in values:
        require_positive(values["px_per_um"], "pixels per µm")
        scales.append(Scale(1 / values["px_per_um"], source))
    if "px_per_degree" in values and "axial_length_mm" in values:
        scales.append(Scale.from_degrees(values["px_per_degree"], values["axial_length_mm"], source))
    elif "px_per_degree" in values and not scales:
        raise InputError("pixels per degree need an axial_length_mm, because the scale differs from eye to eye")
    return agreed_scale(*scales)


@dataclass(frozen=True)
class ScaleTable:
    rows: list[tuple[str, Scale]]
    """Each identifier as `_words`, with its scale."""

    def lookup(self, *names: str) -> Scale | None:
        """The scale whose identifier stands in one of `names` as whole words: JC_101 is not in JC_1012."""
        searched = "|".join(map(_words, names))
        found = [(identifier, scale) for identifier, scale in self.rows if identifier in searched]
        # A row for one eye or visit overrides the row for its subject.
        return agreed_scale(
            *(scale for own, scale in found if not any(own != other and own in other for other, _ in found))
        )


def read_scale_table(path: Path) -> ScaleTable:
    require_at_most(path, 10_000_000, "a scale table")
    rows = read_rows(path)
    # A mistyped number such as 0.45um starts the data too, so that it is refused and not skipped as a title.
    first = next((at for at, row in enumerate(rows) if any(map(_STARTS_DATA.match, row.cells[1:3]))), None)
    if first is None:
        raise InputError(
            f"{path}: no scales found; each row needs an identifier, then either µm per pixel, "
            "or axial length in mm and pixels per degree"
        )
    columns = next(filter(None, map(scale_columns, reversed(rows[:first]))), {})
    if columns.keys() <= {"axial_length_mm"}:
        in_degrees = any(row.is_number(2) for row in rows[first:])
        columns = {"axial_length_mm": 1, "px_per_degree": 2} if in_degrees else {"um_per_px": 1}
    scales = []
    for row in rows[first:]:
        with naming(f"{path}, line {row.line}"):
            values = scale_values(row, columns)
            if not _words(row.text(0)).strip():
                raise InputError("the identifier is missing")
            if values.get("um_per_px", 0) > RETINAL_UM_PER_PX[1]:
                raise InputError("that is too large for µm per pixel; pixels per degree need an axial length too")
            if scale := scale_from(values, f"{path.name}, line {row.line}"):
                scales.append((_words(row.text(0)), scale))
    return ScaleTable(scales)


def _words(name: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())) + " "
