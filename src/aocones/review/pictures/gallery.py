"""All the pictures of one image, by the names that the page knows them by."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from aocones.core.errors import InputError
from aocones.core.image import CELL, PixelSource
from aocones.core.types import Mask
from aocones.formats.images.layers import LayeredImage
from aocones.formats.pictures import encode_png
from aocones.manifest.modalities import CONFOCAL, SPLIT, UNNAMED, split_modality
from aocones.manifest.pairs import modality_of
from aocones.registration.warp import Warp
from aocones.results.detections import read_areas
from aocones.results.pairs import partner_of
from aocones.results.pixels import counted_image, open_as_counted, read_preview
from aocones.results.records import Record
from aocones.results.tile_counts import cones_file_of
from aocones.review.pictures.covers import Covers, KeptLayers, Layers, Tiles
from aocones.review.pictures.squares import Picture, SmallPicture, WarpedPicture, picture_of, square_at
from aocones.review.pictures.visits import OtherVisit, lay_visits

_PICTURES_KEPT = 4
_NO_SHIFT_PX = 0.25
"""A pair's images that are less far apart than this are shown unmoved, since resampling softens them."""


def paired_file(record: Record) -> Path | None:
    """For an image that was counted alone: the manifest's; else the file beside it that is named as its partner."""
    image = record.entry.image
    modality, rest = split_modality(image.name)
    if record.entry.paired or modality not in (CONFOCAL, SPLIT) or not image.parent.is_dir():
        return record.entry.paired
    wanted = SPLIT if modality == CONFOCAL else CONFOCAL, rest
    return next((path for path in sorted(image.parent.iterdir()) if split_modality(path.name) == wanted), None)


class Gallery:
    """They are `own`, `paired`, `cover-<number>` and `visit-<number>`. It is safe to use from several threads.

    `visits` are the images of the eye's other visits, and whether each is earlier. If `is_masked`, no caption names a
    file.
    """

    def __init__(
        self, results: Path, record: Record, visits: Sequence[tuple[Record, bool]] = (), is_masked: bool = False
    ) -> None:
        self._results, self._record, self._candidates, self._is_masked = results, record, visits, is_masked
        self._partner = partner_of(results, record)
        self._paired_file = None if self._partner else paired_file(record)
        self._picture = lru_cache(_PICTURES_KEPT)(self._open)
        self._reading, self._searching = threading.Lock(), threading.Lock()

    def contents(self) -> dict[str, object]:
        """The captions of its own and its paired picture, and whether there are others to look for."""
        pairing, own = self._record.pairing, modality_of(self._record.entry)
        own = (SPLIT if pairing.is_split else CONFOCAL) if pairing else own
        other = {CONFOCAL: SPLIT, SPLIT: CONFOCAL}.get(own)
        captions = {"own": "This image" if own == UNNAMED else own.capitalize()}
        if self._partner or self._paired_file:
            captions["paired"] = f"Paired image: {other}" if other else "Paired image"
        if self._record.entry.layers and self._record.is_outdated:
            captions["own"] += ", at a quarter of its size until it is counted again"
        has_covers = bool(self._record.entry.layers or cones_file_of(self._record.entry.image))
        modalities = {"own": own, "paired": other} if other else {}
        return {
            "captions": captions,
            "modalities": modalities,
            "hasCovers": has_covers,
            "hasVisits": bool(self._candidates),
        }

    def square(self, name: str, level: int, column: int, row: int) -> bytes:
        """A PNG."""
        rows, columns = square_at(self._record.shape, level, column, row)
        with self._reading:
            grey = self._picture(name).part(level, rows, columns)
        return encode_png(grey)

    def covers_at(self, x: float, y: float) -> dict[str, str]:
        """The caption of each layer or tile that shows a place and was not counted there, by its picture's name."""
        with self._searching:
            covers = self._covers
            numbers = covers.at(np.array([[x, y]]))
        return {
            f"cover-{number}": f"Other {covers.noun} {rank} of {len(numbers)}, not counted here"
            + ("" if self._is_masked else f": {covers.name(number)}")
            for rank, number in enumerate(numbers, 1)
        }

    def visits_at(self, x: float, y: float) -> dict[str, str]:
        """As `covers_at`, for the other visits, from the earliest."""
        with self._searching:
            visits = self._visits
        captions = {}
        for number, visit in enumerate(visits):
            if visit.view.covers(visit.warp.backward(np.array([[x, y]])))[0]:
                entry = visit.record.entry
                when = entry.columns.get("date") or entry.columns.get("visit")
                named = ", ".join(filter(None, (when, entry.label)))
                captions[f"visit-{number}"] = f"{'Earlier' if visit.is_earlier else 'Later'} visit: {named}"
        return captions

    @cached_property
    def _visits(self) -> list[OtherVisit]:
        return lay_visits(self._results, self._record, self._candidates) if self._candidates else []

    @cached_property
    def _covers(self) -> Covers:
        record = self._record
        if record.entry.layers and isinstance(image := _counted(self._results, record), LayeredImage):
            return Layers(image)
        return Tiles(record.entry.image, record.shape)

    def _open(self, name: str) -> Picture:
        record = self._record
        match name.split("-"):
            case ["own"]:
                return _picture_of_record(self._results, record)
            case ["paired"] if self._partner or self._paired_file:
                return self._paired()
            case ["cover", number] if number.isdecimal():
                try:
                    return self._covers.picture(int(number))
                except LookupError:
                    pass
            case ["visit", number] if number.isdecimal() and int(number) < len(self._visits):
                visit = self._visits[int(number)]
                return WarpedPicture(_picture_of_record(self._results, visit.record), visit.warp, record.shape)
        raise InputError("this image has no such picture")

    def _paired(self) -> Picture:
        record = self._record
        if self._partner:
            picture = _picture_of_record(self._results, self._partner)
        else:
            assert self._paired_file is not None
            if (image := open_as_counted(self._paired_file, record)).shape != record.shape:
                raise InputError(f"{self._paired_file} is not of the size of {record.entry.label}")
            picture = picture_of(image, _imaged(self._results, record))
        x, y = record.pairing.shift if record.pairing else (0, 0)
        if np.hypot(x, y) < _NO_SHIFT_PX:
            return picture
        return WarpedPicture(picture, Warp.affine(np.array([[1, 0, -x], [0, 1, -y]], float)), record.shape)


def _picture_of_record(results: Path, record: Record) -> Picture:
    preview = partial(read_preview, results, record)
    if record.entry.layers and record.is_outdated:
        # Earlier formats did not keep which layer each place was counted on, so only the preview is sure to show it.
        enlarging = np.array([[CELL, 0, (CELL - 1) / 2], [0, CELL, (CELL - 1) / 2]], float)
        return WarpedPicture(SmallPicture(preview()), Warp.affine(enlarging), record.shape)
    image = _counted(results, record)
    image = KeptLayers(**vars(image)) if isinstance(image, LayeredImage) else image
    return picture_of(image, _imaged(results, record), preview)


def _counted(results: Path, record: Record) -> PixelSource:
    if (image := counted_image(results, record)) is None:
        raise InputError(f"{record.entry.image} is missing, or is not the image that was counted; count it again")
    return image


def _imaged(results: Path, record: Record) -> Mask:
    return read_areas(results, record).imaged
