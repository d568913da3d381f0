"""A smooth map from one image's pixels to another's, or to a montage's."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from aocones.core.types import Array, Shape


@dataclass(frozen=True, eq=False)
class Warp:
    """An affine map, plus the displacement that eye motion leaves, on a grid `step` pixels wide."""

    matrix: Array
    displacement: Array
    step: float

    @classmethod
    def affine(cls, matrix: Array) -> Warp:
        """The warp of a 2 × 3 matrix, with no displacement."""
        return cls(matrix, np.zeros((2, 1, 1), np.float32), 1)

    @classmethod
    def fit(cls, source: Array, target: Array, guess: Array, shape: Shape, smoothing: float) -> Warp:
        """Fit a warp to pairs of x, y, smoothed over `smoothing` pixels. Few or collinear pairs stay near `guess`."""
        matrix = cls.fit_affine(source, target, guess, smoothing)
        step, left = smoothing / 2, target - _apply(matrix, source)
        sums = np.zeros((*(int(side / step) + 2 for side in shape), 3), np.float32)
        columns, rows = np.rint(source / step).astype(np.intp).clip(0, np.array(sums.shape[1::-1]) - 1).T
        np.add.at(sums, (rows, columns), np.column_stack([left, np.ones(len(left))]).astype(np.float32))
        # The wide average takes over across a lesion, where no pair says how the retina moved.
        mixed = cv2.GaussianBlur(sums, (0, 0), 2) + 0.02 * cv2.GaussianBlur(sums, (0, 0), 8)
        return cls(matrix, np.moveaxis(mixed[..., :2] / (mixed[..., 2:] + 1e-5), -1, 0), step)

    @staticmethod
    def fit_affine(source: Array, target: Array, guess: Array, least_extent: float) -> Array:
        """The matrix that fits pairs of x, y. It stays near `guess` in a direction that they barely extend in."""
        middle, errors = source.mean(axis=0), target - _apply(guess, source)
        offsets = source - middle
        change = np.linalg.solve(offsets.T @ offsets + 10 * least_extent**2 * np.eye(2), offsets.T @ errors).T
        return np.asarray(guess + np.column_stack([change, errors.mean(axis=0) - change @ middle]))

    @property
    def rotation_degrees(self) -> float:
        """How far the second image is turned from the first, clockwise on the screen."""
        (a, b), (c, d) = self.matrix[:, :2]
        return float(np.degrees(np.arctan2(c - b, a + d)))

    @property
    def magnification(self) -> float:
        """How many times as large, in pixels, a length is in the second image."""
        return float(np.sqrt(abs(np.linalg.det(self.matrix[:, :2]))))

    @property
    def turn(self) -> complex:
        """The rotation and the magnification, as one factor on complex offsets."""
        return complex(self.magnification * np.exp(1j * np.radians(self.rotation_degrees)))

    def forward(self, xy: Array) -> Array:
        """Move positions from the first image to the second."""
        moved: Array = _apply(self.matrix, xy) + self._displacement_at(xy)
        return moved

    def backward(self, xy: Array) -> Array:
        """Move positions from the second image to the first."""
        inverse = cv2.invertAffineTransform(self.matrix)
        source = _apply(inverse, xy)
        for _ in range(4):
            source = _apply(inverse, xy - self._displacement_at(source))
        return source

    def _displacement_at(self, xy: Array) -> Array:
        if self.displacement.size == 2:
            return self.displacement.reshape(1, 2)
        places = xy.T[::-1] / self.step
        return np.column_stack([map_coordinates(plane, places, order=1, mode="nearest") for plane in self.displacement])


def _apply(matrix: Array, xy: Array) -> Array:
    moved: Array = xy @ matrix[:, :2].T + matrix[:, 2]
    return moved
