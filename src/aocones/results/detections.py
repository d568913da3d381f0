"""The files that hold an image's cones and areas as they were counted."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.formats.layout import AREAS, POINTS
from aocones.formats.pictures import encode_png, read_picture
from aocones.formats.points.reading import encode_points
from aocones.results.records import Record
from aocones.results.traits import encode_traits, read_traits

_UNGRADABLE, _GRADABLE = 128, 255
"""Their grey levels in the picture of the areas. Padding is 0."""


def encode_cones(found: Detection) -> bytes:
    """A points file with each cone's score and size."""
    return encode_points(found.points.xy, {"score": found.scores, "size_px": found.sizes})


def encode_detection(stem: str, found: Detection, cones: bytes = b"") -> tuple[dict[str, bytes], int | None]:
    """Its files, and the record's `area_cell`. `cones` is its points file, if that is at hand."""
    files = {f"{POINTS}/{stem}.csv": cones or encode_cones(found)} | encode_traits(stem, found)
    if found.areas.cell == 1 and found.areas.gradable.all():
        return files, None
    picture = found.areas.imaged.view(np.uint8) * np.uint8(_UNGRADABLE)
    picture[found.areas.gradable] = _GRADABLE
    return files | {f"{AREAS}/{stem}.png": encode_png(picture)}, found.areas.cell


def read_detection(folder: Path, record: Record) -> Detection:
    """The cones and areas as they were counted, with no pixels."""
    path = folder / record.points_file
    try:
        rows = path.read_bytes().partition(b"\n")[2]
        table = np.loadtxt(io.BytesIO(rows), delimiter=",", ndmin=2) if rows.strip() else np.empty((0, 4))
        xy, scores, sizes = table[:, :2], table[:, 2], table[:, 3]
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path} is missing or was changed; count the image again") from error
    points, areas = Points(xy, record.shape, record.um_per_px), read_areas(folder, record)
    found = Detection(points, scores, sizes, record.count_interval, areas, record.status, record.reason)
    return replace(found, accepted=record.model is None, known_traits=read_traits(folder, record, xy))


def read_areas(folder: Path, record: Record) -> Areas:
    """The areas as they were counted."""
    if not record.area_cell:
        everywhere = np.broadcast_to(True, record.shape)
        return Areas(everywhere, everywhere, record.doubt, fault=record.fault)
    if (picture := read_picture(path := folder / AREAS / f"{record.stem}.png")) is None:
        raise InputError(f"{path} is missing or was changed; count the image again")
    return Areas(picture > 0, picture == _GRADABLE, record.doubt, record.area_cell, fault=record.fault)
