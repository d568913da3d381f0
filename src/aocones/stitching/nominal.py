"""Where the tiles' nominal positions put the centre of fixation, in each piece.

Instruments differ in the direction of their axes and the size of their steps, so both are learnt from joined tiles.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from aocones.core.types import Array
from aocones.stitching.layout import Piece
from aocones.stitching.tile import Tile

_AXES = [np.diag(signs)[::order] for signs in product((1, -1), repeat=2) for order in (1, -1)]
"""The ways in which an instrument's x and y can lie on its images."""
_MOST_MISFIT = 0.5
"""Positions that miss the joined tiles' steps by this share of a step, at the median, tell nothing."""


def nominal_centres(tiles: Sequence[Tile], pieces: Sequence[Piece]) -> dict[int, tuple[float, float]]:
    """The x, y of position 0, 0, by the number of each piece for which the positions leave no doubt about it."""
    centres = {
        tile: warp.forward(tiles[tile].centre[None])[0] for piece in pieces for tile, warp in piece.warps.items()
    }
    aims = {number: np.array(tile.nominal) for number, tile in enumerate(tiles) if tile.nominal}
    pairs = [
        (join.first, join.second)
        for piece in pieces
        for join in piece.joins
        if join.first in aims and join.second in aims and (aims[join.first] != aims[join.second]).any()
    ]
    if not pairs:
        return {}
    aimed, moved = (np.array([places[second] - places[first] for first, second in pairs]) for places in (aims, centres))
    maps = [_scaled(axes, aimed, moved) for axes in _AXES]
    misfits = [
        np.median(np.linalg.norm(aimed @ each.T - moved, axis=1) / (np.linalg.norm(moved, axis=1) + 1)) for each in maps
    ]
    fitting = [each for each, misfit in zip(maps, misfits, strict=True) if misfit < _MOST_MISFIT]
    found = {}
    for piece in pieces:
        if fitting and (members := [tile for tile in piece.warps if tile in aims]):
            # Tiles in one row cannot show which way the other axis runs.
            origins = [np.median([centres[tile] - each @ aims[tile] for tile in members], axis=0) for each in fitting]
            if np.ptp(origins, axis=0).max() < 0.1 * min(tiles[members[0]].shape):
                found[piece.number] = float(origins[0][0]), float(origins[0][1])
    return found


def _scaled(axes: Array, aimed: Array, moved: Array) -> Array:
    """The matrix from degrees to pixels, given its axes."""
    turned = aimed @ axes.T
    return np.asarray(axes * max(0.0, float(np.median((turned * moved).sum(axis=1) / np.square(turned).sum(axis=1)))))
