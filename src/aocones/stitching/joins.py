"""Finding all the overlaps among an eye's tiles. The costly ways of looking are kept for tiles that stay apart."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from scipy.spatial import KDTree

from aocones.core.threads import in_threads
from aocones.core.types import Array, Progress, no_progress
from aocones.registration.overlap import LEAST_IF_EXPECTED, Overlap, TileView, confirm_overlap, find_overlap
from aocones.stitching.candidates import Pair, alike_tiles, nominal_neighbours
from aocones.stitching.fitting import fit_tiles
from aocones.stitching.tile import Join, Tile, piece_numbers


@dataclass(frozen=True)
class _Attempt:
    """One way of looking for overlaps."""

    unit_px: float
    turns: tuple[complex, ...]
    anchors: int
    largest_tile_px: float = np.inf
    """It is not tried on an eye whose usual tile is wider."""


_FINEST_PX, _FINE_PX, _COARSE_PX = 5, 8, 18
"""The middle unit suits most images, and the coarse one noisy images of large cones."""
_ANY_TURN = tuple(np.exp(1j * np.radians([0, -5, 5, -10, 10])))
_ANY_FIELD = tuple(1.12 ** np.array([-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6]))
_ATTEMPTS = (
    _Attempt(_FINE_PX, (1,), 300),
    _Attempt(_FINE_PX, _ANY_TURN, 1000),
    # Small tiles have room for few patches in their overlaps.
    _Attempt(_FINEST_PX, _ANY_TURN, 1000, largest_tile_px=420),
    _Attempt(_COARSE_PX, _ANY_TURN, 1000),
    _Attempt(_FINE_PX, _ANY_FIELD, 400),
)
_MOST_OVERLAPS = 12
"""Of the tiles that the layout puts on one tile, only the nearest are matched with it."""
_PAIRS_AT_ONCE = 32


def find_joins(tiles: Sequence[Tile], progress: Progress = no_progress, known: Sequence[Join] = ()) -> list[Join]:
    """The overlaps that are far better than chance, starting with any that are `known` from an earlier run."""
    matcher, neighbours = _Matcher(tiles, progress), nominal_neighbours(tiles)
    matcher.joins += known
    usual_px = np.median([min(tile.shape) for tile in tiles])
    for attempt in (each for each in _ATTEMPTS if usual_px <= each.largest_tile_px):
        matcher.search(attempt, sorted(neighbours, key=partial(_nominal_distance, tiles)))
        # A nominal position can be missing, or mistyped.
        while (seekers := matcher.apart()) and matcher.search(attempt, matcher.alike(attempt, seekers)):
            pass
    if len(matcher.joins) > len(known):
        matcher.close_loops()
    return matcher.joins


def _nominal_distance(tiles: Sequence[Tile], pair: Pair) -> tuple[float, Pair]:
    first, second = (complex(*tiles[number].nominal or (0, 0)) for number in pair)
    return round(abs(first - second), 6), pair


class _Matcher:
    """The joins so far, and the tiles' patterns, each made when it is first needed."""

    def __init__(self, tiles: Sequence[Tile], progress: Progress) -> None:
        self.joins: list[Join] = []
        self._tiles, self._progress = tiles, progress
        self._views: dict[float, dict[int, TileView]] = {}
        self._tried: set[tuple[_Attempt, frozenset[int]]] = set()

    def apart(self) -> list[int]:
        """The tiles outside the largest piece."""
        pieces = self._pieces()
        return np.flatnonzero(pieces != np.bincount(pieces).argmax()).tolist()

    def alike(self, attempt: _Attempt, seekers: Sequence[int]) -> list[Pair]:
        views = self._viewed(attempt.unit_px, range(len(self._tiles)))
        return sorted(alike_tiles(views, seekers, self._pieces(), attempt.turns))

    def search(self, attempt: _Attempt, pairs: Sequence[Pair]) -> bool:
        """Seek each pair's overlap, unless its tiles are in one piece by then. True if any is found."""
        before = len(self.joins)

        def find(first: TileView, second: TileView, pair: Pair) -> Overlap | None:
            return find_overlap(first, second, attempt.turns, attempt.anchors)

        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            pieces, fresh = self._pieces(), []
            for pair in pairs[start : start + _PAIRS_AT_ONCE]:
                if pieces[pair[0]] != pieces[pair[1]] and (attempt, frozenset(pair)) not in self._tried:
                    self._tried.add((attempt, frozenset(pair)))
                    fresh.append(pair)
            self._match(attempt.unit_px, fresh, find)
            self._progress("Joining tiles", int(len(self._tiles) - 1 - self._pieces().max()), len(self._tiles) - 1)
        return len(self.joins) > before

    def close_loops(self) -> None:
        """Match the tiles that the joins so far put on each other, so that each join has others to answer to."""
        matrices, pieces = fit_tiles(self._tiles, self.joins)[0], self._pieces()
        squares = [np.vstack([matrix, (0, 0, 1)]) for matrix in matrices]

        def confirm(first: TileView, second: TileView, pair: Pair) -> Overlap | None:
            guess = (np.linalg.inv(squares[pair[1]]) @ squares[pair[0]])[:2]
            quick = _ATTEMPTS[0]
            # Far round a loop, or past a false join, the guess is too far off.
            return confirm_overlap(first, second, guess, LEAST_IF_EXPECTED) or find_overlap(
                first, second, quick.turns, quick.anchors
            )

        pairs = _overlapping(self._tiles, matrices, pieces)
        for unit_px in sorted(self._views):
            joined = {frozenset((join.first, join.second)) for join in self.joins}
            wanted = [pair for pair in pairs if frozenset(pair) not in joined]
            for start in range(0, len(wanted), _PAIRS_AT_ONCE):
                self._match(unit_px, wanted[start : start + _PAIRS_AT_ONCE], confirm)
                self._progress("Checking overlaps", min(start + _PAIRS_AT_ONCE, len(wanted)), len(wanted))

    def _pieces(self) -> Array:
        return piece_numbers(len(self._tiles), self.joins)

    def _match(
        self, unit_px: float, pairs: Sequence[Pair], match: Callable[[TileView, TileView, Pair], Overlap | None]
    ) -> None:
        views = self._viewed(unit_px, {tile for pair in pairs for tile in pair})
        found = in_threads(lambda pair: match(views[pair[0]], views[pair[1]], pair), pairs)
        self.joins += [Join(*pair, overlap) for pair, overlap in zip(pairs, found, strict=True) if overlap]

    def _viewed(self, unit_px: float, numbers: Collection[int]) -> dict[int, TileView]:
        def view(number: int) -> TileView:
            tile = self._tiles[number]
            images = {name: tile.read(name) for name in tile.modalities}
            planes = {
                name: (image.pixels, np.broadcast_to(True, tile.shape) if image.mask is None else image.mask)
                for name, image in images.items()
            }
            return TileView.of(planes, unit_px / tile.zoom)

        if missing := sorted(set(numbers) - self._views.get(unit_px, {}).keys()):
            self._views.setdefault(unit_px, {}).update(zip(missing, in_threads(view, missing), strict=True))
        return dict(sorted(self._views.get(unit_px, {}).items()))


def _overlapping(tiles: Sequence[Tile], matrices: Array, pieces: Array) -> list[Pair]:
    """Pairs in one piece whose outlines share over a fiftieth of the smaller."""
    outlines = [
        (tile.corners @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)
        for tile, matrix in zip(tiles, matrices, strict=True)
    ]
    # Pieces are kept far from each other in a third dimension.
    centres = np.column_stack([np.mean(outlines, axis=1), 1e9 * pieces])
    nearest = np.reshape(KDTree(centres).query(centres, k=min(_MOST_OVERLAPS + 1, len(tiles)))[1], (len(tiles), -1))
    pairs = {(min(tile, other), max(tile, other)) for tile, near in enumerate(nearest.tolist()) for other in near}
    return [
        (first, second)
        for first, second in sorted(pairs)
        if first != second
        and pieces[first] == pieces[second]
        and cv2.intersectConvexConvex(outlines[first], outlines[second])[0]
        > 0.02 * min(cv2.contourArea(outlines[first]), cv2.contourArea(outlines[second]))
    ]
