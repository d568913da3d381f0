"""A tile, and a join between two, as every step of stitching takes them. Tiles are known by their number in a list."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from aocones.core.image import Image
from aocones.core.types import Array, Shape
from aocones.registration.overlap import Overlap


@dataclass(frozen=True, eq=False)
class Tile:
    """One place of the retina, in one modality or several on the same pixels."""

    shape: Shape
    modalities: tuple[str, ...]
    read: Callable[[str], Image]
    """Gives a modality's pixels, with a mask if it has any padding."""
    zoom: float = 1
    """How many times as wide its pixels are as those of the finest tile, as far as that is stated."""
    nominal: tuple[float, float] | None = None
    """Where the instrument aimed, in degrees from fixation."""

    @property
    def centre(self) -> Array:
        """The x, y of its middle, in its own pixels."""
        return np.array([(side - 1) / 2 for side in self.shape[::-1]])

    @property
    def corners(self) -> Array:
        """The x, y of its outer corners, clockwise from the top left."""
        return np.asarray(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * self.shape[::-1] - 0.5)


@dataclass(frozen=True, eq=False)
class Join:
    """Two tiles that show the same retina."""

    first: int
    second: int
    overlap: Overlap
    is_given: bool = False
    """Whether a user, and not a match, says so."""


def piece_numbers(tiles: int, joins: Iterable[Join]) -> Array:
    """For each tile, a number that it shares with those that it is joined to, directly or not."""
    ends = np.array([(join.first, join.second) for join in joins], int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(tiles, tiles))
    return np.asarray(connected_components(graph, directed=False)[1])
