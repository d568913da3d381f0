"""A cone's surroundings as a vector, by which it can be known again."""

import cv2
import numpy as np

from aocones.core.types import Array, Shape
from aocones.mosaic.rasters import sample_around

RADIUS = 3.6
"""The radius of a pattern, in units of about one cone spacing."""
_SAMPLES_A_UNIT = 4
"""The resolution of the plane that patterns are sampled from."""
_SPOT = 0.2
"""The SD, in units, of the spot that is drawn for each cone."""
_IMAGE_WEIGHT = 0.6
_GRID = (np.mgrid[-9:10, -9:10].reshape(2, -1).T * 0.42) @ np.array([1, 1j])
_OFFSETS = _GRID[(np.abs(_GRID) <= RADIUS) & (np.abs(_GRID) > 0.5)]


class Patterns:
    """The surroundings of any place in an image. Positions weigh more than pixels, since cones brighten and dim."""

    def __init__(self, xy: Array, pixels: Array | None, shape: Shape, unit_px: float) -> None:
        self._zoom = _SAMPLES_A_UNIT / unit_px
        height, width = (max(2, round(side * self._zoom)) for side in shape)
        self._scales = np.array([width / shape[1], height / shape[0]])
        places, spots = (xy + 0.5) * self._scales - 0.5, np.zeros((height + 2, width + 2), np.float32)
        corners = np.floor(places).astype(np.intp).clip(-1, (width - 1, height - 1))
        for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
            shares = (1 - np.abs(places - corners - corner)).clip(0).prod(axis=1).astype(np.float32)
            np.add.at(spots, tuple((corners + corner + 1).T[::-1]), shares)
        self._plane = _band(spots[1:-1, 1:-1], _SPOT, 0.7)
        if pixels is not None:
            reduced = cv2.resize(
                np.nan_to_num(pixels).astype(np.float32), (width, height), interpolation=cv2.INTER_AREA
            )
            self._plane += _IMAGE_WEIGHT * _band(reduced, 0.1, 1.5)

    def around(self, xy: Array, turn: complex = 1) -> Array:
        """The pattern at each x, y, as a unit vector. `turn` rotates and scales the sampling grid."""
        places, offsets = (xy + 0.5) * self._scales - 0.5, _OFFSETS * turn * _SAMPLES_A_UNIT
        vectors = sample_around(self._plane, places, offsets, cv2.BORDER_CONSTANT)
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6))


def _band(plane: Array, finest: float, coarsest: float) -> Array:
    """Detail between two sizes in units, over its local SD."""

    def blurred(values: Array, sigma: float) -> Array:
        return cv2.GaussianBlur(values, (0, 0), sigma * _SAMPLES_A_UNIT)

    detail = blurred(plane, finest) - blurred(plane, coarsest)
    detail /= np.abs(detail).max() or 1
    energy = blurred(detail * detail, 2)
    level: Array = detail / np.sqrt(energy + 0.1 * energy.mean() + 1e-12)
    return level
