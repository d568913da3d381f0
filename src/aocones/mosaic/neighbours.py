"""Finding cones near places."""

from scipy.spatial import KDTree

from aocones.core.types import Array


def quick_tree(xy: Array) -> KDTree:
    """Cones are evenly spread, so a tree that is built carelessly, in half the time, is as quick to search."""
    return KDTree(xy, balanced_tree=False, compact_nodes=False)
