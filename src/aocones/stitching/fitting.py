"""One fit of all the tiles to all the joins, so that errors do not add up and a false join is outvoted.

A tile may shift and turn freely. It may stretch and shear only as far as eye motion does, and must keep its area.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from aocones.core.types import Array
from aocones.registration.warp import Warp
from aocones.stitching.tile import Join, Tile, piece_numbers

_OTHER_FIELD = 1.07
"""A tile that is this many times as large or as small as was stated has another field of view."""
_SDS = np.array([1e5, 1e5, 0.1, 0.002, 0.01, 0.01])
"""What is expected of a tile's shift in x and y, its turn, growth, stretch and shear, as SDs."""
_FREE_GROWTH = 0.03
_POINTS_A_JOIN = 3
"""A join's points share the same eye motion, so they weigh as this many with errors of 1 px."""
_GROSS_SHARE = 0.12
"""A join that is wrong by this share of a tile's side is dropped before the fine fit."""
_USUAL_PX, _MOST_PX = 3.0, 6.0
"""Eye motion leaves the middle of a join this far off; one that is further off than the second is false."""
_MOST_EVIDENCE = 60
"""A join with more is no surer, so that it cannot outvote two others."""


def fit_tiles(tiles: Sequence[Tile], joins: Sequence[Join]) -> tuple[Array, list[Join]]:
    """Each tile's 2 × 3 matrix into its piece, and the joins that agree with the rest."""
    matrices = _rough_fit(tiles, joins)
    sides = [min(tile.shape) * tile.zoom for tile in tiles]
    kept = [
        join
        for join in joins
        if join.is_given or _offset_px(join, matrices) < _GROSS_SHARE * max(sides[join.first], sides[join.second])
    ]
    while True:
        matrices = _fine_fit(tiles, kept, _rough_fit(tiles, kept))
        agreeing = [
            join
            for join in kept
            if join.is_given
            or _offset_px(join, matrices) < _MOST_PX * max(tiles[join.first].zoom, tiles[join.second].zoom)
        ]
        if len(agreeing) == len(kept):
            return matrices, kept
        kept = agreeing


def _placed(join: Join, matrices: Array) -> tuple[Array, Array]:
    """The join's points in their piece, as each of its tiles places them."""
    first, second = matrices[join.first], matrices[join.second]
    return join.overlap.first_xy @ first[:, :2].T + first[:, 2], join.overlap.second_xy @ second[:, :2].T + second[:, 2]


def _offset_px(join: Join, matrices: Array) -> float:
    return float(np.linalg.norm(np.subtract(*_placed(join, matrices)).mean(axis=0)))


def _rough_fit(tiles: Sequence[Tile], joins: Sequence[Join]) -> Array:
    """Turns and magnifications first, and then shifts. Each takes the least sum of errors, which the majority wins."""
    zooms, pieces = np.array([tile.zoom for tile in tiles]), piece_numbers(len(tiles), joins)
    first, second = np.array([(join.first, join.second) for join in joins], int).reshape(-1, 2).T
    weights = np.array([min(join.overlap.evidence, _MOST_EVIDENCE) * (1 + 99 * join.is_given) for join in joins])
    turns = np.array([Warp.affine(join.overlap.matrix).turn for join in joins], complex)
    logs = _from_differences(len(tiles), first, second, np.log(turns * zooms[second] / zooms[first]), weights, 0.01)
    # Whatever was stated, a piece has the pixels of its finest tiles.
    sizes = np.log(zooms) + _fields(logs.real, first, second, pieces)
    factors = np.exp(sizes - _least_in_piece(sizes, pieces) + _least_in_piece(np.log(zooms), pieces) + 1j * logs.imag)
    own, other = (
        np.array([complex(*xy.mean(axis=0)) for xy in points], complex)
        for points in ([join.overlap.first_xy for join in joins], [join.overlap.second_xy for join in joins])
    )
    shifts = _from_differences(len(tiles), first, second, factors[second] * other - factors[first] * own, weights, 2)
    rows = [[factors.real, -factors.imag, shifts.real], [factors.imag, factors.real, shifts.imag]]
    return np.ascontiguousarray(np.moveaxis(np.array(rows), -1, 0))


def _fields(logs: Array, first: Array, second: Array, pieces: Array) -> Array:
    """Each tile's unstated magnification, as a logarithm. Joined tiles of about one size get exactly one."""
    alike = np.abs(logs[first] - logs[second]) < np.log(_OTHER_FIELD)
    graph = sparse.coo_array((np.ones(alike.sum()), (first[alike], second[alike])), shape=(len(logs),) * 2)
    groups = sparse.csgraph.connected_components(graph, directed=False)[1]
    means = (np.bincount(groups, logs) / np.bincount(groups))[groups]
    means -= _least_in_piece(means, pieces)
    return np.where(means < np.log(_OTHER_FIELD), 0, means)


def _least_in_piece(values: Array, pieces: Array) -> Array:
    least = np.full(pieces.max() + 1, np.inf)
    np.minimum.at(least, pieces, values)
    return np.asarray(least[pieces])


def is_other_field(tile: Tile, magnification: float) -> bool:
    """Whether the fit gave a tile another magnification than was stated."""
    return bool(abs(np.log(magnification / tile.zoom)) > np.log(_OTHER_FIELD) / 2)


def _from_differences(
    count: int, first: Array, second: Array, differences: Array, weights: Array, usual: float
) -> Array:
    """Complex values, with a mean of zero in each piece, whose `first` less `second` best give `differences`."""
    ends = (np.tile(np.arange(len(first)), 2), np.concatenate([first, second]))
    incidence = sparse.csr_array((np.repeat([1.0, -1.0], len(first)), ends), shape=(len(first), count))
    values, errors = np.zeros(count, complex), np.zeros(len(first))
    for _ in range(25 if len(first) else 0):
        weighted = incidence.T @ sparse.diags_array(weights / np.maximum(errors / usual, 1))
        normal = (weighted @ incidence + 1e-8 * sparse.eye_array(count)).tocsc()
        values = spsolve(normal, weighted @ np.column_stack([differences.real, differences.imag])) @ (1, 1j)
        earlier, errors = errors, np.abs(incidence @ values - differences)
        if np.abs(np.maximum(errors, usual) - np.maximum(earlier, usual)).max() < 0.1 * usual:
            break
    return values


def _fine_fit(tiles: Sequence[Tile], joins: Sequence[Join], matrices: Array) -> Array:
    """Robust least squares over every matched point, by steps from `matrices`."""
    if not joins:
        return matrices
    sizes = np.sqrt(np.linalg.det(matrices[:, :, :2]))
    sds = np.tile(_SDS, (len(tiles), 1))
    sds[list(map(is_other_field, tiles, sizes, strict=True)), 3] = _FREE_GROWTH
    counts = np.array([len(join.overlap.first_xy) for join in joins])
    owner = np.repeat(np.arange(len(joins)), counts)
    ends = np.array([(join.first, join.second) for join in joins])[owner].T
    points = [np.concatenate([getattr(join.overlap, side) for join in joins]) for side in ("first_xy", "second_xy")]
    weights = np.array(
        [min(1, _POINTS_A_JOIN / count) * (1 + 99 * join.is_given) for join, count in zip(joins, counts, strict=True)]
    )[owner]
    middles = np.array([tile.centre for tile in tiles])
    for step in range(5):
        centres = _applied(matrices, middles)
        first, second = (_applied(matrices[tile], xy) for tile, xy in zip(ends, points, strict=True))
        offsets = np.column_stack([np.bincount(owner, part) for part in (first - second).T]) / counts[:, None]
        trust = weights / (1 + (np.linalg.norm(offsets, axis=1)[owner] / _USUAL_PX) ** 2 * (step > 0))
        # Both tiles are moved at the same place. Moved at their own two, they would gain by shrinking.
        slopes = [_slopes((first + second) / 2 - centres[tile], tile, len(tiles)) for tile in ends]
        design = slopes[0] - slopes[1]
        weighted, priors = design.T @ sparse.diags_array(np.repeat(trust, 2)), sds.ravel() ** -2
        normal = (weighted @ design + sparse.diags_array(priors)).tocsc()
        wanted = weighted @ (second - first).ravel() - priors * _strains(matrices, sizes).ravel()
        matrices = _moved(matrices, spsolve(normal, wanted).reshape(-1, 6), centres)
    return matrices


def _applied(matrices: Array, xy: Array) -> Array:
    linear, shifts = matrices[:, :, :2], matrices[:, :, 2]
    moved: Array = np.einsum("nij,nj->ni", linear, xy) + shifts
    return moved


def _slopes(offsets: Array, tile: Array, tiles: int) -> sparse.csr_array:
    """How each point's x and y change with the six terms of its tile. `offsets` are from the tile's centre."""
    (x, y), one, zero = offsets.T, np.ones(len(tile)), np.zeros(len(tile))
    values = np.moveaxis(np.array([[one, zero, -y, x, x, y], [zero, one, x, y, -y, x]]), -1, 0)
    columns = np.broadcast_to(6 * tile[:, None, None] + np.arange(6), values.shape)
    return sparse.csr_array(
        (values.ravel(), columns.ravel(), np.arange(0, values.size + 1, 6)), (2 * len(tile), 6 * tiles)
    )


def _strains(matrices: Array, sizes: Array) -> Array:
    """Each tile's six terms as they stand. Its shift counts for nothing."""
    (a, b), (c, d) = np.moveaxis(matrices[:, :, :2], 0, -1)
    turn, skew = (a + d + 1j * (c - b)) / 2, (a - d + 1j * (b + c)) / 2
    stretch, growth = skew / turn.conj(), np.log(np.sqrt(a * d - b * c) / sizes)
    return np.column_stack([0 * a, 0 * a, np.angle(turn), growth, stretch.real, stretch.imag])


def _moved(matrices: Array, terms: Array, centres: Array) -> Array:
    _, _, turn, growth, stretch, shear = terms.T
    change = np.moveaxis(np.array([[growth + stretch, shear - turn], [shear + turn, growth - stretch]]), -1, 0)
    moved = matrices + change @ matrices
    moved[:, :, 2] += terms[:, :2] - np.einsum("nij,nj->ni", change, centres)
    return np.asarray(moved)
