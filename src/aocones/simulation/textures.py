"""Random fields: tissue texture, the outline of patches, vessels."""

import cv2
import numpy as np

from aocones.core.types import Array, Shape


def blur(pixels: Array, sigma: float) -> Array:
    """A Gaussian blur of SD `sigma`. One of 0.2 px or less returns the pixels themselves."""
    return cv2.GaussianBlur(pixels, (0, 0), sigma, borderType=cv2.BORDER_REFLECT) if sigma > 0.2 else pixels


def ramp(values: Array | float, start: float, end: float) -> Array:
    """0 at `start`, 1 at `end`, linear between and flat beyond."""
    return np.asarray(np.clip((values - start) / (end - start), 0, 1), np.float32)


def standardise(field: Array) -> Array:
    """Shift and scale values to a mean of 0 and an SD of 1."""
    result: Array = (field - field.mean()) / (field.std() + 1e-12)
    return result


def white_noise(rng: np.random.Generator, shape: Shape) -> Array:
    """Gaussian noise of SD 1, independent from pixel to pixel."""
    return rng.standard_normal(shape, dtype=np.float32)


def smooth_noise(rng: np.random.Generator, shape: Shape, sigma: float, stretch: float = 1) -> Array:
    """Gaussian noise of SD 1, smoothed over `sigma` pixels, and `stretch` times as far along y."""
    # Wide blurs are drawn on a coarse grid, so that the cost does not grow with sigma.
    step = max(1.0, sigma / 1.5)
    rows, columns = int(shape[0] / step / stretch) + 2, int(shape[1] / step) + 2
    coarse = blur(white_noise(rng, (rows + 8, columns + 8)), sigma / step)[4:-4, 4:-4]
    coarse = coarse * max(1.0, 2 * np.pi**0.5 * sigma / step)
    grown = cv2.resize(coarse, None, fx=step, fy=step * stretch, interpolation=cv2.INTER_CUBIC)
    return grown[: shape[0], : shape[1]]


def clouds(rng: np.random.Generator, shape: Shape, finest: float, slope: float, stretch: float = 1) -> Array:
    """Texture of SD 1 over five octaves from `finest` up; each is 2**slope times as strong as the last."""
    weights = 2 ** (slope * np.arange(5)) * rng.uniform(0.6, 1.4, 5)
    weights /= np.linalg.norm(weights)
    field = np.zeros(shape, np.float32)
    for octave, weight in enumerate(weights):
        field += float(weight) * smooth_noise(rng, shape, finest * 2**octave, stretch)
    return field


def patches(rng: np.random.Generator, shape: Shape, size: float, fraction: float) -> Array:
    """A smooth field that is positive on ragged patches covering `fraction` of the image."""
    field = standardise(smooth_noise(rng, shape, size) + 0.15 * smooth_noise(rng, shape, size / 4))
    result: Array = field - np.float32(np.quantile(field[::2, ::2], 1 - fraction))
    return result


def vessel(rng: np.random.Generator, shape: Shape, width: float) -> Array:
    """A winding band across the image: 1 along its middle, 0 away from it."""
    y, x = np.indices(shape, dtype=np.float32)
    angle = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    x, y = x - rng.uniform(0.15, 0.85) * shape[1], y - rng.uniform(0.15, 0.85) * shape[0]
    along, across = x * cos + y * sin, y * cos - x * sin
    for wavelength in rng.uniform(5, 25, 2).tolist():
        across += 0.04 * wavelength * width * np.sin(along * 6.28 / (wavelength * width) + rng.uniform(0, 6.28))
    band: Array = np.exp(-np.minimum((across / (0.6 * width)) ** 4, 30))
    return band
