"""Finding cones near places."""

import numpy as np
from scipy.spatial import KDTree

from aocones.core.types import Array


def quick_tree(xy: Array) -> KDTree:
    """Cones are evenly spread, so a tree that is built carelessly, in half the time, is as quick to search."""
    return KDTree(xy, balanced_tree=False, compact_nodes=False)


def nearest_distance(xy: Array) -> float:
    """The median, of at least two points."""
    return float(np.median(KDTree(xy).query(xy, k=[2])[0]))
