"""Taking out what is left of the joins' errors, which is the eye's motion while each tile was scanned.

A scan line is recorded at one moment, so its pixels move together. Instruments scan in rows or in columns, so a tile
gets a shift for each of both. Shifts change smoothly from line to line, and stay level where no overlap measures them.
"""

from collections.abc import Sequence

import numpy as np

from aocones.core.types import Array
from aocones.registration.warp import Warp
from aocones.stitching.tile import Join, Tile

_KNOT_PX = 24
"""The shifts are fitted at lines this far apart."""
_DRIFT_PX = 0.5
"""The SD of the change in the shift from one of those lines to the next."""
_SHIFT_PX = 6.0
"""The SD of the shift itself."""
_POINT_PX = 0.5
"""The SD of a matched point's own error."""
_ROUNDS = 6


def correct_eye_motion(tiles: Sequence[Tile], joins: Sequence[Join], matrices: Array) -> list[Warp]:
    """Each tile's warp into its piece. In each round, a tile meets its neighbours half way."""
    matched = [join for join in joins if not join.is_given]
    sides = [(join.first, join.overlap.first_xy) for join in matched]
    sides += [(join.second, join.overlap.second_xy) for join in matched]
    if not sides:
        return list(map(Warp.affine, matrices))
    owner = np.concatenate([np.full(len(xy), tile) for tile, xy in sides])
    xy = np.concatenate([xy for _, xy in sides])
    unbent = np.einsum("nij,nj->ni", matrices[owner, :, :2], xy) + matrices[owner, :, 2]
    order = np.argsort(owner, kind="stable")
    own = np.split(order, np.cumsum(np.bincount(owner, minlength=len(tiles)))[:-1])
    fits = [_Fit(tile, xy[points]) for tile, points in zip(tiles, own, strict=True)]
    placed = unbent.copy()
    for _ in range(_ROUNDS):
        # A point's twin lies half the list away.
        errors = np.roll(placed, len(placed) // 2, axis=0) - placed
        wanted = placed + errors / 2 - unbent
        trust = 1 / (1 + np.square(errors).sum(axis=1) / (6 * _POINT_PX) ** 2)
        for fit, points in zip(fits, own, strict=True):
            placed[points] = unbent[points] + fit.to(wanted[points], trust[points])
    return [fit.warp(matrix) for fit, matrix in zip(fits, matrices, strict=True)]


class _Fit:
    """One tile's shifts: an x and a y for each knot across it, and then for each knot down it."""

    def __init__(self, tile: Tile, xy: Array) -> None:
        self._across, self._down = (length // _KNOT_PX + 2 for length in tile.shape[::-1])
        self._xy = xy
        self._shifts = np.zeros((self._across + self._down, 2))

    def to(self, wanted: Array, trust: Array) -> Array:
        """Fit the shifts to those wanted at the tile's points, and return what they then are there."""
        knots = np.concatenate([np.arange(self._across), np.arange(self._down)])
        places = np.repeat(self._xy / _KNOT_PX, (self._across, self._down), axis=1)
        basis = np.maximum(1 - np.abs(places - knots), 0)
        steps = np.delete(np.diff(np.eye(len(knots)), axis=0), self._across - 1, axis=0)
        prior = steps.T @ steps / _DRIFT_PX**2 + np.eye(len(knots)) / _SHIFT_PX**2
        weighted = basis.T * trust / _POINT_PX**2
        self._shifts = np.linalg.solve(weighted @ basis + prior, weighted @ wanted)
        return np.asarray(basis @ self._shifts)

    def warp(self, matrix: Array) -> Warp:
        across, down = self._shifts[: self._across].T, self._shifts[self._across :].T
        return Warp(matrix, (across[:, None] + down[:, :, None]).astype(np.float32), _KNOT_PX)
