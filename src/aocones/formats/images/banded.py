"""Images too large to hold, read a band of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass

from aocones.core.errors import InputError
from aocones.core.grid import StoredGrid
from aocones.core.image import Image, PixelSource
from aocones.core.types import Shape

_MOST_PIXELS = 2_500_000_000
"""The limit for a file that is read in bands: a square of 50,000 px, which is wider than any published montage."""
_MOST_AT_ONCE = 1_000_000_000
"""The limit for a file that can only be decoded whole, which takes a gigabyte or more."""
_LONGEST_SIDE = 100_000
"""A band is as wide as its image, so this bounds the memory that one takes."""


def require_size(width: int, height: int, in_bands: bool) -> None:
    """Refuses an image over the limits. `in_bands` is whether its file can be read in parts."""
    if max(width, height) > _LONGEST_SIDE:
        raise InputError(f"{width:,} × {height:,} px is over the limit of {_LONGEST_SIDE:,} px on a side")
    if width * height > (most := _MOST_PIXELS if in_bands else _MOST_AT_ONCE):
        advice = "" if in_bands else " for a file that is read at once; save it as a tiled TIFF"
        raise InputError(f"{width:,} × {height:,} px is over the limit of {most:,} px{advice}")


@dataclass(frozen=True, eq=False)
class BandedImage(PixelSource):
    """An image that stays in its file."""

    height: int
    width: int
    read_rows: Callable[[slice], Image]
    um_per_px: float | None = None
    stored_grid: StoredGrid | None = None

    @property
    def shape(self) -> Shape:
        return self.height, self.width

    def crop(self, rows: slice, columns: slice = slice(None)) -> Image:
        return self.read_rows(rows).crop(slice(None), columns)
