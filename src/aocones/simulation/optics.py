"""How each instrument shows the cells. Every renderer gives cones a contrast near 1."""

from collections.abc import Callable

import cv2
import numpy as np

from aocones.core.points import values_at
from aocones.core.types import Array, Shape
from aocones.simulation.retina import Modality, Photoreceptors, Retina, draw_radii
from aocones.simulation.textures import blur, clouds, ramp, smooth_noise


def render(rng: np.random.Generator, retina: Retina, cells: Photoreceptors) -> Array:
    """Draw the cells as the retina's modality shows them, before any shadow, defocus or noise."""
    renderers = {Modality.CONFOCAL: _confocal, Modality.SPLIT: _split, Modality.FLOOD: _flood}
    return renderers[retina.modality](rng, retina, cells).astype(np.float32)


def _confocal(rng: np.random.Generator, retina: Retina, cells: Photoreceptors) -> Array:
    shape, size = retina.shape, retina.spacing_px * retina.enlargement
    width = rng.uniform(0.11, 0.2) if retina.rods else rng.uniform(0.15, 0.29)
    pixels = _reflections(rng, retina, cells, width, rng.uniform(0.15, 0.75 if size < 9 else 0.65))
    if size < 9:
        pixels += rng.uniform(0, 1) * _interference(rng, retina, cells, rng.uniform(0.22, 0.36))
    if size > 11 and rng.random() < 0.25:
        # Large cones guide more than one mode, which breaks their spot into lobes.
        pixels *= np.exp(rng.uniform(0.1, 0.4) * smooth_noise(rng, shape, 0.09 * size))
    # Rods are at or below the resolution limit, so they show as dim clumps that can be nearly as wide as cones.
    rod_width = max(0.6, 0.22 * cells.rod_spacing, width * retina.spacing_px * rng.uniform(0.3, 0.85))
    rod_brightness = rng.lognormal(rng.uniform(-2.3, -0.4), rng.uniform(0.3, 0.7), len(cells.rods))
    rod_brightness *= min(1, 0.4 * cells.rod_spacing / rod_width) ** 2
    pixels += _draw(rng, shape, cells.rods, np.full(len(cells.rods), 3 * rod_width), rod_brightness, _spot, 0.05)
    pixels += rng.uniform(0, 0.8) * blur(pixels, size * rng.uniform(0.6, 1.5))
    tissue = clouds(rng, shape, size * rng.uniform(0.06, 0.2), rng.uniform(-0.3, 0.7))
    floor = rng.uniform(0.04, 0.3) * (1 + rng.uniform(-0.4, 1.2) * cells.lesion)
    pixels += floor * np.exp(rng.uniform(0.1, 0.35) * tissue)
    return pixels * _illumination(rng, shape, size, 0.35)


def _flood(rng: np.random.Generator, retina: Retina, cells: Photoreceptors) -> Array:
    shape, size = retina.shape, retina.spacing_px * retina.enlargement
    pixels = _reflections(rng, retina, cells, rng.uniform(0.2, 0.33), rng.uniform(0.15, 0.4))
    # With no pinhole, light from deeper layers lies under the mosaic; cameras subtract part of it.
    pixels += rng.uniform(-0.9, 1.5) * blur(pixels, size * rng.uniform(0.7, 2))
    deep = clouds(rng, shape, size * rng.uniform(0.15, 0.4), rng.uniform(0.6, 1.2))
    pixels += 2 + deep * rng.uniform(0.1, 0.5) * (1 + rng.uniform(0, 1) * cells.lesion)
    return pixels * _illumination(rng, shape, 2 * size, 0.1)


def _split(rng: np.random.Generator, retina: Retina, cells: Photoreceptors) -> Array:
    shape, size, count = retina.shape, retina.spacing_px * retina.enlargement, len(cells.cones)
    radii = draw_radii(rng, retina, cells.sizes) if cells.radii is None else cells.radii
    contrast = rng.lognormal(0, rng.uniform(0.1, 0.35), count)
    roundness = rng.uniform(0.7, 1.8)

    def dome(radius_squared: Array) -> Array:
        height: Array = np.maximum(1 - radius_squared, 0) ** roundness
        return height

    # The two detectors' difference is the slope of the optical path along the split direction.
    path = _draw(rng, shape, cells.cones, radii, 0.4 * contrast * radii, dome, 0.14 if retina.is_diseased else 0.06)
    rod_radii = np.full(len(cells.rods), 0.6 * cells.rod_spacing)
    rod_heights = rng.uniform(0.04, 0.22) * rod_radii * rng.lognormal(0, 0.4, len(cells.rods))
    path += _draw(rng, shape, cells.rods, rod_radii, rod_heights, dome, 0.05)
    grain = size * rng.uniform(0.07, 0.25)
    debris = clouds(rng, shape, grain, rng.uniform(0.3, 1))
    path += debris * grain * rng.uniform(0.1, 0.9) * (1 + rng.uniform(0, 0.6) * cells.lesion)
    path = blur(path, size * rng.uniform(0.03, 0.11))
    angle = np.radians(retina.split_angle)
    slope_x, slope_y = (cv2.Sobel(path, cv2.CV_32F, *order, ksize=1) / 2 for order in ((1, 0), (0, 1)))
    pixels: Array = -(float(np.cos(angle)) * slope_x + float(np.sin(angle)) * slope_y)
    # Some light from each cone's own reflection leaks into the difference.
    leaks = rng.normal(rng.normal(0, 0.08), rng.uniform(0, 0.2), count)
    pixels += _draw(rng, shape, cells.cones, 1.3 * radii, leaks, _spot, 0.05)
    pixels *= _illumination(rng, shape, size, 0.3)
    shading = clouds(rng, shape, size * rng.uniform(0.1, 0.4), rng.uniform(0.4, 1), rng.uniform(1, 2))
    pixels += shading * rng.uniform(0.1, 0.8)
    return pixels


def _reflections(rng: np.random.Generator, retina: Retina, cells: Photoreceptors, width: float, spread: float) -> Array:
    count = len(cells.cones)
    brightness = rng.lognormal(0, spread, count)
    if cells.is_dark is None:
        brightness[rng.random(count) < retina.dark_cones] = rng.uniform(0.2, 0.35)
    else:
        brightness[cells.is_dark] = 0
    brightness *= 1 - 0.3 * ramp(values_at(cells.lesion, cells.cones), 0, 0.3)
    widths = width * cells.sizes * rng.lognormal(0, 0.13 if retina.enlargement > 1 else 0.06, count)
    return _draw(rng, retina.shape, cells.cones, 3 * widths, brightness, _spot, rng.uniform(0.03, 0.14))


def _interference(rng: np.random.Generator, retina: Retina, cells: Photoreceptors, width: float) -> Array:
    """Light from cones near the resolution limit adds as waves, which merges some pairs and parts others."""
    waves = rng.lognormal(0, 0.3, len(cells.cones)) * np.exp(2j * np.pi * rng.random(len(cells.cones)))
    if cells.is_dark is not None:
        waves[cells.is_dark] = 0
    radii = 3 * 2**0.5 * width * cells.sizes
    real, imaginary = (
        _draw(rng, retina.shape, cells.cones, radii, part, _spot, 0) for part in (waves.real, waves.imag)
    )
    intensity: Array = real**2 + imaginary**2
    return intensity


def _illumination(rng: np.random.Generator, shape: Shape, size: float, depth: float) -> Array:
    light: Array = np.exp(rng.uniform(0, depth) * smooth_noise(rng, shape, size * rng.uniform(2, 6)))
    return light


def _spot(radius_squared: Array) -> Array:
    """A Gaussian that reaches zero at three SD."""
    spot: Array = np.maximum(np.exp(-4.5 * radius_squared) - 0.011, 0)
    return spot


def _draw(
    rng: np.random.Generator,
    shape: Shape,
    xy: Array,
    radii: Array,
    heights: Array,
    profile: Callable[[Array], Array],
    ellipticity: float,
) -> Array:
    """The sum of one slightly elliptical `profile` per cell."""
    canvas = np.zeros(shape[0] * shape[1], np.float32)
    reaches = np.ceil(radii * (1 + ellipticity)).astype(int)
    for reach in np.unique(reaches):
        cells = np.flatnonzero(reaches == reach)
        steps = np.arange(-reach, reach + 1)
        x, y, radius = (values[cells, None, None] for values in (xy[:, 0], xy[:, 1], radii))
        columns, rows = np.rint(x).astype(int) + steps, np.rint(y).astype(int) + steps[:, None]
        dx, dy = ((columns - x) / radius).astype(np.float32), ((rows - y) / radius).astype(np.float32)
        aspect, skew = (1.3 * ellipticity * rng.standard_normal((2, len(cells), 1, 1), np.float32)).clip(-0.6, 0.6)
        values = profile(np.exp(aspect) * dx**2 + np.exp(-aspect) * dy**2 + 2 * skew * dx * dy)
        values *= heights[cells, None, None].astype(np.float32)
        visible = ((columns >= 0) & (columns < shape[1])) & ((rows >= 0) & (rows < shape[0]))
        np.add.at(canvas, (rows * shape[1] + columns)[visible], values[visible])
    return canvas.reshape(shape)
