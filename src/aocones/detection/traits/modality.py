"""Telling a split-detector image from a confocal one, by how its cones look."""

import numpy as np

from aocones.core.image import PixelSource
from aocones.detection.peaks import Peaks
from aocones.detection.traits.patches import Patch, patches, ring

CLEARLY = 0.3
"""How far from 0 `looks_split` must be to tell."""
_SAMPLED = 300
"""Cones. They are neighbours in the list, so that one band of a montage is read."""
_RING = ring(8)


def looks_split(image: PixelSource, cones: Peaks) -> float:
    """From −1 if the cones are bright spots, to 1 if each is bright on one side and dark on the other; 0 with none."""
    first = max(0, (len(cones) - _SAMPLED) // 2)
    slope = spot = 0.0
    for patch in patches(image, cones[np.arange(len(cones))[first : first + _SAMPLED]], _SAMPLED):
        values = patch.around(np.append(0j, 0.45 * _RING))
        slope += abs(split_slope(patch)) * len(values)
        spot += abs(float(np.sum(values[:, 0] - values[:, 1:].mean(axis=1))))
    return (slope - spot) / (slope + spot or 1)


def split_slope(patch: Patch) -> complex:
    """From the dark side of the cones to their bright side, with the mean difference as its length."""
    return complex(4 * np.mean(patch.around(0.25 * _RING).mean(axis=0, dtype=np.float64) * _RING))
