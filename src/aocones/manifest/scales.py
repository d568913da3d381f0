"""Scales in tables: a manifest's columns, or a scale table with or without a header."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.core.scale import RETINAL_UM_PER_PX, UM_PER_UNIT, Scale, agreed_scale, require_positive
from aocones.formats.tables.sheets import place_of, read_sheets
from aocones.formats.tables.text import TextRow, is_missing, plain_name, require_at_most
from aocones.manifest.headings import columns_meaning
from aocones.manifest.identifiers import Identifier, ImageNames, words_of
from aocones.manifest.locations import known_eye

_UM = r"(um|microns?|micromet(er|re)s?)"
_PX = r"(px|pxl|pix|pixels?)"
_LEAD = (
    r"((image|retinal|linear|lateral|xy|pixel|px|scale|scaling|factor|resolution|res|size|calibration|sampling|in)_)*"
)
"""Words that may stand before a unit, as in "Image scale (µm/px)"."""
_QUANTITIES = {
    "um_per_px": rf"{_LEAD}({_UM}_?(per_?)?{_PX}|mpp|umpp)|{_PX}_?(size|width|pitch|spacing|scale)_(in_)?{_UM}",
    "mm_per_px": rf"{_LEAD}mm_per_{_PX}",
    "nm_per_px": rf"{_LEAD}nm_per_{_PX}",
    "px_per_um": rf"{_LEAD}{_PX}_?per_?{_UM}",
    "px_per_mm": rf"{_LEAD}{_PX}_?per_?mm",
    "px_per_degree": rf"{_LEAD}({_PX}_?(per_?)?deg(ree)?s?(_ppd)?|ppd)",
    "axial_length_mm": r"(eye_|ocular_)?(axial(_?len(gth)?)?(_al)?|al|axl)(_(in_)?mm)?|eye_length(_(in_)?mm)?",
}
_CELL_UNITS = {"axial_length_mm": "mm"}
"""What may follow the number in a cell, where that is not the quantity's own heading."""
_IDENTIFIER = re.compile(r"id|identifier|name|code")
_PLAIN_HEADING = re.compile(rf"_|{_LEAD}((value|length|{_UM})_)?")
"""Such as "Scale" or "Pixel size", with an underscore after it: it says nothing against the column's place."""
_STARTS_DATA = re.compile(r"-?(\d+$|\d*[.,]\d+($|[^.\d]))")
_LARGEST_BYTES = 10_000_000
"""Some 300,000 rows, more than a manifest may have."""


def scale_columns(header: TextRow) -> dict[int, str]:
    """The quantity in each column whose heading names one, or failing any scale, holds one among other words."""
    columns = _columns_matching(header, "{}")
    if set(columns.values()) <= {"axial_length_mm"}:
        loose = _columns_matching(header, ".*(?<![a-z])({})(_.*)?")
        return {column: quantity for column, quantity in loose.items() if quantity != "axial_length_mm"} | columns
    return columns


def _columns_matching(header: TextRow, form: str) -> dict[int, str]:
    return {
        column: quantity
        for column, name in enumerate(header.names)
        for quantity, spelling in _QUANTITIES.items()
        if re.fullmatch(form.format(spelling), name)
    }


def scale_values(row: TextRow, columns: Mapping[int, str]) -> dict[str, float]:
    """The numbers in a row's scale columns, by quantity. Two columns of one quantity must agree."""
    values: dict[str, float] = {}
    for column, quantity in columns.items():
        if not is_missing(row.text(column)):
            with naming(quantity):
                value = row.number(column, _CELL_UNITS.get(quantity, _QUANTITIES[quantity]))
            if not math.isclose(values.setdefault(quantity, value), value, rel_tol=0.01):
                raise InputError(f"two columns give {quantity}, as {values[quantity]:g} and {value:g}; remove one")
    return values


def scale_from(values: Mapping[str, float], source: str) -> Scale | None:
    """The scale that all of a row's quantities agree on, if they give one."""
    scales = []
    for unit, um in UM_PER_UNIT.items():
        if (length := values.get(f"{unit}_per_px")) is not None:
            scales.append(Scale(length * um, source))
        if (pixels := values.get(f"px_per_{unit}")) is not None:
            require_positive(pixels, f"pixels per {unit.replace('u', 'µ')}")
            scales.append(Scale(um / pixels, source))
    if "px_per_degree" in values and "axial_length_mm" in values:
        scales.append(Scale.from_degrees(values["px_per_degree"], values["axial_length_mm"], source))
    elif "px_per_degree" in values and not scales:
        raise InputError("pixels per degree need an axial_length_mm, because the scale differs from eye to eye")
    return agreed_scale(*scales)


@dataclass(frozen=True)
class ScaleTable:
    """The scales of subjects or images, each under an identifier."""

    rows: list[tuple[Identifier, Scale]]

    def lookup(self, *paths: str, subject: str = "", eye: str | None = None) -> Scale | None:
        """The scale whose identifier stands in the subject or a path as whole words: JC_101 is not in JC_1012."""
        names = ImageNames(paths, subject, eye)
        found = [(identifier, scale) for identifier, scale in self.rows if names.hold(identifier)]
        # A row for one eye or visit overrides the row for its subject.
        return agreed_scale(*(scale for own, scale in found if not any(other.narrows(own) for other, _ in found)))


def read_scale_table(path: Path) -> ScaleTable:
    """Read the scales in delimited text, or in every visible sheet of a workbook."""
    require_at_most(path, _LARGEST_BYTES, "a scale table")
    # A mistyped number such as 0.45um starts the data too, so that it is refused and not skipped as a title.
    sheets = {name: rows for name, rows in read_sheets(path).items() if any(map(_is_data, rows))}
    if not sheets:
        raise InputError(
            f"{path}: no scales found; each row needs an identifier, then either µm per pixel, "
            "or axial length in mm and pixels per degree"
        )
    return ScaleTable([each for name, rows in sheets.items() for each in _scale_rows(path, name, rows)])


def _is_data(row: TextRow) -> bool:
    return sum(map(bool, row.cells)) > 1 and any(map(_STARTS_DATA.match, row.cells))


def _scale_rows(path: Path, sheet: str, rows: list[TextRow]) -> Iterator[tuple[Identifier, Scale]]:
    header = _find_header(rows)
    data = (
        rows[rows.index(header) + 1 :] if header else rows[next(at for at, row in enumerate(rows) if _is_data(row)) :]
    )
    with naming(path):
        identifier, columns = _named_columns(header) if header else _columns_by_place(data)
        if not header and (first := rows.index(data[0])):
            _require_no_other_meaning(rows[first - 1], columns)
    eyes = columns_meaning("eye", header.names) if header else []
    for row in data:
        with naming(place_of(path, sheet, row)):
            if header and any(row.cells[len(header.cells) :]) and row.is_number(len(header.cells)):
                raise InputError("the row has more cells than the header; decimal commas need ; between cells")
            values = scale_values(row, columns)
            if not (words := words_of(row.text(identifier))).strip():
                raise InputError("the identifier is missing")
            if values.get("um_per_px", 0) > RETINAL_UM_PER_PX[1]:
                raise InputError("that is too large for µm per pixel; pixels per degree need an axial length too")
            if scale := scale_from(values, place_of(path.name, sheet, row)):
                yield Identifier(words, known_eye(row.text(eyes[0])) if eyes else None), scale


def _find_header(rows: list[TextRow]) -> TextRow | None:
    """A title can name the unit too, so the header is the last such row of a run, with numbers below its scale."""
    first = next((at for at, row in enumerate(rows) if _is_header(row)), len(rows))
    for header in reversed(list(takewhile(_is_header, rows[first:]))):
        if any(_STARTS_DATA.match(row.text(column)) for column in scale_columns(header) for row in rows[first:]):
            return header
    return None


def _is_header(row: TextRow) -> bool:
    has_numbers = any(cell[:1].isdigit() for cell in row.cells)
    has_scale = bool(set(scale_columns(row).values()) - {"axial_length_mm"})
    return sum(map(bool, row.cells)) > 1 and has_scale and not has_numbers


def _named_columns(header: TextRow) -> tuple[int, dict[int, str]]:
    """The identifier's column, and the quantities. A file's name comes before a subject's."""
    quantities, names = scale_columns(header), header.names
    candidates = [
        *columns_meaning("image", names),
        *(column for column, name in enumerate(names) if name == "identifier"),
        *columns_meaning("subject", names),
        *(column for column, name in enumerate(names) if _IDENTIFIER.fullmatch(name)),
        *(column for column in range(len(names)) if column not in {*quantities, *columns_meaning("eye", names)}),
    ]
    if not candidates:
        raise InputError("no column holds an identifier; add one that names the subject or the image")
    return candidates[0], quantities


def _require_no_other_meaning(above: TextRow, columns: Mapping[int, str]) -> None:
    """Columns that are read by their place may have a heading, but not one that names another quantity or unit."""
    for column, quantity in columns.items() if sum(map(bool, above.cells)) > 1 else ():
        heading = above.text(column)
        if quantity not in scale_columns(above).values() and not _PLAIN_HEADING.fullmatch(plain_name(heading) + "_"):
            raise InputError(
                f"it is unclear what the column {heading!r} holds; "
                "head the scale um_per_px, px_per_um, or px_per_degree beside axial_length_mm"
            )


def _columns_by_place(data: list[TextRow]) -> tuple[int, dict[int, str]]:
    """With no header the identifier is first, unless the only column that is not numbers is the last."""
    last = max(column for row in data for column, cell in enumerate(row.cells) if cell)
    leads_with_scale = all(row.is_number(0) for row in data) and any(re.search("[.,]", row.text(0)) for row in data)
    in_order = last == 2 and all(
        row.is_number(0) and row.is_number(1) and row.number(1) > RETINAL_UM_PER_PX[1] for row in data
    )
    is_last = (leads_with_scale or in_order) and not any(row.is_number(last) for row in data)
    identifier, first = (last, 0) if is_last else (0, 1)
    in_degrees = any(row.is_number(first + 1) for row in data)
    return identifier, {first: "axial_length_mm", first + 1: "px_per_degree"} if in_degrees else {first: "um_per_px"}
