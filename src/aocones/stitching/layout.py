"""Where each tile lies: the pieces of an eye, each with pixels of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aocones.core.types import Array, Shape
from aocones.registration.overlap import LEAST_EVIDENCE, Overlap
from aocones.registration.warp import Warp
from aocones.stitching.eye_motion import correct_eye_motion
from aocones.stitching.fitting import fit_tiles, is_other_field
from aocones.stitching.tile import Join, Tile, piece_numbers

_WEAK_EVIDENCE = 1.5 * LEAST_EVIDENCE
_WEAK_ERROR_PX = 2.0


@dataclass(frozen=True)
class GivenPlace:
    """Where a user puts a tile: its centre's offset from that of another, in the montage's pixels."""

    beside: int
    offset: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Piece:
    """Tiles that are joined to each other, and to no other."""

    number: int
    """From 1, the largest first."""
    shape: Shape
    warps: Mapping[int, Warp]
    """For each of its tiles, from the tile's pixels to its own."""
    joins: Sequence[Join]
    has_unstated_fields: bool
    """Whether its tiles proved to differ in magnification otherwise than was stated."""

    def error_px(self, join: Join) -> float:
        """How far apart the two tiles place the same retina, at the median."""
        return self._errors_px[join]

    @cached_property
    def _errors_px(self) -> dict[Join, float]:
        def error(join: Join) -> float:
            first, second = (
                self.warps[join.first].forward(join.overlap.first_xy),
                self.warps[join.second].forward(join.overlap.second_xy),
            )
            return float(np.median(np.linalg.norm(first - second, axis=1)))

        return {join: error(join) for join in self.joins}

    def is_weak(self, join: Join) -> bool:
        """Whether a join is worth a look: it has little evidence to spare, or its tiles do not lie well together."""
        return not join.is_given and (join.overlap.evidence < _WEAK_EVIDENCE or self.error_px(join) > _WEAK_ERROR_PX)

    def weak_links(self) -> list[Join]:
        """The weak joins between tiles that no firm ones hold together."""
        firm = piece_numbers(max(self.warps) + 1, (join for join in self.joins if not self.is_weak(join)))
        return [join for join in self.joins if firm[join.first] != firm[join.second]]


def lay_out(tiles: Sequence[Tile], joins: Sequence[Join], given: Mapping[int, GivenPlace] | None = None) -> list[Piece]:
    """The pieces that the joins make, after any places that a user has given."""
    for tile, place in (given or {}).items():
        joins = _with_given(tiles, joins, tile, place)
    matrices, joins = fit_tiles(tiles, joins)
    warps, numbers = correct_eye_motion(tiles, joins, matrices), piece_numbers(len(tiles), joins)
    pieces = []
    for number, label in enumerate(np.argsort(-np.bincount(numbers), kind="stable"), 1):
        members = np.flatnonzero(numbers == label).tolist()
        outlines = np.concatenate([warps[tile].forward(outline(tiles[tile])) for tile in members])
        # A whole number of pixels leaves a lone tile's own pixels as they are.
        origin = np.floor(outlines.min(axis=0) + 0.501)
        width, height = np.ceil(outlines.max(axis=0) - origin + 0.499).astype(int).tolist()
        shift = np.column_stack([np.zeros((2, 2)), origin])
        placed = {tile: replace(warps[tile], matrix=warps[tile].matrix - shift) for tile in members}
        has_other_fields = any(is_other_field(tiles[tile], warps[tile].magnification) for tile in members)
        own = [join for join in joins if numbers[join.first] == label]
        pieces.append(Piece(number, (height, width), placed, own, has_other_fields))
    return pieces


def outline(tile: Tile) -> Array:
    """Points round a tile's edge, enough to follow it when it is bent."""
    shares = np.linspace(0, 1, 16, endpoint=False)[:, None, None]
    sides = tile.corners + shares * (np.roll(tile.corners, -1, axis=0) - tile.corners)
    return np.asarray(sides.swapaxes(0, 1).reshape(-1, 2))


def _with_given(tiles: Sequence[Tile], joins: Sequence[Join], tile: int, place: GivenPlace) -> list[Join]:
    """The tile loses its matches with the piece that it is put in. Tiles that only it holds move with it."""
    pieces = piece_numbers(len(tiles), [join for join in joins if tile not in (join.first, join.second)])
    kept = [
        join
        for join in joins
        if join.is_given
        or tile not in (join.first, join.second)
        or pieces[join.first + join.second - tile] != pieces[place.beside]
    ]
    own, other = tiles[tile], tiles[place.beside]
    anchor = Warp.affine(fit_tiles(tiles, kept)[0][place.beside])
    xy = own.centre + own.centre.min() * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
    there = anchor.backward(anchor.forward(other.centre[None]) + place.offset + (xy - own.centre) * own.zoom)
    matrix = Warp.fit_affine(xy, there, np.eye(2, 3), 0)
    return [*kept, Join(tile, place.beside, Overlap(matrix, xy, there, np.inf), is_given=True)]
