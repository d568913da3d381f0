"""Manifests: a table with a row per image."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.core.scale import Scale
from aocones.io.planes import Plane
from aocones.io.scales import scale_columns, scale_from, scale_values
from aocones.io.tables import Row, read_rows, require_at_most

MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"}
MOST_ROWS, _LARGEST_BYTES = 200_000, 50_000_000
_LOWEST_HEADER = 100
_SUBJECT = re.compile(r"(subject|patient|participant)(_?(id|no|number|code))?")
_FILE_COLUMNS = {"image", "points", "paired"}
_KNOWN_COLUMNS = _FILE_COLUMNS | {
    *("subject", "eye", "visit", "date", "group", "meridian", "fovea_x", "fovea_y"),
    *("modality", "source", "credit", "terms", "page", "channel"),
}


@dataclass(frozen=True)
class Entry:
    """One image, and what is known about it before it is opened."""

    image: Path
    label: str
    """Its name in tables."""
    points: Path | None = None
    paired: Path | None = None
    """The same pixels in another modality, whose detections label this image in training."""
    scale: Scale | None = None
    axial_length_mm: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The manifest's other columns, as text."""
    layers: tuple[Path, ...] = ()
    """The files of a montage that is kept as layers of one size. `image` then only names it."""
    plane: Plane = field(default_factory=Plane)

    def absolute(self) -> "Entry":
        points, paired = (path and path.absolute() for path in (self.points, self.paired))
        layers = tuple(path.absolute() for path in self.layers)
        return replace(self, image=self.image.absolute(), points=points, paired=paired, layers=layers)

    @property
    def subject(self) -> str:
        return self.columns.get("subject", "")


def find_manifest(path: Path) -> tuple[list[Row], Row | None]:
    """The rows of the first sheet that has an image column, and its header."""
    require_at_most(path, _LARGEST_BYTES, "a manifest")
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        sheets = [read_rows(path)]
    else:
        from aocones.io.workbooks import read_sheets

        sheets = read_sheets(path)
    return next(((rows, row) for rows in sheets for row in rows[:_LOWEST_HEADER] if "image" in row.names), ([], None))


def is_manifest(path: Path) -> bool:
    """And not a points file."""
    return any("image" in row.names for row in read_rows(path, whole=False)[:_LOWEST_HEADER])


def read_manifest(path: Path) -> list[Entry]:
    rows, header = find_manifest(path)
    if header is None:
        raise InputError(f"{path}: a manifest needs a header row with a column named 'image'")
    if len(rows) > MOST_ROWS:
        raise InputError(f"{path}: {len(rows):,} rows is over the limit of {MOST_ROWS:,}; split the study")
    names = [name if name in _KNOWN_COLUMNS else cell for name, cell in zip(header.names, header.cells, strict=True)]
    if "subject" not in names and (others := [at for at, name in enumerate(header.names) if _SUBJECT.fullmatch(name)]):
        names[others[0]] = "subject"
    scales = scale_columns(header)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}: two columns are named {repeated[0]!r}")
    entries = []
    for row in rows[rows.index(header) + 1 :]:
        with naming(f"{path}, line {row.line}"):
            entries.append(_entry(path, names, scales, row))
    if not entries:
        raise InputError(f"{path}: the manifest lists no images")
    return entries


def _entry(manifest: Path, names: list[str], scales: dict[str, int], row: Row) -> Entry:
    if any(row.cells[len(names) :]):
        raise InputError("the row has more cells than the header; put quotes round a value that holds a comma")
    cells = {name: row.text(column) for column, name in enumerate(names) if name}

    def file(name: str) -> Path | None:
        return manifest.parent / cells[name].replace("\\", "/") if cells.get(name) else None

    if (image := file("image")) is None:
        raise InputError("the image column is empty")
    values = scale_values(row, scales)
    scale, length = scale_from(values, "manifest"), values.get("axial_length_mm")
    # The summary has a column of its own for µm per pixel.
    used = _FILE_COLUMNS | {names[at] for quantity, at in scales.items() if quantity == "um_per_px"}
    others = {name: text for name, text in cells.items() if name not in used}
    plane = Plane.from_text(cells.get("page", ""), cells.get("channel", ""))
    return Entry(image, cells["image"], file("points"), file("paired"), scale, length, others, (), plane)
