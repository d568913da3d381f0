"""Finding the foveal centre in a density map, or that it is not there."""

import numpy as np
from scipy.optimize import least_squares

from aocones.core.detection import Areas
from aocones.core.types import Array
from aocones.mosaic.maps import Map, Peak

_LEAST_PEAK_PER_MM2 = 50_000
"""Below this density, the densest place may be an island of spared cones and not the fovea."""
_LEAST_RING_PER_MM2 = 18_000
"""The same limit for a ring round an unresolved centre, which is only as near as the instrument resolves."""
_SECTORS = 8
_FALL = 0.93
_MOST_NODES = 4000


def find_fovea(whole: Map, peak: Peak, areas: Areas, um_per_px: float | None) -> tuple[float, float, str] | None:
    """The centre's x, y and how it was found. None unless density falls away from there in every direction."""
    highest = float(np.nanmax(whole.density))
    known = whole.density > 0.25 * highest
    places, density = whole.nodes[known], whole.density[known].astype(np.float64)
    per_mm2 = peak.density * 1e6 / um_per_px**2 if um_per_px else np.inf
    centre, source = np.array([peak.centroid_x, peak.centroid_y]), "density centroid"
    core = np.median(np.hypot(*(places[density > 0.8 * highest] - centre).T)) >= np.hypot(*(whole.nodes - centre).T).T
    if core.any() and np.mean(whole.density[core] > 0.5 * highest) > 0.9:
        least = _LEAST_PEAK_PER_MM2
    else:
        near = density > 0.5 * highest
        centre, source = _centre_of_rings(places[near], density[near], centre), "centre of the density contours"
        least = _LEAST_RING_PER_MM2
    imaged = whole.window.holds(centre[None])[0] and areas.imaged_at(centre[None])[0]
    if imaged and per_mm2 >= least and _falls_all_round(places - centre, density):
        return float(centre[0]), float(centre[1]), source
    return None


def _centre_of_rings(places: Array, density: Array, start: Array) -> Array:
    """The point about which spacing is most nearly a smooth function of distance alone."""
    every = -(-len(places) // _MOST_NODES)
    places, spacing = places[::every], density[::every] ** -0.5

    def misfit(centre: Array) -> Array:
        distance = np.hypot(*(places - centre).T)
        powers = np.vander(distance / (distance.max() or 1), 3)
        errors: Array = powers @ np.linalg.lstsq(powers, spacing)[0] / spacing - 1
        return errors

    return np.asarray(least_squares(misfit, start, loss="soft_l1", f_scale=0.02, x_scale=10).x)


def _falls_all_round(offsets: Array, density: Array) -> bool:
    distance = np.hypot(*offsets.T)
    sectors = (np.arctan2(*offsets.T) / (2 * np.pi) * _SECTORS // 1) % _SECTORS
    for sector in range(_SECTORS):
        outwards = density[sectors == sector][np.argsort(distance[sectors == sector])]
        quarter = len(outwards) // 4
        if quarter < 3 or np.median(outwards[-quarter:]) > _FALL * np.median(outwards[:quarter]):
            return False
    return True
