"""Faults of imaging, for simulated and real pixels alike. `size` is the cone spacing in pixels."""

import numpy as np

from aocones.core.types import Array
from aocones.simulation.textures import blur, clouds, ramp, vessel, white_noise

RESOLVED_BLUR = 0.28
"""The blur, as a share of the spacing, that leaves a sixth of the mosaic's contrast."""
UNRESOLVED_BLUR = 0.42
"""The blur that leaves a fiftieth of it."""


def cone_contrast(pixels: Array, size: float) -> float:
    """The SD of the detail that is as fine as the cones, without the shading."""
    return float((pixels - blur(pixels, 0.5 * size)).std())


def hidden_by_blur(sigma: float, size: Array | float) -> Array:
    """How far a blur of SD `sigma` hides a mosaic: from 0 where it survives to 1 where it does not."""
    return ramp(sigma / size, RESOLVED_BLUR, UNRESOLVED_BLUR)


def cast_shadow(rng: np.random.Generator, pixels: Array, size: float, *, darken: bool) -> tuple[Array, Array]:
    """Pixels under a vessel, and from 0 to 1 how far it hides them. Split detection cancels the darkening."""
    band = vessel(rng, pixels.shape[:2], size * rng.uniform(1.5, 6))
    under = blur(pixels, size * rng.uniform(0.55, 1))
    if darken:
        black = np.float32(np.quantile(pixels[::3, ::3], 0.01))
        under = black + (under - black) * rng.uniform(0, 0.4) - rng.uniform(0, 1) * cone_contrast(pixels, size)
    else:
        wall = np.gradient(blur(band, 0.3 * size), axis=1)
        under = under + wall * size * rng.uniform(3, 10) * cone_contrast(pixels, size)
    return pixels + band * (under - pixels), ramp(band, 0.6, 0.9)


def to_flood_quality(rng: np.random.Generator, pixels: Array, size: float) -> Array:
    """A confocal image as a flood camera would show it: softer, hazy and noisy, its cones still visible."""
    soft = blur(pixels, size * rng.uniform(0.1, 0.24))
    contrast = cone_contrast(soft, size)
    haze = rng.uniform(-0.7, 2) * blur(soft, size * rng.uniform(0.8, 2))
    deep = clouds(rng, pixels.shape[:2], 0.4 * size, 1) * contrast * rng.uniform(0, 4)
    grain = blur(white_noise(rng, pixels.shape[:2]), rng.uniform(0, 0.9)) * contrast * rng.uniform(0.05, 0.7)
    flooded: Array = soft + haze + deep + grain
    return flooded
