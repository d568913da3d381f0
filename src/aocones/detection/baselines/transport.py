"""Points from a density map by optimal transport minimisation (OT-M; Lin and Chan, CVPR 2023).

It alternates a Sinkhorn plan from the map to the points with moving each point to the centre of the mass that
it receives. Mass travels only to its nearest few points, so time and memory grow with the area.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from aocones.core.neighbours import nearest_distance
from aocones.core.threads import thread_count
from aocones.core.types import Array

NEAREST = 4
_ROUNDS = 4
"""How often the plan is worked out and the points are moved."""
_SINKHORN_STEPS = 20
"""How many iterations work out each plan."""
_BLUR = 0.08
"""The entropic regularisation, as a share of the area per point in a full mosaic."""
_POOL = 2
_NEGLIGIBLE = 0.01
"""A square with less than this share of the mass of the fullest squares is dropped."""


def transport_points(density: Array, seeds: Array) -> Array:
    """As many points as the map sums to. `seeds`, the map's maxima, say where they start."""
    count = round(float(density.sum(dtype=np.float64)))
    if count < 1:
        return np.empty((0, 2))
    places, masses = pooled(density)
    xy = _apportion(places, masses, seeds if len(seeds) else places[[masses.argmax()]], count)
    # Each cell's own neighbourhood sets this area, so that empty retina does not widen it.
    area = nearest_distance(xy) ** 2 if count > 1 else 1.0
    for _ in range(_ROUNDS):
        plan = sinkhorn(places, masses, xy, _BLUR * max(area, 4)).T
        received = plan.sum(axis=1)[:, None]
        xy = np.divide(plan @ places, received, out=xy, where=received > 1e-9)
    return xy


def pooled(density: Array) -> tuple[Array, Array]:
    """The centre of mass and the mass of each small square of the map that holds any."""
    padded = np.pad(density.clip(0), [(0, -length % _POOL) for length in density.shape])
    squares = padded.reshape(len(padded) // _POOL, _POOL, -1, _POOL)
    masses = squares.sum(axis=(1, 3))
    positive = masses[masses > 0]
    is_worth_moving = masses > _NEGLIGIBLE * np.quantile(positive, 0.99)
    rows, columns = np.nonzero(is_worth_moving)
    squares, masses = squares[rows, :, columns].astype(np.float64), masses[rows, columns].astype(np.float64)
    within = np.column_stack([squares.sum(axis=1) @ np.arange(_POOL), squares.sum(axis=2) @ np.arange(_POOL)])
    return _POOL * np.column_stack([columns, rows]) + within / masses[:, None], masses


def sinkhorn(
    places: Array, masses: Array, xy: Array, epsilon: float, nearest: int = NEAREST, steps: int = _SINKHORN_STEPS
) -> csr_array:
    """The plan that sends `masses` to the points in equal shares, at squared distance as the cost."""
    ranks = list(range(1, min(nearest, len(xy)) + 1))
    distances, receivers = map(np.asarray, KDTree(xy).query(places, k=ranks, workers=thread_count()))
    # Taking each row's least cost off changes no plan, and keeps far mass from underflowing.
    weights = np.exp((distances[:, :1] ** 2 - distances**2) / epsilon)
    starts = np.arange(0, weights.size + 1, weights.shape[1])
    kernel = csr_array((weights.ravel(), receivers.ravel(), starts), shape=(len(places), len(xy)))
    pull = np.ones(len(xy))
    for _ in range(steps):
        # A point that its neighbourhood cannot fill would otherwise pull without bound.
        pull = (masses.sum() / len(xy) / (masses / (kernel @ pull) @ kernel + 1e-30)).clip(1e-12, 1e12)
    kernel.data *= np.repeat(masses / (kernel @ pull), weights.shape[1]) * pull.take(
        np.asarray(receivers, np.intp).ravel()
    )
    return kernel


def _apportion(places: Array, masses: Array, seeds: Array, count: int) -> Array:
    """`count` starting points, shared among the seeds by the mass nearest to each, as seats are among parties."""
    owners = np.asarray(KDTree(seeds).query(places, workers=thread_count())[1])
    owned = np.bincount(owners, masses, len(seeds))
    owned *= count / owned.sum()
    most = np.ceil(owned).astype(np.intp) + 1
    bidders = np.repeat(np.arange(len(seeds)), most)
    seats = np.arange(len(bidders)) - np.repeat(most.cumsum() - most, most)
    won = np.argsort(-owned[bidders] / (seats + 0.5), kind="stable")[:count]
    # Points that share a seed start on a spiral round it, or they would never part.
    offsets = np.sqrt(seats[won]) * np.exp(2.4j * seats[won])
    xy: Array = seeds[bidders[won]] + np.column_stack([offsets.real, offsets.imag])
    return xy
