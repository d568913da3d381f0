"""Manifests: a table with a row per image."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from aocones.core.errors import InputError, SettingsError
from aocones.formats.images.planes import Plane
from aocones.formats.points.text import has_axes
from aocones.formats.suffixes import IMAGE_SUFFIXES
from aocones.formats.tables.sheets import place_of, read_sheets
from aocones.formats.tables.text import TextRow, read_rows, require_at_most
from aocones.manifest.entry import Entry
from aocones.manifest.headings import columns_meaning
from aocones.manifest.locations import known_eye
from aocones.manifest.scales import scale_columns, scale_from, scale_values

MOST_ROWS = 200_000
"""Each image keeps a record in memory until the tables are written."""
_LARGEST_BYTES = 50_000_000
"""The most rows, at 250 bytes each."""
_LOWEST_HEADER = 100
"""No title or note above a table has more rows."""
_RENAMED_SUBJECT = re.compile(r"(subject|patient|participant)(_?(id|no|number|code))?")
"""Such a column is `subject` in the tables, and is not copied under its own heading."""
_FILE_COLUMNS = {"image", "points", "paired"}
_KNOWN_COLUMNS = _FILE_COLUMNS | {
    *("subject", "eye", "visit", "date", "group", "meridian", "fovea_x", "fovea_y"),
    *("modality", "source", "credit", "terms", "page", "channel", "positions"),
}


@dataclass(frozen=True)
class ManifestRow:
    """A row of a manifest, with any fault in it. Its `entry` holds what could be read all the same."""

    place: str
    """Its file, sheet and line, for messages."""
    entry: Entry | None
    problem: str = ""


def is_manifest(path: Path) -> bool:
    """Whether a text file is a manifest, and not a points file."""
    if path.is_file() and path.stat().st_size > _LARGEST_BYTES:
        return False
    found = _find_header(read_rows(path, whole=False))
    return found is not None and ("image" in found[0].names or not has_axes(found[0]))


def read_manifest(path: Path) -> list[Entry]:
    """An entry for each row of a manifest. In a workbook, every sheet that is not hidden is read."""
    rows = read_manifest_rows(path)
    if faulty := next((row for row in rows if row.problem), None):
        raise InputError(f"{faulty.place}: {faulty.problem}")
    return [row.entry for row in rows if row.entry]


def read_manifest_rows(path: Path) -> list[ManifestRow]:
    """As `read_manifest`, but only a fault in the table as a whole is raised."""
    require_at_most(path, _LARGEST_BYTES, "a manifest")
    sheets = read_sheets(path)
    headers = {name: found for name, rows in sheets.items() if (found := _find_header(rows))}
    if not headers:
        raise InputError(
            f"{path}: a manifest needs a header row with a column named 'image' or 'folder'"
            + ("" if "" in sheets else ", on a sheet that is not hidden")
        )
    if (rows := sum(len(sheets[name]) for name in headers)) > MOST_ROWS:
        raise InputError(f"{path}: {rows:,} rows is over the limit of {MOST_ROWS:,}; split the study")
    listed = {name: _entries(path, name, sheets[name], *found) for name, found in headers.items()}
    listed = {name: entries for name, entries in listed.items() if entries}
    if not listed:
        raise InputError(f"{path}: the manifest lists no images")
    return _joined(path, listed) if len(listed) > 1 else listed.popitem()[1]


def _find_header(rows: list[TextRow]) -> tuple[TextRow, int] | None:
    """The header and its column of images: headed `image`, else an everyday heading, else any above image files."""
    top = rows[:_LOWEST_HEADER]
    if header := next((row for row in top if "image" in row.names), None):
        return header, header.names.index("image")
    first = next((at for at, row in enumerate(top) if _image_columns(row)), None)
    if first is None:
        # Tiles, and montages in layers, are listed by their folders.
        titled = [(row, columns_meaning("folder", row.names)) for row in top if columns_meaning("subject", row.names)]
        titled += [(row, columns_meaning("image", row.names)) for row, _ in titled]
        titled += [(row, columns_meaning("folder", row.names)) for row in top]
        return next(((row, columns[0]) for row, columns in titled if columns), None)
    filled = _image_columns(top[first])
    for header in reversed(top[:first]):
        if named := [column for column in columns_meaning("image", header.names) if column in filled]:
            return header, named[0]
    if not first or any(map(top[first - 1].is_number, range(len(top[first - 1].cells)))):
        return None
    header = top[first - 1]
    headed = [column for column in filled if header.text(column) and header.names[column] not in _FILE_COLUMNS]
    return (header, headed[0]) if len(headed) == 1 else None


def _image_columns(row: TextRow) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if cell.lower().endswith(tuple(IMAGE_SUFFIXES))]


def _joined(path: Path, sheets: Mapping[str, list[ManifestRow]]) -> list[ManifestRow]:
    """With a column that names each image's sheet. An image on two sheets means that one is a copy or a draft."""
    homes: dict[tuple[Path, Plane], str] = {}
    for sheet, rows in sheets.items():
        for entry in (row.entry for row in rows if row.entry):
            if (home := homes.setdefault((entry.image, entry.plane), sheet)) != sheet:
                raise InputError(
                    f"{path}: the sheets {home!r} and {sheet!r} both list {entry.label}, so it is unclear which sheet "
                    "to use; hide or delete the other"
                )
    return [
        replace(row, entry=row.entry and replace(row.entry, columns={"sheet": sheet, **row.entry.columns}))
        for sheet, rows in sheets.items()
        for row in rows
    ]


def _entries(path: Path, sheet: str, rows: list[TextRow], header: TextRow, image_column: int) -> list[ManifestRow]:
    names = [name if name in _KNOWN_COLUMNS else cell for name, cell in zip(header.names, header.cells, strict=True)]
    names[image_column] = "image"
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}: two columns are named {repeated[0]!r}")
    data = [row for row in rows[rows.index(header) + 1 :] if row.names != header.names]
    columns = {name: column for column, name in enumerate(names) if name} | _other_spellings(header, data)
    if "subject" in columns and _RENAMED_SUBJECT.fullmatch(header.names[at := columns["subject"]]):
        columns = {"subject" if column == at else name: column for name, column in columns.items()}
    scales = scale_columns(header)
    # The summary has a column of its own for µm per pixel.
    columns = {name: column for name, column in columns.items() if scales.get(column) != "um_per_px"}
    listed = []
    for row in data:
        entry, problem, cells = None, "", {name: row.text(column) for name, column in columns.items()}
        try:
            if any(row.cells[len(names) :]):
                raise InputError("the row has more cells than the header; put quotes round a value that holds a comma")
            entry = _entry(path, cells)
            values = scale_values(row, scales)
            entry = replace(entry, scale=scale_from(values, "manifest"), axial_length_mm=values.get("axial_length_mm"))
        except (InputError, SettingsError) as error:
            problem = str(error)
        listed.append(ManifestRow(place_of(path, sheet, row), entry, problem))
    return listed


def _other_spellings(header: TextRow, data: list[TextRow]) -> dict[str, int]:
    """The columns that mean a known one under another heading. They are copied under their own heading too."""
    found = {
        meaning: columns_meaning(meaning, header.names)
        for meaning in ("subject", "eye", "visit", "date", "group", "points", "positions")
    }
    # "Side" and the like can hold other things.
    found["eye"] = [column for column in found["eye"] if any(known_eye(row.text(column)) for row in data)]
    # A study's or a case's number names the subject only where no plainer heading does.
    found["subject"].sort(key=lambda column: not _RENAMED_SUBJECT.fullmatch(header.names[column]))
    # An ID that repeats is not the image's own.
    for column in (column for column, name in enumerate(header.names) if name == "id"):
        found["subject"] += [column] if len({row.text(column) for row in data}) < len(data) else []
    return {meaning: columns[0] for meaning, columns in found.items() if columns}


def _entry(manifest: Path, cells: Mapping[str, str]) -> Entry:
    def file(name: str) -> Path | None:
        return manifest.parent / cells[name].replace("\\", "/") if cells.get(name) else None

    if (image := file("image")) is None:
        raise InputError("the image column is empty")
    return Entry(
        image,
        cells["image"],
        file("points"),
        file("paired"),
        columns={name: text for name, text in cells.items() if name not in _FILE_COLUMNS},
        plane=Plane.from_text(cells.get("page", ""), cells.get("channel", "")),
        path_in_input=_path_below(image, manifest.parent),
    )


def _path_below(image: Path, folder: Path) -> str:
    """The image's path without the folders that it shares with `folder`, however the manifest spells it."""
    image, folder = (Path(os.path.normpath(path.absolute())) for path in (image, folder))
    shared = next((each for each in image.parents if folder.is_relative_to(each)), image.anchor)
    return image.relative_to(shared).as_posix()
