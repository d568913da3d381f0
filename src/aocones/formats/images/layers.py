"""A montage that is kept as layers of one size. Blending would blur the cones, so each place comes from one layer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from aocones.core.errors import InputError, naming
from aocones.core.grid import StoredGrid
from aocones.core.image import CELL, Image, PixelSource
from aocones.core.scale import Scale, agreed_scale
from aocones.core.types import Array, Shape
from aocones.formats.images.planes import Plane
from aocones.formats.images.reading import FROM_METADATA, open_image, scale_in_file
from aocones.formats.images.stored import Rules

NO_LAYER = np.iinfo(np.uint16).max
"""The owner of a cell that no layer shows."""


@dataclass(frozen=True, eq=False)
class LayeredImage(PixelSource):
    """A montage in several files. It has pixels once detection has chosen its `owners`, and zero outside them."""

    paths: tuple[Path, ...]
    height: int
    width: int
    plane: Plane
    rules: Rules
    um_per_px: float | None = None
    stored_grid: StoredGrid | None = None
    owners: Array | None = None
    """For each cell, the number of the layer that it is taken from."""

    @classmethod
    def open(cls, paths: tuple[Path, ...], plane: Plane, rules: Rules) -> Self:
        """Open the layers, with the size of the first and the scale that their metadata agree on."""
        stated = [Scale(each, FROM_METADATA) for path in paths if (each := scale_in_file(path, plane, rules))]
        with naming(paths[0].parent):
            scale = agreed_scale(*stated)
        first = open_image(paths[0], plane, rules)
        return cls(paths, *first.shape, plane, rules, scale.um_per_px if scale else None, first.stored_grid)

    @property
    def shape(self) -> Shape:
        return self.height, self.width

    @property
    def cell(self) -> int:
        return CELL

    def layer(self, number: int) -> PixelSource:
        """One layer, read from its file."""
        layer = open_image(self.paths[number], self.plane, self.rules)
        if layer.shape != self.shape:
            raise InputError(f"{self.paths[number]}: layers must be one size, and {self.paths[0].name} has another")
        return layer

    def crop(self, rows: slice, columns: slice = slice(None)) -> Image:
        assert self.owners is not None
        down, across = np.arange(self.height)[rows] // CELL, np.arange(self.width)[columns] // CELL
        owners = self.owners[np.ix_(down, across)]
        pixels = np.zeros(owners.shape, np.float32)
        for number in _layers_in(self.owners[down[0] : down[-1] + 1, across[0] : across[-1] + 1]):
            np.copyto(pixels, self.layer(number).crop(rows, columns).pixels, where=owners == number)
        return Image(pixels, owners != NO_LAYER, self.um_per_px)

    def reduced(self) -> Array:
        assert self.owners is not None
        pixels = np.zeros(self.owners.shape, np.float32)
        for number in _layers_in(self.owners):
            np.copyto(pixels, self.layer(number).reduced(), where=self.owners == number)
        return pixels


def _layers_in(owners: Array) -> list[int]:
    numbers: list[int] = np.unique(owners[owners != NO_LAYER]).tolist()
    return numbers
