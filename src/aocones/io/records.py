"""What a results folder keeps of each image, from which every table and report can be made again."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from aocones.core.detection import Areas, Detection, Status
from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.core.scale import Scale
from aocones.core.strict import Strict
from aocones.core.types import Array, Shape
from aocones.io.files import sha256
from aocones.io.manifests import Entry
from aocones.io.pictures import encode_png, read_picture
from aocones.io.points import encode_points
from aocones.io.results import AREAS, POINTS, PREVIEWS, RECORDS, read_run
from aocones.io.tables import Cell

_UNGRADABLE, _GRADABLE = 128, 255


class Record(Strict):
    stem: str
    entry: Entry
    """With absolute paths."""
    shape: Shape
    pixels_sha256: str
    scale: Scale | None
    status: Status
    reason: str
    count_interval: tuple[int, int] | None
    doubt: float
    area_cell: int | None
    """Pixels per value of the areas picture. None if a small image is all gradable, and has no picture."""
    model: dict[str, JsonValue]
    rows: list[dict[str, Cell]]
    """Its rows of the summary, less what depends on other images."""
    profile: list[dict[str, Cell]] = []
    fingerprint: str = ""
    """Of the image, model and settings that gave it."""
    files: dict[str, str] = {}
    """The hash of each file written with it."""
    image_from_folder: str | None = None
    """Finds the image when it and the results have been moved together."""

    @property
    def um_per_px(self) -> float | None:
        return self.scale.um_per_px if self.scale else None


class Failure(Strict):
    """An image that was not counted."""

    label: str
    columns: dict[str, str]
    message: str

    @classmethod
    def of(cls, entry: Entry, message: str) -> "Failure":
        return cls(label=entry.label, columns=dict(entry.columns), message=message)


def pixels_hash(pixels: Array) -> str:
    return sha256(np.ascontiguousarray(pixels).data)


def encode_preview(stem: str, grey: Array) -> dict[str, bytes]:
    """A reduced copy of a montage, so that it can be shown without being read whole."""
    return {f"{PREVIEWS}/{stem}.png": encode_png(grey)}


def read_preview(folder: Path, record: Record) -> Array:
    path = folder / PREVIEWS / f"{record.stem}.png"
    if (grey := read_picture(path)) is None:
        raise InputError(f"{path} is missing or damaged; count the image again")
    return grey


def encode_record(record: Record) -> dict[str, bytes]:
    # pydantic's own JSON refuses a file name that is not valid Unicode.
    return {f"{RECORDS}/{record.stem}.json": json.dumps(record.model_dump(), default=str).encode()}


def encode_cones(found: Detection) -> bytes:
    return encode_points(found.points.xy, {"score": found.scores, "size_px": found.sizes})


def encode_detection(stem: str, found: Detection, cones: bytes = b"") -> tuple[dict[str, bytes], int | None]:
    """Its files, and the record's `area_cell`. `cones` is its points file, if that is at hand."""
    files = {f"{POINTS}/{stem}.csv": cones or encode_cones(found)}
    if found.areas.cell == 1 and found.areas.gradable.all():
        return files, None
    picture = found.areas.imaged.view(np.uint8) * np.uint8(_UNGRADABLE)
    picture[found.areas.gradable] = _GRADABLE
    return files | {f"{AREAS}/{stem}.png": encode_png(picture)}, found.areas.cell


def read_outcomes(folder: Path) -> list[Record | Failure]:
    """Of the latest run's images, in its order."""
    images = read_run(folder).get("images")
    if images is None:
        raise InputError(f"{folder} is not a results folder of 'aocones count' or 'aocones map'")
    return [read_record(folder, each) if isinstance(each, str) else Failure.model_validate(each) for each in images]


def read_records(folder: Path) -> list[Record]:
    return [each for each in read_outcomes(folder) if isinstance(each, Record)]


def read_record(folder: Path, stem: str) -> Record:
    path = folder / RECORDS / f"{stem}.json"
    try:
        record = Record.model_validate(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged; count the image again") from error
    if record.image_from_folder and not record.entry.image.exists() and (folder / record.image_from_folder).exists():
        return record.model_copy(update={"entry": replace(record.entry, image=folder / record.image_from_folder)})
    return record


def read_detection(folder: Path, record: Record) -> Detection:
    """As the model left it."""
    path = folder / POINTS / f"{record.stem}.csv"
    try:
        rows = path.read_bytes().partition(b"\n")[2]
        table = np.loadtxt(io.BytesIO(rows), delimiter=",", ndmin=2) if rows.strip() else np.empty((0, 4))
        xy, scores, sizes = table[:, :2], table[:, 2], table[:, 3]
        imaged = gradable = np.broadcast_to(True, record.shape)
        if record.area_cell:
            path = folder / AREAS / f"{record.stem}.png"
            picture = np.asarray(read_picture(path))
            imaged, gradable = picture > 0, picture == _GRADABLE
    except (OSError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path} is missing or was changed; count the image again") from error
    points = Points(xy, record.shape, record.um_per_px)
    areas = Areas(imaged, gradable, record.doubt, record.area_cell or 1)
    return Detection(points, scores, sizes, record.count_interval, areas, record.status, record.reason)
