"""An image as the page's tiles. Level n is reduced 2ⁿ times."""

from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from aocones.core.detection import Areas
from aocones.core.errors import InputError
from aocones.core.image import CELL, PixelSource
from aocones.core.types import Array
from aocones.formats.pictures import encode_png
from aocones.manifest.modalities import CONFOCAL, SPLIT, split_modality
from aocones.publish.pictures.overlay import grey_levels, shade, stretch
from aocones.results.pairs import partner_of
from aocones.results.pixels import counted_image, open_as_counted, read_preview
from aocones.results.records import Record

TILE = 512
_PREVIEW_LEVEL = CELL.bit_length() - 1


def paired_image(results: Path, record: Record) -> Path | None:
    """The image that it was counted with; else the manifest's; else the file beside it that is named as its partner."""
    if (partner := partner_of(results, record)) and not partner.entry.layers:
        return partner.entry.image
    image = record.entry.image
    modality, rest = split_modality(image.name)
    if record.entry.paired or modality not in (CONFOCAL, SPLIT) or not image.parent.is_dir():
        return record.entry.paired
    wanted = SPLIT if modality == CONFOCAL else CONFOCAL, rest
    return next((path for path in sorted(image.parent.iterdir()) if split_modality(path.name) == wanted), None)


class Pictures:
    """The tiles of a counted image, or of its `paired` image."""

    def __init__(self, results: Path, record: Record, areas: Areas, paired: Path | None = None) -> None:
        self._results, self._record, self._imaged, self._paired = results, record, areas.imaged, paired
        self._band, self._reduced = lru_cache(12)(self._read_band), lru_cache(None)(self._reduce)

    def tile(self, level: int, column: int, row: int, areas: Areas) -> bytes:
        """A PNG, with unsettled and hidden retina tinted."""
        side, columns = TILE << level, slice(column * TILE, (column + 1) * TILE)
        if column * side >= self._record.shape[1] or row * side >= self._record.shape[0]:
            raise InputError("that tile is outside the image")
        if areas.cell == CELL and level < _PREVIEW_LEVEL:
            rows = [
                self._band(at) for at in range(row << level, (row + 1) << level) if at * TILE < self._record.shape[0]
            ]
            grey = _halved(np.vstack([band[:, column * side : (column + 1) * side] for band in rows]), level)
        else:
            grey = self._reduced(level)[row * TILE : (row + 1) * TILE, columns]
        down, across = (
            (((start * TILE + np.arange(length)) << level) // areas.cell).clip(max=limit - 1)
            for start, length, limit in zip((row, column), grey.shape, areas.imaged.shape, strict=True)
        )
        imaged, gradable = (mask[np.ix_(down, across)] for mask in (areas.imaged, areas.gradable))
        hidden = None if areas.hidden is None else areas.hidden[np.ix_(down, across)]
        return encode_png(grey if gradable.all() else shade(grey, Areas(imaged, gradable, hidden=hidden)))

    @cached_property
    def _source(self) -> PixelSource:
        record = self._record
        image = open_as_counted(self._paired, record) if self._paired else counted_image(self._results, record)
        if image is None:
            raise InputError(f"{record.entry.image} is missing, or is not the image that was counted; count it again")
        if image.shape != record.shape:
            raise InputError(f"{self._paired} is not of the size of {record.entry.label}")
        return image

    def _reduce(self, level: int) -> Array:
        if level > (_PREVIEW_LEVEL if self._record.is_reduced else 0):
            return _halved(self._reduced(level - 1), 1)
        if not self._record.is_reduced:
            return stretch(self._source.overview(), self._imaged)
        return (
            stretch(self._source.reduced(), self._imaged) if self._paired else read_preview(self._results, self._record)
        )

    def _rows(self, band: int) -> Array:
        return self._source.crop(slice(band * TILE, (band + 1) * TILE)).pixels

    @cached_property
    def _levels(self) -> tuple[float, float]:
        """From the band that shows the most retina, so that all tiles match."""
        cells = TILE // CELL
        band = int(np.add.reduceat(self._imaged.sum(axis=1), np.arange(0, len(self._imaged), cells)).argmax())
        return grey_levels(self._rows(band)[::CELL, ::CELL], self._imaged[band * cells : (band + 1) * cells])

    def _read_band(self, band: int) -> Array:
        pixels = self._rows(band)
        return stretch(pixels, np.isfinite(pixels), self._levels)


def _halved(grey: Array, times: int) -> Array:
    for _ in range(times):
        even = np.pad(grey, [(0, length % 2) for length in grey.shape], mode="edge")
        grey = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return grey
