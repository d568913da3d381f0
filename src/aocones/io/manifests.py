"""Manifests: a table with a row per image."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.core.scale import Scale, agreed_scale
from aocones.io.tables import Row, read_rows

MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt"}
_READ_COLUMNS = {"image", "points", "paired", "um_per_px", "px_per_degree", "axial_length_mm"}
_KNOWN_COLUMNS = _READ_COLUMNS | {"subject", "modality", "source", "credit", "terms"}
_SYNONYMS = {
    "um_per_pixel": "um_per_px",
    "microns_per_pixel": "um_per_px",
    "pixels_per_degree": "px_per_degree",
    "ppd": "px_per_degree",
    "axial_length": "axial_length_mm",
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
    columns: Mapping[str, str] = field(default_factory=dict)
    """The manifest's other columns, as text."""

    @property
    def subject(self) -> str:
        return self.columns.get("subject", "")


def read_manifest(path: Path) -> list[Entry]:
    rows = read_rows(path)
    header = next((row for row in rows if "image" in row.names), None)
    if header is None:
        raise InputError(f"{path}: a manifest needs a header row with a column named 'image'")
    standard = (_SYNONYMS.get(name, name) for name in header.names)
    names = [name if name in _KNOWN_COLUMNS else cell for name, cell in zip(standard, header.cells, strict=True)]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}: two columns are named {repeated[0]!r}")
    entries = []
    for row in rows[rows.index(header) + 1 :]:
        with naming(f"{path}, line {row.line}"):
            entries.append(_entry(path, names, row))
    if not entries:
        raise InputError(f"{path}: the manifest lists no images")
    return entries


def _entry(manifest: Path, names: list[str], row: Row) -> Entry:
    if any(row.cells[len(names) :]):
        raise InputError("the row has more cells than the header; put quotes round a value that holds a comma")
    cells = {name: row.text(column) for column, name in enumerate(names) if name}

    def file(name: str) -> Path | None:
        return manifest.parent / cells[name].replace("\\", "/") if cells.get(name) else None

    def number(name: str) -> float | None:
        return row.number(names.index(name)) if cells.get(name) else None

    if (image := file("image")) is None:
        raise InputError("the image column is empty")
    um_per_px, px_per_degree, length = number("um_per_px"), number("px_per_degree"), number("axial_length_mm")
    if px_per_degree is not None and length is None and um_per_px is None:
        raise InputError("px_per_degree needs axial_length_mm, because the scale differs from eye to eye")
    scale = agreed_scale(
        None if um_per_px is None else Scale(um_per_px, "manifest"),
        None if px_per_degree is None or length is None else Scale.from_degrees(px_per_degree, length, "manifest"),
    )
    others = {name: text for name, text in cells.items() if name not in _READ_COLUMNS}
    return Entry(image, cells["image"], file("points"), file("paired"), scale, others)
