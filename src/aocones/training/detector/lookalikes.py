"""Examples of bright spots that are not cones: rods, and the speckle of a mosaic too fine to resolve."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from aocones.core.points import inside, values_at
from aocones.core.types import Array, Shape
from aocones.mosaic.rasters import nearest_cone
from aocones.simulation.packing import ROW_PITCH, Topography, pack
from aocones.simulation.textures import blur, clouds, ramp, smooth_noise, standardise, white_noise
from aocones.training.detector.synthetic import log_uniform
from aocones.training.examples import Example

_RESOLVED, _UNRESOLVED = 0.76, 0.95
"""A mosaic's frequency over the highest that the pupil passes. These leave it 14% and 1% of its contrast."""


@dataclass(frozen=True)
class RodField:
    """The ranges from which a field with rods is drawn. Widths are SDs."""

    cone_spacing_px: tuple[float, float] = 12, 22
    cone_width: tuple[float, float] = 0.13, 0.2
    """As a share of the cones' spacing, as `rod_spacing` is."""
    rod_spacing: tuple[float, float] = 0.25, 0.42
    rod_width: tuple[float, float] = 0.55, 0.9
    """As a share of a cone's width."""
    log_brightness: tuple[float, float] = -2.2, -0.8
    """Of a rod, beside a cone."""


USUAL_RODS = RodField()
BOLD_RODS = RodField((10.5, 16), (0.15, 0.21), (0.33, 0.5), (0.7, 0.98), (-1.7, -0.6))
"""Where both are at the limit of resolution, a rod is nearly as wide as a cone, and only its place tells it."""


def rod_example(rng: np.random.Generator, side: int = 208, field: RodField = USUAL_RODS) -> Example:
    """A confocal field a few degrees from the fovea, where rods lie between the cones and some are as bright."""
    shape, size = (side, side), log_uniform(rng, *field.cone_spacing_px)
    xy = pack(rng, Topography(shape, (-3 * side, 0), size, size * 1.1), rng.uniform(0.15, 0.6))
    xy = (xy + rng.normal(0, size * rng.uniform(0.03, 0.08), xy.shape))[inside(xy, shape, 1)]
    width = size * rng.uniform(*field.cone_width)
    brightness = rng.lognormal(0, rng.uniform(0.25, 0.6), len(xy))
    widths = rng.choice(width * np.array([0.88, 1, 1.14]), len(xy))
    light = sum(_spots(shape, xy[widths == each], brightness[widths == each], each) for each in np.unique(widths))
    light *= np.exp(smooth_noise(rng, shape, 0.15 * size) * rng.uniform(0, 0.2))
    light += _rods(rng, shape, xy, size, width, field)
    light += rng.uniform(0, 0.7) * blur(light, size * rng.uniform(0.5, 1.2))
    light *= np.exp(smooth_noise(rng, shape, 3 * size) * rng.uniform(0, 0.3))
    light += white_noise(rng, shape) * np.sqrt(light + 0.05) * log_uniform(rng, 0.003, 0.06)
    return _example(light, xy, np.full(len(xy), 1.05 * size), np.broadcast_to(np.float32(0), shape), intact=True)


def with_rods(rng: np.random.Generator, example: Example) -> Example:
    """A real confocal mosaic with its cones narrowed, and rods in the room that this leaves."""
    shape, size = example.shape, example.size
    nearest, distance = nearest_cone(example.xy, shape)
    light = (example.pixels - np.quantile(example.pixels, 0.01)).clip(0)
    light /= np.median(values_at(light, example.xy)) + 1e-6
    narrowed = np.exp(-0.5 * (distance / example.sizes[nearest] / rng.uniform(0.22, 0.45)) ** 2)
    light *= blur(narrowed.astype(np.float32), 0.06 * size)
    light += _rods(rng, shape, example.xy, size, size * rng.uniform(0.15, 0.19))
    return replace(example, pixels=standardise(light))


def _rods(
    rng: np.random.Generator, shape: Shape, cones: Array, size: float, cone_width: float, field: RodField = USUAL_RODS
) -> Array:
    """Light from rods, where cones have a brightness of 1. Neighbours' waves add, which makes clumps and gaps."""
    spacing = size * rng.uniform(*field.rod_spacing)
    xy = pack(rng, Topography(shape, (-3 * shape[1], 0), spacing, spacing), 0.4, relaxations=2)
    xy = xy[inside(xy, shape, 1)]
    room = values_at(nearest_cone(cones, shape)[1], xy) / size
    xy = xy[(room > rng.uniform(0.38, 0.48)) & (room < 0.9)]
    width = cone_width * rng.uniform(*field.rod_width)
    brightness = rng.lognormal(rng.uniform(*field.log_brightness), rng.uniform(0.5, 0.95), len(xy)).clip(0, 1.5)
    waves = np.sqrt(brightness) * np.exp(2j * np.pi * rng.random(len(xy)))
    coherent = sum(_spots(shape, xy, part, 2**0.5 * width) ** 2 for part in (waves.real, waves.imag))
    share = rng.uniform(0, 1)
    return share * coherent + (1 - share) * _spots(shape, xy, brightness, width)


def unresolved_example(rng: np.random.Generator, side: int = 208) -> Example:
    """A mosaic seen through a pupil too small for all or part of it, as a flood camera sees the fovea.

    What is left of the cones' differences in brightness looks much like a coarser mosaic.
    """
    shape, finest_period = (side, side), log_uniform(rng, 4, 11)
    spacing_at_limit = finest_period / ROW_PITCH
    # Where most light adds as waves, even cones twice as far apart are lost in speckle.
    spacings, coherence = (rng.uniform(0.65, 1), rng.uniform(1.3, 2)), max(0, rng.uniform(-0.3, 0.35))
    if rng.random() < 0.55:
        spacings, coherence = (rng.uniform(0.4, 1),) * 2, min(max(rng.uniform(-0.5, 1.5), 0), 1)
    bearing = rng.uniform(0, 2 * np.pi)
    fovea = side * (0.5 + 2 * np.cos(bearing)), side * (0.5 + 2 * np.sin(bearing))
    topography = Topography(shape, fovea, *(max(2.5, spacing_at_limit * each) for each in spacings))
    xy = pack(rng, topography, rng.uniform(0.1, 0.5), relaxations=4)
    xy = xy[inside(xy, shape, 1)]
    brightness = rng.lognormal(0, rng.uniform(0.25, 0.8), len(xy))
    light = _through_pupil(rng, shape, xy, brightness, finest_period, coherence)
    light /= light.mean()
    light += rng.uniform(-1, 0.5) * blur(light, finest_period * rng.uniform(0.5, 2))
    detail = (light - blur(light, finest_period)).std()
    light += detail * rng.uniform(0, 2) * clouds(rng, shape, finest_period, 1)
    light += detail * log_uniform(rng, 0.02, 0.5) * blur(white_noise(rng, shape), rng.uniform(0, 1))
    sizes = topography.spacing_at(xy)
    hidden = ramp(spacing_at_limit / sizes[nearest_cone(xy, shape)[0]], _RESOLVED, _UNRESOLVED)
    shown = values_at(hidden, xy) < 1
    example = _example(light, xy[shown], sizes[shown], hidden, intact=False)
    return example if shown.any() else replace(example, size=spacing_at_limit)


def _through_pupil(
    rng: np.random.Generator, shape: Shape, xy: Array, brightness: Array, finest_period: float, coherence: float
) -> Array:
    """The image of points of light. `coherence` is the share of their light that adds as waves."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1])) * finest_period
    pupil = np.exp(-rng.uniform(0, 4) * frequency**2) * (frequency < 0.5)
    spread = np.abs(np.fft.ifft2(pupil)) ** 2
    light = np.fft.ifft2(np.fft.fft2(_spots(shape, xy, brightness, 0.6)) * np.fft.fft2(spread)).real
    waves = np.sqrt(brightness) * np.exp(2j * np.pi * rng.random(len(xy)))
    field = _spots(shape, xy, waves.real, 0.6) + 1j * _spots(shape, xy, waves.imag, 0.6)
    speckle = np.abs(np.fft.ifft2(np.fft.fft2(field) * pupil)) ** 2
    return np.asarray((1 - coherence) * light / light.mean() + coherence * speckle / speckle.mean(), np.float32)


def _spots(shape: Shape, xy: Array, heights: Array, sigma: float) -> Array:
    """Gaussians of one width, at places at least a pixel inside the image."""
    canvas, corners = np.zeros(shape, np.float32), np.floor(xy).astype(int)
    for step in np.ndindex(2, 2):
        shares = np.prod(1 - np.abs(corners + step - xy), axis=1)
        np.add.at(canvas, tuple((corners + step).clip(0, np.array(shape[::-1]) - 1).T[::-1]), heights * shares)
    return 2 * np.pi * float(sigma) ** 2 * cv2.GaussianBlur(canvas, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)


def _example(light: Array, xy: Array, sizes: Array, hidden: Array, intact: bool) -> Example:
    everywhere, size = np.broadcast_to(True, light.shape), float(np.median(sizes)) if len(xy) else 0
    pixels = standardise(light.astype(np.float32))
    return Example(pixels, xy, sizes, size, everywhere, everywhere, hidden, np.zeros(2), intact)
