"""The layers or the tiles that a montage was made from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.ndimage import find_objects

from aocones.core.image import CELL, Image
from aocones.core.points import inside, values_at
from aocones.core.types import Array, Mask, Shape
from aocones.detection.imaged import find_imaged
from aocones.detection.sources import read_imaged
from aocones.formats.images.layers import NO_LAYER, LayeredImage
from aocones.results.tile_places import TilePlaces, read_tile_places
from aocones.review.pictures.squares import Picture, WarpedPicture, picture_of

_MOST_KEPT_PX = 4_000_000
"""The part of a layer that a montage uses is kept in memory if it is no larger than this: a few tiles."""


class Covers(ABC):
    """They are known by their numbers."""

    noun: str

    @abstractmethod
    def at(self, place: Array) -> list[int]:
        """Those that show a place, which is one row of x, y. The one that was counted there is left out."""

    @abstractmethod
    def name(self, number: int) -> str:
        """That of its file."""

    @abstractmethod
    def picture(self, number: int) -> Picture:
        """All of it, where it lies in the montage."""


class Layers(Covers):
    noun = "layer"

    def __init__(self, image: LayeredImage) -> None:
        self._image, self._footprints = image, dict[int, tuple[Array, int]]()

    def at(self, place: Array) -> list[int]:
        assert self._image.owners is not None
        others = set(range(len(self._image.paths))) - set(values_at(self._image.owners, place, CELL).tolist())
        return [number for number in sorted(others) if values_at(self._footprint(number), place, CELL)[0]]

    def name(self, number: int) -> str:
        return self._image.paths[number].name

    def picture(self, number: int) -> Picture:
        reading = read_imaged(self._image.layer(number))
        return picture_of(reading.image, reading.areas.imaged)

    def _footprint(self, number: int) -> Mask:
        """Its imaged cells. They are kept packed, since a montage can have hundreds of layers."""
        if number not in self._footprints:
            imaged = read_imaged(self._image.layer(number)).areas.coarsened(CELL).imaged
            self._footprints[number] = np.packbits(imaged, axis=1), imaged.shape[1]
        packed, width = self._footprints[number]
        return np.unpackbits(packed, axis=1, count=width).view(bool)


class Tiles(Covers):
    noun = "tile"

    def __init__(self, montage: Path, shape: Shape) -> None:
        self._montage, self._shape = montage, shape

    @cached_property
    def _places(self) -> TilePlaces:
        return read_tile_places(self._montage)

    def at(self, place: Array) -> list[int]:
        counted = values_at(self._places.owners, place, CELL)[0]
        tiles = self._places.tiles.items()
        return [at for at, tile in tiles if at != counted and inside(tile.warp.backward(place), tile.shape)[0]]

    def name(self, number: int) -> str:
        return self._places.tiles[number].label

    def picture(self, number: int) -> Picture:
        tile = self._places.tiles[number]
        image = tile.read()
        return WarpedPicture(picture_of(image, find_imaged(image)), tile.warp, self._shape)


@dataclass(frozen=True, eq=False)
class KeptLayers(LayeredImage):
    """Keeps the part of each layer that it uses. A layer is mostly padding, and slow to read for every band."""

    _kept: dict[int, Array] = field(default_factory=dict)

    def crop(self, rows: slice, columns: slice = slice(None)) -> Image:
        assert self.owners is not None
        top, bottom, _ = rows.indices(self.height)
        pixels = np.zeros((bottom - top, self.width), np.float32)
        for number, (down, across) in self._boxes.items():
            first, last = max(top, down.start), min(bottom, down.stop)
            if first < last:
                cells = np.ix_(np.arange(first, last) // CELL, np.arange(across.start, across.stop) // CELL)
                own = self._read(number, slice(first, last))
                np.copyto(pixels[first - top : last - top, across], own, where=self.owners[cells] == number)
        return Image(pixels[:, columns])

    @cached_property
    def _boxes(self) -> dict[int, tuple[slice, slice]]:
        """The rows and columns of pixels that hold each layer's cells."""
        assert self.owners is not None
        boxes = find_objects(np.where(self.owners == NO_LAYER, 0, self.owners + 1))
        return {
            number: (_in_pixels(box[0], self.height), _in_pixels(box[1], self.width))
            for number, box in enumerate(boxes)
            if box
        }

    def _read(self, number: int, rows: slice) -> Array:
        down, across = self._boxes[number]
        if (down.stop - down.start) * (across.stop - across.start) > _MOST_KEPT_PX:
            return self.layer(number).crop(rows, across).pixels
        if number not in self._kept:
            self._kept[number] = self.layer(number).crop(down, across).pixels.copy()
        return self._kept[number][rows.start - down.start : rows.stop - down.start]


def _in_pixels(cells: slice, limit: int) -> slice:
    return slice(cells.start * CELL, min(cells.stop * CELL, limit))
