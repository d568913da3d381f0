"""A piece's pixels, each taken from one tile."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from aocones.core.image import CELL, Image
from aocones.core.threads import in_threads
from aocones.core.types import Array
from aocones.detection.tiles import expand, in_cells
from aocones.stitching.layout import Piece
from aocones.stitching.mosaic import NO_TILE, footprint, sources
from aocones.stitching.tile import Tile

_NODE_PX = 8
"""A warp is worked out at so many pixels apart, and interpolated between."""


def render_bands(
    piece: Piece, tiles: Sequence[Tile], modality: str, owners: Array, kind: np.dtype, rows: int
) -> Iterator[Array]:
    """Bands of so many `rows`, from the top. Zero is the canvas alone: retina is at least 1.

    A tile whose pixels are of this `kind` keeps its grey levels. Any other is stretched over its range.
    """
    (height, width), loaded = piece.shape, dict[int, tuple[Array, Array]]()
    for top in range(0, height, rows):
        span = slice(top, min(top + rows, height))
        band, cells = np.zeros((span.stop - top, width), kind), owners[in_cells((span, slice(0, width)), CELL)]
        numbers = np.flatnonzero(np.bincount(cells.ravel())[:NO_TILE]).tolist()
        loaded = {number: loaded[number] for number in numbers if number in loaded}

        def paint(
            number: int,
            band: Array = band,
            cells: Array = cells,
            top: int = top,
            loaded: dict[int, tuple[Array, Array]] = loaded,
        ) -> None:
            if number not in loaded:
                loaded[number] = _levels(tiles[number].read(modality), kind)
            (pixels, imaged), warp = loaded[number], piece.warps[number]
            reach = footprint(tiles[number], warp, CELL, owners.shape[:2])[1]
            left, upper, across, down = cv2.boundingRect((cells[:, reach] == number).view(np.uint8))
            left += reach.start
            part = band[CELL * upper : CELL * (upper + down), CELL * left : CELL * (left + across)]
            box = tuple(
                slice(start, start + side)
                for start, side in zip((top + CELL * upper, CELL * left), part.shape, strict=True)
            )
            places = sources(warp, (box[0], box[1]), 1, _NODE_PX)
            values = cv2.remap(pixels, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            is_own = expand(cells[upper : upper + down, left : left + across] == number, CELL, part.shape[:2])
            is_own &= cv2.remap(imaged, places, None, cv2.INTER_NEAREST).view(bool)
            np.copyto(part, np.maximum(values, 1), where=is_own)

        in_threads(paint, numbers)
        yield band


def _levels(image: Image, kind: np.dtype) -> tuple[Array, Array]:
    """The tile's pixels as the montage holds them, and where it is imaged, as bytes."""
    pixels, imaged = image.pixels, np.ones(image.shape, bool) if image.mask is None else image.mask
    if pixels.dtype != kind:
        shown = pixels[imaged].astype(np.float64)
        stretched = (np.where(imaged, pixels, shown.min()) - shown.min()) / (np.ptp(shown) or 1)
        pixels = np.rint(stretched * np.iinfo(kind).max).astype(kind)
    return pixels, imaged.view(np.uint8)
