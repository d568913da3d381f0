"""The diameters of inner segments in a split-detector image.

Such an image is the slope of each cone's thickness along one direction. The mean profile of a few hundred cones is
matched with those of round domes of many widths, shapes and blurs, placed as the cones are. So blur does not widen a
cone, and its neighbours do not narrow it. Each cone then differs from that mean as its own edge does.
"""

from functools import cache

import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import PixelSource
from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.types import Array
from aocones.detection.peaks import Peaks
from aocones.detection.traits.modality import split_slope
from aocones.detection.traits.patches import Patch, on_retina, patches, ring

_MOST_IN_A_FIT = 1000
_FEWEST_IN_A_FIT = 5
_LEAST_SCORE = 0.45
"""A doubtful mark may be no cone."""
# All lengths are shares of a cone's size.
_STEPS = np.linspace(0.1, 0.9, 12)
_BEARINGS = ring(12)[np.abs(ring(12).real) > 0.1]
_RADII = np.arange(0.15, 0.62, 0.01)
_ROUNDNESSES = np.array([0.7, 0.95, 1.15, 1.4, 1.7, 2])
"""A dome's height is 1 − r² to this power."""
_BLURS = np.array([0.03, 0.05, 0.07, 0.09, 0.11, 0.135, 0.16, 0.2])
_FREQUENCIES = np.linspace(0.2, 50, 125)
_NEIGHBOURS = 18
_DISTANCES = np.linspace(0, 2.2, 111)
_MISFIT = 0.014
"""How far a real profile may be from any dome's. All that fit about as well are averaged, which steadies the result."""


def measure_diameters(image: PixelSource, cones: Peaks, areas: Areas) -> Array:
    """In pixels. NaN for a cone that is doubtful, cut by the image's edge, or one of too few."""
    diameters, tree = np.full(len(cones), np.nan), quick_tree(cones.xy)
    usable = np.flatnonzero((cones.scores >= _LEAST_SCORE) & on_retina(cones, areas, _STEPS[-1]))
    for patch in patches(image, cones[usable], _MOST_IN_A_FIT):
        if len(numbers := usable[patch.numbers]) >= _FEWEST_IN_A_FIT and (slope := split_slope(patch)):
            profiles, some = _profiles(patch, slope / abs(slope)), numbers[:: 1 + len(numbers) // 200]
            distances = nearest_to(tree, cones.xy[some], range(2, 2 + _NEIGHBOURS))[0] / cones.sizes[some, None]
            edges = _edges(profiles)
            radius = _mean_radius(profiles.mean(axis=0, dtype=np.float64), distances)
            diameters[numbers] = 2 * radius * patch.sizes * edges / edges.mean()
    return diameters


def _profiles(patch: Patch, direction: complex) -> Array:
    """Per cone, its bright side less its dark side, at each of `_STEPS`."""
    values = patch.around((direction * _STEPS[:, None] * _BEARINGS).ravel())
    values -= values[:, :1].copy()
    return np.asarray(values.reshape(len(values), len(_STEPS), -1) @ _BEARINGS.real.astype(np.float32))


def _edges(profiles: Array) -> Array:
    """Where each profile falls fastest. Shading adds a steady slope, which is taken off."""
    falls = -np.diff(profiles, axis=1)
    falls -= falls.mean(axis=1, keepdims=True)
    weights = (falls - 0.5 * falls.max(axis=1, keepdims=True)).clip(0) + 1e-30
    return np.asarray(weights @ ((_STEPS[1:] + _STEPS[:-1]) / 2) / weights.sum(axis=1))


def _mean_radius(profile: Array, distances: Array) -> float:
    """`distances` has a row for each of some cones, with how far its neighbours lie."""
    spectra, at_distances, at_steps = _domes()
    neighbours = np.histogram(distances, _DISTANCES)[0] / len(distances)
    fits = np.vstack([profile, spectra @ ((1 + neighbours @ at_distances)[:, None] * at_steps)])
    fits -= np.outer(fits @ _STEPS, _STEPS) / (_STEPS @ _STEPS)
    fits /= np.linalg.norm(fits, axis=1, keepdims=True) + 1e-300
    misfits = 1 - (fits[1:] @ fits[0]).clip(0, 1) ** 2
    weights = np.exp((misfits.min() - misfits) / (2 * _MISFIT**2 + 0.6 * misfits.min()))
    return float(np.average(_RADII, weights=weights.reshape(len(_RADII), -1).sum(axis=1)))


@cache
def _domes() -> tuple[Array, Array, Array]:
    """Each dome's spectrum, and the Hankel transforms that add its neighbours and turn it into a profile."""
    from scipy.special import j0, j1, jv

    phases, orders = np.outer(_RADII, _FREQUENCIES)[:, None], _ROUNDNESSES[:, None] + 1
    blurs = np.exp(-0.5 * np.outer(_BLURS, _FREQUENCIES) ** 2)
    spectra = ((jv(orders, phases) / phases**orders)[:, :, None] * blurs).reshape(-1, len(_FREQUENCIES))
    at_distances = j0(np.outer((_DISTANCES[1:] + _DISTANCES[:-1]) / 2, _FREQUENCIES))
    return spectra, at_distances, _FREQUENCIES[:, None] ** 2 * j1(np.outer(_FREQUENCIES, _STEPS))
