"""Where the cells lie."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from aocones.core.points import inside
from aocones.core.types import Array, Shape

ROW_PITCH = 3**0.5 / 2


@dataclass(frozen=True)
class Topography:
    """Spacing that grows in a straight line with the distance from the fovea."""

    shape: Shape
    fovea: tuple[float, float]
    nearest_spacing: float
    furthest_spacing: float

    @property
    def eccentricity_range(self) -> tuple[float, float]:
        """The distances from the fovea to the nearest and the furthest part of the image."""
        fovea, far_corner = np.array(self.fovea), np.array(self.shape[::-1])
        nearest = np.linalg.norm(fovea - fovea.clip(0, far_corner))
        furthest = np.linalg.norm(np.maximum(abs(fovea), abs(far_corner - fovea)))
        return float(nearest), float(furthest)

    def spacing(self, eccentricity: Array) -> Array:
        """The cone spacing at each distance from the fovea, both in pixels."""
        return np.interp(eccentricity, self.eccentricity_range, (self.nearest_spacing, self.furthest_spacing))

    def spacing_at(self, xy: Array) -> Array:
        """The cone spacing at each x, y."""
        return self.spacing(np.linalg.norm(xy - self.fovea, axis=1))


def pack(rng: np.random.Generator, topography: Topography, disorder: float, relaxations: int = 6) -> Array:
    """A mosaic that overhangs the image: rings round the fovea, shaken, then pushed apart."""
    overhang = 2 * topography.furthest_spacing
    nearest, furthest = topography.eccentricity_range
    radius = max(nearest - overhang, 0.55 * topography.nearest_spacing)
    rings: list[Array] = []
    # Rings interlock along this bearing, which points at the image.
    bearing = np.arctan2(*(np.array(topography.shape) / 2 - topography.fovea[::-1]))
    while radius < furthest + overhang:
        spacing = float(topography.spacing(np.array(radius)))
        cells = max(3, round(2 * np.pi * radius / spacing))
        angles = bearing + (np.arange(cells) + len(rings) / 2) * 2 * np.pi / cells
        ring = topography.fovea + radius * np.column_stack([np.cos(angles), np.sin(angles)])
        rings.append(ring[inside(ring, topography.shape, -overhang)])
        radius += ROW_PITCH * spacing
    xy = np.concatenate(rings)
    spacings = topography.spacing_at(xy)
    xy += rng.normal(0, disorder, xy.shape) * spacings[:, None]
    for _ in range(relaxations):
        xy += _repulsion(xy, spacings)
    return xy


def _repulsion(xy: Array, spacings: Array) -> Array:
    first, second = KDTree(xy).query_pairs(spacings.max(), output_type="ndarray").T
    offsets = xy[first] - xy[second]
    distances = np.hypot(*offsets.T) + 1e-9
    overlaps = np.maximum((spacings[first] + spacings[second]) / 2 - distances, 0)
    pushes = offsets * (0.4 * overlaps / distances)[:, None]
    return np.column_stack(
        [np.bincount(first, push, len(xy)) - np.bincount(second, push, len(xy)) for push in pushes.T]
    )
