"""Running the network over an image of any size, at one magnification."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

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
from aocones.detection.ways_up import run_every_way_up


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
class Planes:
    """What the peaks of a reading are found in."""

    heat: Array
    sizes: Array
    """Per cell, in pixels."""
    contrast: Array
    """The image's near channel, as `prepare` gives it."""
    wide_contrast: Array
    """Its wide channel."""


@dataclass(frozen=True, eq=False)
class Scanner:
    """Runs a model over one image, a tile at a time."""

    pixels: Array
    imaged: Mask
    model: Model
    tile_side: int = field(default_factory=_tile_side)
    every_way_up: bool = False

    def scan(self, zoom: Fraction, wanted: Mask | None = None, progress: Progress = no_progress) -> tuple[Scan, Planes]:
        """Read the image resized by `zoom`, at least in the `wanted` cells. An enlarged reading's planes stay zero."""
        card, shape, cells = self.model.card, self.pixels.shape[:2], grid_shape(self.pixels.shape, CELL)
        stride, margin = (card.stride / zoom).numerator, int((card.reach + prepare.REACH + peaks.REACH) / zoom)
        tiles = list(cut_tiles(shape, int(self.tile_side / zoom), margin, stride, wanted, CELL))
        heat, near, wide = (np.zeros(shape, np.float32) for _ in range(3))
        sizes, ungradable = (np.zeros(cells, np.float32) for _ in range(2))
        found = []
        for done, tile in enumerate(tiles, 1):
            if self.imaged[tile.core].any():
                scan, planes = self._scan_tile(tile, zoom)
                found.append(scan.peaks)
                core, own = in_cells(tile.core, CELL), in_cells(tile.core_in_window, CELL)
                ungradable[core], sizes[core] = scan.ungradable[own], _as_given(planes.sizes, zoom)[own] / float(zoom)
                if zoom == 1 and len(tiles) == 1 and wanted is None:
                    heat, near, wide = (
                        each[tile.core] for each in (planes.heat, planes.contrast, planes.wide_contrast)
                    )
                elif zoom <= 1:
                    heat[tile.core] = _as_given(planes.heat, zoom, cv2.INTER_CUBIC)[tile.core_in_window]
                    if zoom == 1:
                        near[tile.core] = planes.contrast[tile.core_in_window]
                        wide[tile.core] = planes.wide_contrast[tile.core_in_window]
            progress("Tiles", done, len(tiles))
        return Scan(Peaks.join(found), ungradable), Planes(heat, sizes, near, wide)

    def peaks_in(self, planes: Planes, imaged: Mask) -> Peaks:
        """The candidates for cones. The planes may overhang `imaged`."""

        def read(strip: Tile) -> Peaks:
            window = strip.window
            found = find_peaks(planes.heat[window], planes.sizes[in_cells(window, CELL)], imaged[window])
            return found[~in_gaps(found, planes.contrast[window], self.model.card.limits.gap_score)].owned_by(strip)

        return Peaks.join(in_threads(read, cut_strips(imaged.shape[:2], 2 * peaks.REACH, CELL)))

    @cached_property
    def _levels(self) -> tuple[float, float]:
        """Those of the whole image. A tile's own would round its values otherwise, and so move its cones."""
        return prepare.level_range(self.pixels, self.imaged)

    def _scan_tile(self, tile: Tile, zoom: Fraction) -> tuple[Scan, Planes]:
        """The peaks in the tile's core with the ungradable map of its window, and that window's planes at `zoom`."""
        window, stride = tile.window, self.model.card.stride
        channels, imaged = prepare.prepare(self.pixels[window], self.imaged[window], zoom, stride, self._levels)
        heat, sizes, ungradable = (
            run_every_way_up(self.model, channels) if self.every_way_up else self.model.run(channels)
        )
        local, factor = self.peaks_in(planes := Planes(heat, sizes, *channels), imaged), float(zoom)
        owned = Peaks((local.xy + 0.5) / factor - 0.5, local.scores, local.sizes / factor).owned_by(tile)
        return Scan(owned[values_at(self.imaged, owned.xy)], _as_given(ungradable, zoom)), planes


def _as_given(plane: Array, zoom: Fraction, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """A plane of a reading at `zoom`, at the image's own size."""
    return (
        plane
        if zoom == 1
        else cv2.resize(plane, None, fx=float(1 / zoom), fy=float(1 / zoom), interpolation=interpolation)
    )
