"""A results folder's points, as other tools open them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aocones.core.detection import Detection
from aocones.core.errors import InputError
from aocones.core.image import is_huge
from aocones.core.scale import REFERENCE_AXIAL_LENGTH_MM, UM_PER_DEGREE, Scale
from aocones.core.traits import ConeClass
from aocones.formats.files import sha256
from aocones.formats.images.reading import encode_tiff
from aocones.formats.points.area_rois import encode_area_roi
from aocones.formats.points.other_tools import encode_imagej, encode_metricks
from aocones.formats.tables.writing import Row, encode_table
from aocones.publish.rows import count_columns
from aocones.results.marks import current_marks, stands_behind
from aocones.results.measurements.figures import ConeCount
from aocones.results.pixels import counted_image, grid_of
from aocones.results.records import Failure, Record
from aocones.results.settings import ExportTool
from aocones.results.writer import ResultsWriter

TOOLS: tuple[ExportTool, ...] = ("metricks", "imagej")
EXPORTS = "exports.csv"
_COORDS = "_coords"
_PLAIN_NAME = re.compile(r"\w[\w .()+-]*", re.ASCII)
"""A name that stands unchanged in a CSV cell, and that MATLAB reads alike on every system."""
_NOTICEABLE_SHARE = 0.01
"""Of the image. Taking less for retina changes a density by under 1%."""
_AREA_COLUMNS = ("count", "gradable_area_px", "gradable_area_mm2", "density_per_mm2")


@dataclass(frozen=True)
class Exported:
    """What became of one image."""

    label: str
    has_files: bool
    warning: str
    """Why it has no files, or how the other tool would misread them; empty if neither."""


def exported_tools(writer: ResultsWriter) -> list[ExportTool]:
    """Those that the folder holds an export for."""
    return [tool for tool in TOOLS if writer.holds_any(tool) or tool in writer.run.exported]


def withdraw_export(writer: ResultsWriter) -> None:
    """Removes any export until the tables are next written, which makes it again."""
    if tools := exported_tools(writer):
        writer.run = replace(writer.run, exported=tuple(tools))
        writer.save()
        writer.drop_unwritten(*tools, quietly=True)
        writer.drop(EXPORTS, quietly=True)


def export_points(
    outcomes: Sequence[Record | Failure], writer: ResultsWriter, tools: Sequence[ExportTool]
) -> list[Exported]:
    """Also writes any earlier export again, so that no file of another image or of older points is left."""
    tools = [tool for tool in TOOLS if tool in tools or tool in exported_tools(writer)]
    writer.run = replace(writer.run, exported=tuple(tools))
    records = {each.stem: each for each in outcomes if isinstance(each, Record)}
    names = _metricks_names(list(records))
    rows: list[Row] = []
    scales: list[Row] = []
    exported = []
    for outcome in outcomes:
        label = outcome.label if isinstance(outcome, Failure) else outcome.entry.label
        try:
            if isinstance(outcome, Failure):
                raise InputError(outcome.message)
            marks = current_marks(writer.folder, outcome, writer.run.grader)
            if not marks.found.areas.gradable_px:
                raise InputError(marks.found.reason)
        except InputError as error:
            exported.append(Exported(label, False, str(error)))
            rows.append({"image": label, "note": f"not exported: {error}"})
            continue
        found, warning, (name, identifier) = marks.found, "", names[outcome.stem]
        figures = count_columns(ConeCount(len(found.points), None, found.areas.coverage, 0), outcome.scale)
        row: Row = {"image": label, "status": found.status, "points_source": marks.source}
        row |= {column: figures.get(column) for column in _AREA_COLUMNS}
        if outcome.pairing:
            partner = records.get(outcome.pairing.stem or "")
            is_duplicate = partner and stands_behind(writer.folder, outcome, partner, writer.run.grader)
            role = "duplicate" if is_duplicate else "lead"
            row |= {"paired_with": outcome.pairing.label, "pair_role": role, "dark_fraction": found.dark_fraction}
        if "imagej" in tools:
            row |= _write_imagej(writer, outcome, found)
        if "metricks" in tools:
            row["metricks_file"], warning = _write_metricks(writer, name, outcome, found)
            scales += [_lookup_row(identifier, outcome.scale)] if outcome.scale else []
        exported.append(Exported(label, True, warning))
        rows.append(row | {"note": warning})
    if scales:
        writer.write("metricks/LUT.csv", encode_table(scales).partition(b"\n")[2])
    writer.write(EXPORTS, encode_table(rows))
    writer.drop_unwritten(*tools)
    return exported


def _write_imagej(writer: ResultsWriter, record: Record, found: Detection) -> Row:
    """On the pixels as the file stores them, which is how ImageJ shows them."""
    stem, grid = record.stem, grid_of(record)
    row: Row = {}
    if len(found.points):
        row["imagej_file"] = name = f"imagej/{stem}.roi"
        writer.write(name, encode_imagej(grid.to_stored(found.points.xy)))
    if found.dark_fraction:
        row["imagej_dark_file"] = name = f"imagej/dark/{stem}.roi"
        writer.write(name, encode_imagej(grid.to_stored(found.points.xy[found.traits.classes == ConeClass.DARK])))
    if not found.areas.gradable.all():
        row["imagej_area_file"] = name = f"imagej/gradable/{stem}.roi"
        writer.write(name, encode_area_roi(found.areas.gradable, found.areas.cell, "gradable", grid))
    return row


def _write_metricks(writer: ResultsWriter, name: str, record: Record, found: Detection) -> tuple[str, str]:
    """The points file, and how Metricks would misread it."""
    writer.write(points_file := f"metricks/{name}{_COORDS}.csv", encode_metricks(found.points.xy))
    faults = []
    if not is_huge(*record.shape) and (counted := counted_image(writer.folder, record)):
        image = counted.whole()
        pixels = image.pixels if image.pixels.dtype.name in ("uint8", "uint16") else image.pixels.astype("float32")
        writer.write(f"metricks/{name}.tif", encode_tiff(replace(image, pixels=pixels)))
    else:
        faults.append("the image is missing or too large to copy, so Metricks will take its window from the points")
    if (share := 1 - float(found.areas.gradable.mean())) > _NOTICEABLE_SHARE:
        faults.append(f"Metricks will take the {share:.0%} that is padding or ungradable for retina with no cones")
    return points_file, "; ".join(faults)


def _lookup_row(identifier: str, scale: Scale) -> Row:
    per_degree = scale.um_per_degree or UM_PER_DEGREE
    length = REFERENCE_AXIAL_LENGTH_MM * per_degree / UM_PER_DEGREE
    return {"name": identifier, "length": length, "ppd": per_degree / scale.um_per_px}


def _metricks_names(stems: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each stem's name and identifier. Metricks gives a file the scale of an identifier that is any part of its name.

    So an image whose identifier would be part of another's name, as 1 is of 11, gets a tag of its own.
    """
    parts = {
        (stem + _COORDS)[start : ending.end()]
        for stem in stems
        for ending in re.finditer(_COORDS, stem + _COORDS)
        for start in range(ending.start() == len(stem), ending.start())
    }
    # A tag ends in a tilde, which no plain name does, so no plain identifier is part of a tagged name's end.
    tags = {stem: f"{sha256(os.fsencode(stem))[:10]}~" for stem in stems}
    return {
        stem: (stem, stem + _COORDS)
        if _PLAIN_NAME.fullmatch(stem) and stem + _COORDS not in parts
        else (f"{stem}_{tags[stem]}", tags[stem] + _COORDS)
        for stem in stems
    }
