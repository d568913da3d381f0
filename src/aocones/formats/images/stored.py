"""From the pixels that a file stores to the upright, square pixels that are measured, a band of rows at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from aocones.core.errors import InputError
from aocones.core.grid import ORIENTATIONS, StoredGrid
from aocones.core.image import Image
from aocones.core.types import Array, Shape
from aocones.formats.images.samples import from_samples

_SQUARE_WITHIN = 0.01
"""Sides that differ by less are one figure rounded twice. Two scales must agree as closely."""
_MOST_OBLONG = 2.5
"""Simulated cones 6 px apart keep their count within 1% up to this ratio of sides, and lose 8% at 3:1."""
_TAPS = np.arange(-1, 3)
"""Cubic interpolation reads two pixels on each side."""


class Rules(Enum):
    """Which of a file's tags shape the pixels that are read from it."""

    ALL_TAGS = auto()
    NO_CALIBRATION = auto()
    """The pixels are taken to be square, whatever the metadata says."""
    FIRST_RELEASE = auto()
    """As results folders of the first release were counted: unturned, unstretched, through any look-up table, and
    with only the large pages numbered."""


@dataclass(frozen=True, eq=False)
class StoredPicture:
    """One picture of a file, before it is turned upright and its pixels are made square."""

    shape: Shape
    window: Callable[[slice, slice], Array]
    """Gives these rows and columns, with any colour samples last."""
    orientation: int = 1
    pixel_um: tuple[float, float] | None = None
    """A pixel's width and height, if the file is calibrated."""
    spare_samples: tuple[int, ...] = ()
    """The numbers of the samples that the file declares to be neither colour nor alpha."""

    @property
    def um_per_px(self) -> float | None:
        """The scale of the measured image, if the file is calibrated."""
        return square_side(self.pixel_um)

    def grid(self, rules: Rules) -> StoredGrid:
        """How its pixels become the measured ones under `rules`. Raises an `InputError` if they are too oblong."""
        if rules is Rules.FIRST_RELEASE:
            return StoredGrid(self.shape)
        width, height = self.pixel_um or (1, 1)
        # Some writers leave a tag of 0, or of the wrong type.
        orientation = int(self.orientation) if self.orientation in ORIENTATIONS else 1
        if rules is Rules.NO_CALIBRATION or math.isclose(width, height, rel_tol=_SQUARE_WITHIN):
            return StoredGrid(self.shape, orientation)
        if max(width, height) > _MOST_OBLONG * min(width, height):
            raise InputError(
                f"its pixels are {width:.3g} × {height:.3g} µm, and cones cannot be measured beyond "
                f"{_MOST_OBLONG:g}:1; if the metadata is wrong, use `ignore_metadata_scale`"
            )
        return StoredGrid(self.shape, orientation, height / width)


def square_side(pixel_um: tuple[float, float] | None) -> float | None:
    """The side of a square with the area of a pixel of this width and height."""
    return math.sqrt(math.prod(pixel_um)) if pixel_um else None


def window_of(samples: Array, rows: slice, columns: slice) -> Array:
    """The `window` of a picture that is held whole."""
    return samples[rows, columns]


def measured_rows(stored: StoredPicture, grid: StoredGrid, channel: int | None, rows: slice) -> Image:
    """These rows of the measured image. They are the same however the image is cut into bands."""
    height, width = grid.measured_shape
    top, bottom, _ = rows.indices(height)
    if grid.aspect == 1:
        return _upright_rows(stored, grid, channel, top, bottom)
    down, down_weights = _cubic_taps(np.arange(top, bottom), grid.stretch[1], grid.upright_shape[0])
    across, across_weights = _cubic_taps(np.arange(width), grid.stretch[0], grid.upright_shape[1])
    first = int(down.min())
    band, down = _upright_rows(stored, grid, channel, first, int(down.max()) + 1), down - first
    pixels = _interpolate(_interpolate(band.pixels, down, down_weights).T, across, across_weights).T
    if band.pixels.dtype.kind != "f":
        limits = np.iinfo(band.pixels.dtype)
        pixels = np.rint(pixels).clip(limits.min, limits.max)
    mask = None if band.mask is None else np.all(np.all(band.mask[down], axis=0)[:, across], axis=1)
    return Image(np.ascontiguousarray(pixels, band.pixels.dtype), mask, band.um_per_px)


def _upright_rows(stored: StoredPicture, grid: StoredGrid, channel: int | None, top: int, bottom: int) -> Image:
    transposed, rows_reversed, columns_reversed = grid.turn
    height = grid.upright_shape[0]
    band = slice(height - bottom, height - top) if rows_reversed else slice(top, bottom)
    samples = stored.window(slice(None), band).swapaxes(0, 1) if transposed else stored.window(band, slice(None))
    samples = samples[:: -1 if rows_reversed else 1, :: -1 if columns_reversed else 1]
    return from_samples(np.ascontiguousarray(samples), stored.um_per_px, channel, stored.spare_samples)


def _cubic_taps(numbers: Array, stretch: float, length: int) -> tuple[Array, Array]:
    """For each measured row or column, the four stored ones that it is made of, and their Catmull-Rom weights."""
    centres = (numbers + 0.5) / stretch - 0.5
    taps = np.floor(centres).astype(np.intp) + _TAPS[:, None]
    away = np.abs(taps - centres)
    near, far = (1.5 * away - 2.5) * away * away + 1, ((2.5 - 0.5 * away) * away - 4) * away + 2
    return taps.clip(0, length - 1), np.where(away <= 1, near, far)


def _interpolate(pixels: Array, taps: Array, weights: Array) -> Array:
    """Between rows. Edits are known by the pixels' hash, and plain arithmetic gives the same bits on any machine.

    Only differences are weighted, so that padding keeps its one value exactly.
    """
    precision = np.result_type(pixels.dtype, np.float32)
    start = pixels[taps[1]].astype(precision)
    result: Array = start.copy()
    # Infinite pixels become NaN, which is outside the image as they were.
    with np.errstate(invalid="ignore"):
        for tap in (0, 2, 3):
            result += (pixels[taps[tap]] - start) * weights[tap, :, None].astype(precision)
    return result
