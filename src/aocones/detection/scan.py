"""Running the network over an image of any size, at one magnification."""

from dataclasses import dataclass, field
from fractions import Fraction

import cv2
import numpy as np

from aocones.core.image import CELL
from aocones.core.points import grid_shape, values_at
from aocones.core.threads import in_threads, thread_count
from aocones.core.types import Array, Mask, Progress, no_progress
from aocones.detection import peaks, prepare
from aocones.detection.gaps import in_gaps
from aocones.detection.model import Model
from aocones.detection.peaks import Peaks, find_peaks
from aocones.detection.tiles import Tile, cut_strips, cut_tiles, in_cells


def _tile_side() -> int:
    """Larger tiles waste less on margins, but take 70 bytes a pixel, and each core may have a worker of its own."""
    return 3072 if thread_count() > 1 else 2048


@dataclass(frozen=True, eq=False)
class Scan:
    """One reading of an image by the network, in the pixels of the image as it was given."""

    peaks: Peaks
    ungradable: Array
    """Per cell, the probability that cones could not be counted there even if present."""


@dataclass(frozen=True, eq=False)
class Scanner:
    """Runs a model over one image, a tile at a time."""

    pixels: Array
    imaged: Mask
    model: Model
    tile_side: int = field(default_factory=_tile_side)

    def scan(self, zoom: Fraction, wanted: Mask | None = None, progress: Progress = no_progress) -> Scan:
        """Read the image resized by `zoom`, at least in the `wanted` cells."""
        card = self.model.card
        stride, margin = int(card.stride / zoom), int((card.reach + prepare.REACH + peaks.REACH) / zoom)
        tiles = list(cut_tiles(self.pixels.shape[:2], int(self.tile_side / zoom), margin, stride, wanted, CELL))
        found = []
        ungradable = np.zeros(grid_shape(self.pixels.shape, CELL), np.float32)
        for done, tile in enumerate(tiles, 1):
            if self.imaged[tile.core].any():
                owned, cells = self._scan_tile(tile, zoom)
                found.append(owned)
                ungradable[in_cells(tile.core, CELL)] = cells[in_cells(tile.core_in_window, CELL)]
            progress("Tiles", done, len(tiles))
        return Scan(Peaks.join(found), ungradable)

    def _scan_tile(self, tile: Tile, zoom: Fraction) -> tuple[Peaks, Array]:
        """The peaks in the tile's core, and the ungradable map of its window."""
        channels, imaged = prepare.prepare(
            self.pixels[tile.window], self.imaged[tile.window], zoom, self.model.card.stride
        )
        heat, sizes, ungradable = self.model.run(channels)

        def read(strip: Tile) -> Peaks:
            window = strip.window
            found = find_peaks(heat[window], sizes[in_cells(window, CELL)], imaged[window])
            return found[~in_gaps(found, channels[0][window])].owned_by(strip)

        local, factor = Peaks.join(in_threads(read, cut_strips(imaged.shape[:2], 2 * peaks.REACH, CELL))), float(zoom)
        owned = Peaks((local.xy + 0.5) / factor - 0.5, local.scores, local.sizes / factor).owned_by(tile)
        cells = cv2.resize(ungradable, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_LINEAR)
        return owned[values_at(self.imaged, owned.xy)], cells
