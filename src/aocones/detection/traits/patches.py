"""Cones in compact groups, each with the pixels round it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import PixelSource
from aocones.core.types import Array, Mask
from aocones.detection.peaks import Peaks
from aocones.mosaic.rasters import sample_around

_BAND_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Patch:
    """Neighbouring cones, by their `numbers` among all, with their x, y on `pixels`."""

    numbers: Array
    xy: Array
    sizes: Array
    pixels: Array

    def around(self, offsets: Array) -> Array:
        """A row of values per cone, at `offsets` from it: complex numbers, in units of its size."""
        return sample_around(self.pixels, self.xy, (self.sizes[:, None] * offsets).astype(np.complex64))


def ring(points: int) -> Array:
    """So many complex numbers, evenly spaced round the unit circle."""
    return np.asarray(np.exp(2j * np.pi * np.arange(points) / points))


def patches(image: PixelSource, cones: Peaks, most_cones: int, reach: float = 1) -> Iterator[Patch]:
    """Every cone in one patch, whose pixels go on for `reach` of the largest size."""
    if not len(cones):
        return
    margin, rows = math.ceil(reach * cones.sizes.max()) + 2, cones.xy[:, 1]
    bands = math.ceil((np.ptp(rows) + 1) / _BAND_ROWS)
    band_of = ((rows - rows.min()) * bands / (np.ptp(rows) + 1)).astype(int)
    for numbers in (np.flatnonzero(band_of == band) for band in np.unique(band_of)):
        top, bottom = max(0, int(rows[numbers].min()) - margin), min(int(rows[numbers].max()) + margin, image.shape[0])
        band = image.crop(slice(top, bottom)).pixels
        for group in compact_groups(cones.xy, numbers, most_cones):
            xy = cones.xy[group] - (0, top)
            corner, (right, low) = (xy.min(axis=0).astype(int) - margin).clip(0), xy.max(axis=0).astype(int) + margin
            pixels = band[corner[1] : low, corner[0] : right].astype(np.float32)
            yield Patch(group, xy - corner, cones.sizes[group], np.nan_to_num(pixels, copy=False, posinf=0, neginf=0))


def on_retina(cones: Peaks, areas: Areas, reach: float) -> Mask:
    """Which cones have imaged retina on all sides, for `reach` of their size."""
    extent, whole = areas.cell * np.array(areas.imaged.shape[::-1]) - 1, np.ones(len(cones), bool)
    for step in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        xy = cones.xy + reach * cones.sizes[:, None] * step
        whole &= areas.imaged_at(xy) & ((xy >= 0) & (xy <= extent)).all(axis=1)
    return whole


def compact_groups(xy: Array, numbers: Array, most: int) -> Iterator[Array]:
    """The `numbers` of some places, halved across their longer side until no part has more than `most`."""
    if len(numbers) <= most:
        yield numbers
        return
    own = xy[numbers]
    for half in np.array_split(numbers[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")], 2):
        yield from compact_groups(xy, half, most)
