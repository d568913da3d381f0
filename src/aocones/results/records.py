"""What a results folder keeps of each image, from which every table and report can be made again."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aocones.core.detection import Status
from aocones.core.errors import InputError
from aocones.core.grid import StoredGrid
from aocones.core.scale import Scale
from aocones.core.strict import Strict
from aocones.core.types import Shape
from aocones.detection.card import ModelIdentity
from aocones.formats.files import sha256
from aocones.formats.layout import CORRECTED, OVERLAYS, POINTS, RECORDS
from aocones.manifest.entry import Entry
from aocones.results.measurements.figures import Measurements
from aocones.results.migrations import migrate_record

UNFINISHED = "not counted: the run was stopped"


class Pairing(Strict):
    """How an image was counted together with the other modality."""

    label: str
    stem: str | None
    """Both are the other image's. It has no stem if it has no results of its own."""
    is_lead: bool
    """Whether this one stands for the pair in review and in statistics, unless a grader corrects the other."""
    is_split: bool
    shift: tuple[float, float]
    """Add it to a place in this image to get that in the other."""
    count_alone: int
    """What this image gives by itself."""


class Record(Strict):
    """One image as it was counted. Graders' edits never change it."""

    stem: str
    """The name of its files in the results folder."""
    entry: Entry
    """With absolute paths."""
    shape: Shape
    pixels_sha256: str
    """Of the image's overview."""
    scale: Scale | None
    status: Status
    reason: str
    count_interval: tuple[int, int] | None
    doubt: float
    area_cell: int | None
    """Pixels per value of the areas picture. None if a small image is all gradable, and has no picture."""
    model: ModelIdentity | None
    """None if its cones are a laboratory's own marks, from the entry's points file."""
    measurements: Measurements
    fault: str = ""
    """Any artefact that makes the figures of the whole image doubtful."""
    is_outdated: bool = False
    """Whether an earlier format stored it, so that its status and any map must be worked out again."""
    fingerprint: str = ""
    """Of the image, model and settings that gave it."""
    files: dict[str, str] = {}
    """The hash of each file written with it."""
    image_from_folder: str | None = None
    """Finds the image when it and the results have been moved together."""
    aocones_version: str = "0.1.0"
    """That counted it. Format 1 did not say, and only that release wrote it."""
    stored_grid: StoredGrid | None = None
    """How the file's pixels were turned or stretched to be counted. None in format 1."""
    pairing: Pairing | None = None
    """If it is set, the cones and figures are the pair's."""
    why_unpaired: str = ""
    """Why it was counted alone, though its name is that of a pair's."""

    @property
    def code(self) -> str:
        """A name for the image that tells nothing of it. Without its pixels, nobody can work it out."""
        return sha256(ascii((self.pixels_sha256, self.stem)).encode())[:10]

    @property
    def record_file(self) -> str:
        """Its own place in the results folder."""
        return f"{RECORDS}/{self.stem}.json"

    @property
    def points_file(self) -> str:
        """The cones as they were counted."""
        return f"{POINTS}/{self.stem}.csv"

    @property
    def overlay_file(self) -> str:
        """The image with its cones marked."""
        return f"{OVERLAYS}/{self.stem}.png"

    @property
    def corrected_file(self) -> str:
        """The cones as a grader left them. It exists only while there are corrections."""
        return f"{CORRECTED}/{self.stem}.csv"

    @property
    def um_per_px(self) -> float | None:
        """None if the scale is unknown."""
        return self.scale.um_per_px if self.scale else None

    @property
    def is_reduced(self) -> bool:
        """Whether its areas and its overview are coarser than its pixels, as they are if it is huge or in layers."""
        return (self.area_cell or 1) > 1

    @property
    def marked_by(self) -> str:
        """The model or the file that its cones came from, as tables say it."""
        return f"model {self.model.name}" if self.model else Path(self.entry.points or "").name

    def has_cones_of(self, other: Record) -> bool:
        """Whether another count of the image gave the same points file."""
        return self.files.get(self.points_file) in other.files.values()


class Failure(Strict):
    """An image that was not counted."""

    label: str
    columns: dict[str, str]
    message: str
    status: Status = Status.ERROR

    @classmethod
    def of(cls, entry: Entry, message: str) -> Failure:
        """The failure of this entry, for the reason in `message`."""
        return cls(label=entry.label, columns=dict(entry.columns), message=message)

    @classmethod
    def of_dark_field(cls, entry: Entry) -> Failure:
        """It is no error, and has no count, since zero would read as total loss."""
        message = "a dark-field image shows no cones, so it is not counted"
        return cls(label=entry.label, columns=dict(entry.columns), message=message, status=Status.UNGRADABLE)


def encode_record(record: Record) -> dict[str, bytes]:
    """The record's file, by its name in the results folder."""
    # pydantic's own JSON refuses a file name that is not valid Unicode.
    return {record.record_file: json.dumps(record.model_dump(), default=str).encode()}


def with_way_to_image(record: Record, folder: Path) -> Record:
    """The record with the path from its results `folder` to its image. On Windows there is none to another drive."""
    way = None
    with suppress(ValueError):
        way = Path(os.path.relpath(record.entry.image, folder)).as_posix()
    return record.model_copy(update={"image_from_folder": way})


def read_record(folder: Path, stem: str) -> Record:
    """A record of any format, pointing to its image's new place if that has moved together with `folder`."""
    path = folder / RECORDS / f"{stem}.json"
    try:
        record = Record.model_validate(migrate_record(json.loads(path.read_bytes())))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged; count the image again") from error
    entry = record.entry
    if record.image_from_folder and not entry.image.exists() and (moved := folder / record.image_from_folder).exists():
        layers = tuple(moved / os.path.relpath(layer, entry.image) for layer in entry.layers)
        return record.model_copy(update={"entry": replace(entry, image=moved, layers=layers)})
    return record
