"""Cone size from positions alone."""

import numpy as np
from scipy.spatial import KDTree

from aocones.core.types import Array

LONE_CONE_SIZE = 12.0


def sizes_from_spacing(xy: Array) -> Array:
    """Each cone's size, from the median nearest-neighbour distance of those around it, which gaps barely change."""
    if len(xy) < 2:
        return np.full(len(xy), LONE_CONE_SIZE)
    distances, neighbours = KDTree(xy).query(xy, k=list(range(1, min(len(xy), 16) + 1)))
    nearest = np.asarray(distances)[:, 1]
    usual = np.median(nearest[neighbours], axis=1)
    sizes: Array = np.maximum(1.1 * usual, 1)
    return sizes
