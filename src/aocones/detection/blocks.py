"""An image of any size in bounded memory: each block is read as an image of its own, with a margin."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import CELL, Image, PixelSource
from aocones.core.points import grid_shape
from aocones.core.types import Mask, Progress, Spread, no_progress, one_by_one
from aocones.detection.peaks import Peaks
from aocones.detection.tiles import Tile, cut_tiles, in_cells

_BLOCK_SIDE = 2560
_MARGIN = 240
"""In pixels: all that the network sees at the image's own size. With it, a block fits the largest tile."""
_GRID = 80
"""Blocks start on multiples of this many pixels, which suits every magnification."""


@dataclass(frozen=True, eq=False)
class _BlockRow:
    """A row of blocks, read. Its areas are per cell and not per pixel."""

    rows: slice
    peaks: Peaks
    imaged: Mask
    gradable: Mask
    doubt: float
    """Summed over its gradable cells."""
    fault: str
    """That of any block which an artefact made ungradable."""


Reader = Callable[[Image], tuple[Peaks, Areas]]
"""Finds the peaks and the areas of an image that fits in memory."""


def read_in_blocks(
    source: PixelSource,
    read: Reader,
    progress: Progress = no_progress,
    side: int = _BLOCK_SIDE,
    spread: Spread = one_by_one,
) -> tuple[Peaks, Areas]:
    """The peaks of all the blocks, and their areas in cells. Each row of blocks is one task for `spread`."""
    rows = [
        list(band)
        for _, band in groupby(cut_tiles(source.shape, side, _MARGIN, _GRID), key=lambda block: block.core[0])
    ]
    bands = []
    progress("Bands", 0, len(rows))
    for band in spread(partial(_read_row, source, read), rows):
        bands.append(band)
        progress("Bands", len(bands), len(rows))
    bands.sort(key=lambda band: band.rows.start)
    imaged, gradable = np.vstack([band.imaged for band in bands]), np.vstack([band.gradable for band in bands])
    doubt = sum(band.doubt for band in bands) / max(int(gradable.sum()), 1)
    fault = "" if gradable.any() else max(band.fault for band in bands)
    return Peaks.join([band.peaks for band in bands]), Areas(imaged, gradable, doubt, CELL, fault=fault)


def _read_row(source: PixelSource, read: Reader, blocks: list[Tile]) -> _BlockRow:
    pixels, found, doubt, fault = source.crop(blocks[0].window[0]), [], 0.0, ""
    rows = in_cells(blocks[0].core, CELL)[0]
    imaged, gradable = np.zeros((2, rows.stop - rows.start, grid_shape(source.shape, CELL)[1]), bool)
    for block in blocks:
        image = pixels.crop(slice(None), block.window[1])
        # One value throughout, or none, is the canvas: no edge of retina shows it to be padding.
        if np.fmin.reduce(image.pixels, axis=None) < np.fmax.reduce(image.pixels, axis=None):
            peaks, areas = read(image)
            if areas.fault:
                # One block's artefact leaves the others' figures as they are.
                peaks, areas, fault = Peaks.join([]), Areas(areas.imaged, np.zeros_like(areas.imaged)), areas.fault
            found.append(peaks.owned_by(block))
            columns, own, coarse = (
                in_cells(block.core, CELL)[1],
                in_cells(block.core_in_window, CELL),
                areas.coarsened(CELL),
            )
            imaged[:, columns], gradable[:, columns] = coarse.imaged[own], coarse.gradable[own]
            doubt += areas.doubt * int(gradable[:, columns].sum())
    return _BlockRow(rows, Peaks.join(found), imaged, gradable, doubt, fault)
