"""Choosing the tile that shows each place of a piece best, and taking each cone once, from that tile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import CELL
from aocones.core.neighbours import quick_tree
from aocones.core.points import cells_under, grid_shape, values_at
from aocones.core.types import Array, Shape
from aocones.detection.peaks import Peaks, strongest
from aocones.registration.warp import Warp
from aocones.stitching.layout import Piece, outline
from aocones.stitching.tile import Tile

NO_TILE = np.iinfo(np.uint16).max
"""The owner of a cell that no tile shows."""
SAME_CONE = 0.45
"""Marks of two tiles that are this near, as a share of their size, are one cone."""
_CLEAR_SCORE = 0.6
"""Only marks above this speak for a tile, so that false ones in a lesion do not."""
_CLARITY_CELLS = 8
"""The SD of the neighbourhood over which tiles are compared, which holds a few dozen cones."""
_RIM_CELLS = 2
"""So near its edge a tile may not fill a cell, and misses cones. It is used there only if no other tile can be."""
_DEEP_CELLS = 25
_DEPTH_WORTH = 0.15
"""Of a clear mosaic's clarity. It keeps a seam in the middle of an overlap unless one tile is plainly better."""
_SEAM_CELLS = 5
"""Twins can lie on two sides of a seam only within this of it."""
_NODE_CELLS = 3
"""A warp is worked out at so many cells apart, and interpolated between."""


@dataclass(frozen=True, eq=False)
class TileCount:
    """One modality of a tile, read in its own pixels. Its areas are in cells."""

    peaks: Peaks
    areas: Areas


@dataclass(frozen=True, eq=False)
class Mosaic:
    """One modality of a piece."""

    owners: Array
    """For each cell, the number of the tile that it is taken from."""
    peaks: Peaks
    areas: Areas


def assemble(piece: Piece, tiles: Sequence[Tile], counts: Mapping[int, TileCount]) -> Mosaic:
    """`counts` are of those of the piece's tiles that have the modality."""
    shape = grid_shape(piece.shape, CELL)
    best, owners = np.zeros(shape, np.float16), np.full(shape, NO_TILE, np.uint16)
    gradable = np.zeros(shape, bool)
    for number, count in counts.items():
        box = footprint(tiles[number], piece.warps[number], CELL, shape)
        places = sources(piece.warps[number], box, CELL, _NODE_CELLS)
        places = (places + 0.5) / CELL - 0.5
        merit = cv2.remap(_merit(count, tiles[number].zoom), places, None, cv2.INTER_LINEAR)
        usable = cv2.remap(
            count.areas.gradable.view(np.uint8), places, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        wins = merit > best[box]
        best[box][wins], owners[box][wins], gradable[box][wins] = merit[wins], number, usable[wins]
    used = np.bincount(owners[gradable], minlength=len(tiles))
    doubt = sum(used[number] * count.areas.doubt for number, count in counts.items()) / max(int(used.sum()), 1)
    fault = "" if gradable.any() else max(count.areas.fault for count in counts.values())
    areas = Areas(owners != NO_TILE, gradable, float(doubt), CELL, fault=fault)
    return Mosaic(owners, _each_cone_once(piece, counts, owners), areas)


def footprint(tile: Tile, warp: Warp, cell: int, shape: Shape) -> tuple[slice, slice]:
    """The rows and columns that a tile can reach, in a grid of this `shape` whose cells are `cell` pixels wide."""
    edge = (warp.forward(outline(tile)) + 0.5) / cell
    (left, top), (right, bottom) = (
        (np.floor(edge.min(axis=0)) - 1).clip(0).astype(int),
        np.ceil(edge.max(axis=0)).astype(int) + 1,
    )
    return slice(top, min(bottom, shape[0])), slice(left, min(right, shape[1]))


def sources(warp: Warp, box: tuple[slice, slice], cell: int, step: int) -> Array:
    """For each cell of `box`, the x, y in the tile of its middle. It is exact every `step` cells."""
    y, x = (span.start + step * (np.arange(-1, (span.stop - span.start) // step + 2) + 0.5) for span in box)
    nodes = np.stack(np.meshgrid(x, y), axis=-1) * cell - 0.5
    exact = warp.backward(nodes.reshape(-1, 2)).reshape(nodes.shape).astype(np.float32)
    fine = cv2.resize(exact, None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR)
    return np.ascontiguousarray(fine[step:, step:][: box[0].stop - box[0].start, : box[1].stop - box[1].start])


def _merit(count: TileCount, zoom: float) -> Array:
    """Per cell: 1 on the rim, 2 where ungradable, and from 4 up where gradable, by how clear its cones are."""
    areas, clear = count.areas, count.peaks[count.peaks.scores > _CLEAR_SCORE]
    depth = cv2.distanceTransform(np.pad(areas.imaged, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    covered = np.zeros(depth.shape, np.float32)
    np.add.at(covered, cells_under(covered, clear.xy, CELL), (clear.scores * clear.sizes / CELL) ** 2)
    near = [
        cv2.GaussianBlur(each, (0, 0), _CLARITY_CELLS, borderType=cv2.BORDER_CONSTANT)
        for each in (covered, areas.gradable.astype(np.float32))
    ]
    clarity = near[0] / (near[1] + 0.01) + _DEPTH_WORTH / zoom
    merit = np.where(areas.gradable, 4 + clarity, 2) + _DEPTH_WORTH * np.tanh(depth / _DEEP_CELLS)
    at_rim = areas.imaged * (1 + 0.3 * depth + 0.2 * areas.gradable)
    merits: Array = np.where(depth > _RIM_CELLS, merit, at_rim)
    return merits.astype(np.float32, copy=False)


def _each_cone_once(piece: Piece, counts: Mapping[int, TileCount], owners: Array) -> Peaks:
    """Two tiles put a cone in slightly different places, so both ask who owns the place that the first gives it."""
    moved = [
        Peaks(
            piece.warps[number].forward(count.peaks.xy),
            count.peaks.scores,
            count.peaks.sizes * piece.warps[number].magnification,
        )
        for number, count in counts.items()
    ]
    peaks, tile = Peaks.join(moved), np.repeat(list(counts), list(map(len, moved)))
    reach = np.ones((2 * _SEAM_CELLS + 1,) * 2, np.uint8)
    is_near = values_at(cv2.dilate(owners, reach) != cv2.erode(owners, reach), peaks.xy, CELL)
    places, near = peaks.xy.copy(), np.flatnonzero(is_near)
    if len(near):
        radius = SAME_CONE * peaks.sizes
        first, second = near[quick_tree(places[near]).query_pairs(radius[near].max(), output_type="ndarray").T]
        twins = (tile[first] != tile[second]) & (np.hypot(*(places[first] - places[second]).T) < radius[first])
        earliest = np.arange(len(peaks))
        np.minimum.at(earliest, second[twins], first[twins])
        places = places[earliest[earliest]]
    is_kept = values_at(owners, places, CELL) == tile
    at_seams = np.flatnonzero(is_kept & is_near)
    is_kept[at_seams] = strongest(peaks[at_seams])
    return peaks[is_kept]
