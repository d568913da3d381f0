"""Finding cones near places."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from aocones.core.types import Array


def quick_tree(xy: Array) -> KDTree:
    """A k-d tree that is not balanced. It is built in half the time, and is as quick for evenly spread cones."""
    return KDTree(xy, balanced_tree=False, compact_nodes=False)


def nearest_to(tree: KDTree, xy: Array, ranks: int | Sequence[int] = 1) -> tuple[Array, Array]:
    """The distances from each place to the tree's nearest point, or to those of these `ranks`, and their indices."""
    distances, indices = tree.query(xy, k=ranks)
    return np.asarray(distances), np.asarray(indices)


def nearest_distance(xy: Array) -> float:
    """The median distance from a point to its nearest neighbour. There must be at least two points."""
    return float(np.median(KDTree(xy).query(xy, k=[2])[0]))


def one_to_one(distances: Array, wanted: Array, limit: float) -> tuple[Array, Array]:
    """Which points keep the partner that they want, and those partners. Of two that want one, the nearer has it."""
    claims = np.flatnonzero(distances <= limit)
    claims = claims[np.argsort(distances[claims], kind="stable")]
    taken, first = np.unique(wanted[claims], return_index=True)
    return claims[first], taken
