"""A montage of any size in bounded memory: each block is read as an image of its own, with a margin."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import Image
from aocones.core.types import Progress
from aocones.detection.peaks import CELL, Peaks
from aocones.detection.tiles import cut_tiles, in_cells
from aocones.io.montages import Montage

BLOCK_SIDE = 2560
_MARGIN, _GRID = 256, 80
"""The margin is all that the network sees at the image's own size. The grid suits every magnification."""


def read_in_blocks(
    montage: Montage, read: Callable[[Image], tuple[Peaks, Areas]], progress: Progress, side: int = BLOCK_SIDE
) -> tuple[Peaks, Areas]:
    """The areas are kept per cell and not per pixel."""
    imaged, gradable = np.zeros((2, *(-(-length // CELL) for length in montage.shape)), bool)
    blocks, found, doubt, done = list(cut_tiles(montage.shape, side, _MARGIN, _GRID)), [], 0.0, 0
    for rows, band in groupby(blocks, key=lambda block: block.window[0]):
        pixels = montage.rows(rows)
        for block in band:
            image = pixels.crop(slice(None), block.window[1])
            # One value throughout, or none, is the canvas: no edge of retina shows it to be padding.
            if np.fmin.reduce(image.pixels, axis=None) < np.fmax.reduce(image.pixels, axis=None):
                peaks, areas = read(image)
                xy = peaks.xy + block.origin[::-1]
                found.append(Peaks(xy, peaks.scores, peaks.sizes)[block.owns(xy)])
                own, coarse = in_cells(block.core, CELL), areas.coarsened(CELL)
                imaged[own] = coarse.imaged[in_cells(block.core_in_window, CELL)]
                gradable[own] = coarse.gradable[in_cells(block.core_in_window, CELL)]
                doubt += areas.doubt * np.count_nonzero(gradable[own])
            done += 1
            progress("Blocks", done, len(blocks))
    return Peaks.join(found), Areas(imaged, gradable, doubt / max(int(gradable.sum()), 1), CELL)
