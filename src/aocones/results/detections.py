"""The files that hold an image's cones and areas as they were counted."""

import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.core.traits import CLASS_NAMES, Traits
from aocones.core.types import Array
from aocones.formats.layout import AREAS, POINTS
from aocones.formats.pictures import encode_png, read_picture
from aocones.formats.points.reading import encode_points
from aocones.results.records import Record

_UNGRADABLE, _GRADABLE = 128, 255
"""Their grey levels in the picture of the areas. Padding is 0."""


def encode_cones(found: Detection) -> bytes:
    """A points file with each cone's score and size, and what else is known of it."""
    return encode_points(found.points.xy, cone_columns(found), found.traits.classes)


def cone_columns(found: Detection) -> dict[str, Array]:
    """The numbers that a table of cones has beside x and y."""
    columns = {
        "score": found.scores,
        "size_px": found.sizes,
        "diameter_px": found.traits.diameters_px,
        "diameter_um": found.diameters_um,
        "reflectance": found.reflectances,
    }
    return {name: values for name, values in columns.items() if values is not None}


def traits_from(columns: Mapping[str, Array]) -> Traits:
    """From those columns of a table of cones that hold any."""
    classes = columns["class"].astype(np.uint8) if "class" in columns else None
    return Traits(classes, columns.get("diameter_px"), columns.get("reflectance"))


def encode_detection(stem: str, found: Detection, cones: bytes = b"") -> tuple[dict[str, bytes], int | None]:
    """Its files, and the record's `area_cell`. `cones` is its points file, if that is at hand."""
    files = {f"{POINTS}/{stem}.csv": cones or encode_cones(found)}
    if found.areas.cell == 1 and found.areas.gradable.all():
        return files, None
    picture = found.areas.imaged.view(np.uint8) * np.uint8(_UNGRADABLE)
    picture[found.areas.gradable] = _GRADABLE
    return files | {f"{AREAS}/{stem}.png": encode_png(picture)}, found.areas.cell


def read_detection(folder: Path, record: Record) -> Detection:
    """The cones and areas as they were counted, with no pixels."""
    path = folder / record.points_file
    try:
        header, _, rows = path.read_bytes().partition(b"\n")
        names = header.decode().strip().split(",")
        for number, name in enumerate(CLASS_NAMES if "class" in names else ()):
            rows = rows.replace(name.encode(), b"%d" % number)
        table = np.loadtxt(io.BytesIO(rows), delimiter=",", ndmin=2) if rows.strip() else np.empty((0, len(names)))
        xy, scores, sizes = table[:, :2], table[:, 2], table[:, 3]
        traits = traits_from(dict(zip(names, table.T, strict=True)))
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path} is missing or was changed; count the image again") from error
    points, areas = Points(xy, record.shape, record.um_per_px), read_areas(folder, record)
    found = Detection(points, scores, sizes, record.count_interval, areas, record.status, record.reason)
    return replace(found, accepted=record.model is None, known_traits=traits)


def read_areas(folder: Path, record: Record) -> Areas:
    """The areas as they were counted."""
    if not record.area_cell:
        everywhere = np.broadcast_to(True, record.shape)
        return Areas(everywhere, everywhere, record.doubt, fault=record.fault)
    if (picture := read_picture(path := folder / AREAS / f"{record.stem}.png")) is None:
        raise InputError(f"{path} is missing or was changed; count the image again")
    return Areas(picture > 0, picture == _GRADABLE, record.doubt, record.area_cell, fault=record.fault)
