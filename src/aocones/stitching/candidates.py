"""Which pairs of tiles are worth matching."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from aocones.core.types import Array
from aocones.registration.overlap import TileView
from aocones.stitching.tile import Tile

Pair = tuple[int, int]
_NOMINAL_NEIGHBOURS = 8
"""Those round a place in a grid."""
_MOST_AT_A_PLACE = 4
"""Of a place that was imaged many times, a tile is tried against so many."""
_SOUGHT, _OFFERED = 100, 300
"""How many of a tile's landmarks are sought among all the others', and how many it offers."""
_LIKELY_PARTNERS = 5
_AGREEING_UNITS = 8
"""Landmarks vote together if they move a tile to within so many units of one place."""
_VALUES_AT_ONCE = 20_000_000


def nominal_neighbours(tiles: Sequence[Tile]) -> set[Pair]:
    """Tiles that were aimed at the same place, or at neighbouring ones."""
    at_place: dict[tuple[float, float], list[int]] = {}
    for number, tile in enumerate(tiles):
        if tile.nominal:
            at_place.setdefault(tile.nominal, []).append(number)
    if not at_place:
        return set()
    places, groups = np.array(list(at_place)), list(at_place.values())
    nearest = np.reshape(
        KDTree(places).query(places, k=min(_NOMINAL_NEIGHBOURS + 1, len(places)))[1], (len(places), -1)
    )
    return {
        (min(tile, other), max(tile, other))
        for group, near in zip(groups, nearest, strict=True)
        for at, tile in enumerate(group)
        for place in near
        for other in np.roll(groups[place], -at)[:_MOST_AT_A_PLACE].tolist()
        if other != tile
    }


def alike_tiles(
    views: Mapping[int, TileView], seekers: Sequence[int], pieces: Array, turns: Sequence[complex]
) -> set[Pair]:
    """For each of `seekers`, the tiles of other pieces that hold the most of its landmarks, all at one offset."""
    if len(views) <= 2 * _LIKELY_PARTNERS:
        return {(tile, other) for tile in seekers for other in views if pieces[tile] != pieces[other]}
    votes: dict[int, Counter[tuple[int, ...]]] = {tile: Counter() for tile in seekers}
    for modality in dict.fromkeys(name for tile in seekers for name in list(views[tile].landmarks)[:2]):
        offered = {
            tile: xy[:_OFFERED] for tile, view in views.items() if len(xy := view.landmarks.get(modality, np.empty(0)))
        }
        if len(offered) < 2:
            continue
        owners = np.concatenate([np.full(len(xy), tile) for tile, xy in offered.items()])
        places = np.concatenate([xy / views[tile].unit_px for tile, xy in offered.items()])
        patterns = np.concatenate([views[tile].patterns[modality].around(xy) for tile, xy in offered.items()])
        for tile in (tile for tile in seekers if tile in offered):
            xy, own_piece = offered[tile][:_SOUGHT], np.flatnonzero(pieces[owners] == pieces[tile])
            for turn in turns:
                found = _most_alike(views[tile].patterns[modality].around(xy, turn), patterns, own_piece)
                offsets = places[found] @ (1, 1j) - xy @ (1, 1j) / views[tile].unit_px / turn
                # Two grids, half a cell apart, keep votes together that straddle the lines of one.
                for shift in (0, 0.5 + 0.5j):
                    cells = offsets / _AGREEING_UNITS + shift
                    keys = np.column_stack([owners[found], np.floor(cells.real), np.floor(cells.imag)]).astype(int)
                    votes[tile].update((*key, hash((turn, shift))) for key in keys.tolist())
    pairs = set()
    for tile, counted in votes.items():
        ranked = dict.fromkeys(key[0] for key, count in counted.most_common() if count > 1)
        pairs |= {(tile, other) for other in list(ranked)[:_LIKELY_PARTNERS] if pieces[other] != pieces[tile]}
    return pairs


def _most_alike(sought: Array, offered: Array, barred: Array) -> Array:
    best = []
    for some in np.array_split(sought, 1 + len(sought) * len(offered) // _VALUES_AT_ONCE):
        likeness = some @ offered.T
        likeness[:, barred] = -1
        best.append(likeness.argmax(axis=1))
    return np.concatenate(best)
