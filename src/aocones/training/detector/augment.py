"""One example seen as another instrument, on another day, might have seen it."""

from dataclasses import replace

import cv2
import numpy as np

from aocones.core.types import Array
from aocones.simulation.degrade import cast_shadow, cone_contrast, hidden_by_blur, to_flood_quality
from aocones.simulation.textures import blur, patches, ramp, smooth_noise, standardise, white_noise
from aocones.training.detector.synthetic import log_uniform
from aocones.training.detector.targets import COARSEST, FINEST, TOO_COARSE, TOO_FINE
from aocones.training.examples import Example


def random_view(rng: np.random.Generator, example: Example, side: int) -> Example:
    """A zoomed, turned crop."""
    return _view(rng, example, side, _choose_zoom(rng, example), *_choose_orientation(rng, example))


def plain_view(rng: np.random.Generator, example: Example, side: int) -> Example:
    """A crop as the instrument gave it, but for small changes of size and a turn that keeps any split direction."""
    zoom = 1 if rng.random() < 0.5 else rng.lognormal(0, 0.15)
    return _view(rng, example, side, zoom, 0 if example.directional else rng.uniform(0, 2 * np.pi), 1)


def _view(rng: np.random.Generator, example: Example, side: int, zoom: float, angle: float, sign: int) -> Example:
    if zoom < 0.8 and (zoom < 0.5 or rng.random() < 0.7):
        example = replace(example, pixels=blur(example.pixels, rng.uniform(0.3, 0.45) / zoom))
    linear = np.diag([1.0, rng.choice((-1, 1))])
    if zoom == 1:
        # Whole-pixel moves keep the instrument's own noise, which resampling would smooth.
        angle = round(angle / (np.pi / 2)) * np.pi / 2
    else:
        linear = zoom * (linear + rng.normal(0, 0.05, (2, 2)))
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ linear
    extent = np.array(example.shape[::-1])
    centre = extent / 2 + rng.uniform(-1, 1, 2) * np.maximum(extent / 2 - 0.45 * side / zoom, 0)
    matrix = np.column_stack([linear, np.rint(side / 2 - linear @ centre)])

    def warp(plane: Array, interpolation: int, border: int = cv2.BORDER_REFLECT) -> Array:
        return cv2.warpAffine(plane, matrix, (side, side), flags=interpolation, borderMode=border)

    interpolation = rng.choice((cv2.INTER_CUBIC, cv2.INTER_LINEAR, cv2.INTER_NEAREST), p=(0.6, 0.36, 0.04))
    # 0 off the image, 1 on it, 2 where its marks are complete.
    coverage = warp(example.known.astype(np.uint8) + example.imaged, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    if (draw := rng.random()) < 0.05:
        coverage *= patches(rng, (side, side), side, rng.uniform(0.1, 0.5)) < 0
    elif draw < 0.3:
        # An image whose sides are no multiple of the stride lies in the middle of a blank margin.
        top, left = rng.integers(0, 9, 2)
        coverage[:top] = coverage[side - top :] = coverage[:, :left] = coverage[:, side - left :] = 0
    return replace(
        example,
        pixels=sign * warp(example.pixels, int(interpolation)),
        xy=example.xy @ linear.T + matrix[:, 2],
        sizes=example.sizes * zoom,
        size=example.size * zoom,
        direction=sign * linear @ example.direction / zoom,
        imaged=coverage > 0,
        known=coverage == 2,
        hidden=warp(np.ascontiguousarray(example.hidden), cv2.INTER_NEAREST),
    )


def _choose_zoom(rng: np.random.Generator, example: Example) -> float:
    finest = 4.2 if example.directional else FINEST + 0.2
    draw = rng.random()
    if draw < 0.15:
        return 1
    if draw < 0.55:
        size = min(max(example.size * rng.lognormal(0, 0.2), finest), COARSEST - 2)
    elif draw < 0.95:
        size = log_uniform(rng, max(finest, 0.3 * example.size), COARSEST - 2)
    elif draw < 0.98 or not example.intact or example.size > 11:
        size = log_uniform(rng, TOO_COARSE + 2, 75)
    else:
        size = log_uniform(rng, 1.6, TOO_FINE)
    return size / example.size


def _choose_orientation(rng: np.random.Generator, example: Example) -> tuple[float, int]:
    """An angle and a sign for the pixels. The data's own split direction is seen a little more than others."""
    if not example.directional:
        return rng.uniform(0, 2 * np.pi), 1
    angle = rng.normal(0, 0.15) if rng.random() < 0.25 else rng.uniform(0, 2 * np.pi)
    return (angle + np.pi, -1) if rng.random() < 0.35 else (angle, 1)


def degrade(rng: np.random.Generator, example: Example) -> Example:
    """Change the tone curve, blur and noise, at times so far that cones are hidden."""
    pixels, hidden, size = standardise(example.pixels), example.hidden, min(example.size, COARSEST)
    if rng.random() < 0.5:
        pixels = _tone_curve(rng, pixels, example.directional)
    draw = rng.random() if example.intact and example.size < COARSEST else 1
    if draw < (0.1 if example.directional else 0.13):
        pixels, hidden = _defocus(rng, pixels, hidden, size)
    elif draw < 0.155:
        pixels, shadow = cast_shadow(rng, pixels, size, darken=not example.directional)
        hidden = np.maximum(hidden, shadow)
    elif draw < 0.2:
        pixels = _misregister(rng, pixels, size)
    elif draw < 0.4 and not example.directional and size > 5:
        pixels = to_flood_quality(rng, pixels, size)
    elif rng.random() < 0.25:
        pixels = _smear(rng, pixels, size * rng.uniform(0.03, 0.15))
    contrast = cone_contrast(pixels, size)
    if rng.random() < 0.25:
        shading = smooth_noise(rng, example.shape, size * rng.uniform(1, 4))
        pixels = pixels + shading * contrast * log_uniform(rng, 0.3, 5)
    if rng.random() < 0.45:
        noise = standardise(blur(white_noise(rng, example.shape), rng.uniform(-0.5, 1)))
        pixels = pixels + noise * contrast * log_uniform(rng, 0.02, min(0.05 * size, 0.8))
    if rng.random() < 0.3:
        pixels = np.rint(pixels * log_uniform(rng, 3, 40) / (contrast + 1e-6))
    return replace(example, pixels=pixels, hidden=hidden)


def _tone_curve(rng: np.random.Generator, pixels: Array, directional: bool) -> Array:
    """Gamma, down to the logarithmic look that confocal images are often saved with, and clipping."""
    levels = (pixels - pixels.min()) / (np.ptp(pixels) + 1e-6) + 0.02
    levels **= log_uniform(rng, 0.7, 1.4) if directional else log_uniform(rng, 0.25, 1.5)
    if rng.random() < 0.2:
        mean, spread = levels.mean(), levels.std()
        levels = levels.clip(mean - spread * rng.uniform(1.2, 3), mean + spread * rng.uniform(1.5, 4))
    return standardise(levels)


def _smear(rng: np.random.Generator, pixels: Array, sigma: float) -> Array:
    """Blur that differs between the axes, as eye motion leaves it."""
    across, down = (sigma * rng.uniform(0.5, 1.2, 2)).tolist()
    return cv2.GaussianBlur(pixels, (0, 0), sigmaX=across, sigmaY=down)


def _misregister(rng: np.random.Generator, pixels: Array, size: float) -> Array:
    """The average of frames that line up in one part of the image and drift apart in another."""
    y, x = np.indices(pixels.shape, dtype=np.float32)
    drift = size * ramp(smooth_noise(rng, pixels.shape[:2], 8 * size), -1.2, 0.8) * rng.uniform(0.3, 1)
    moves = rng.normal(0, rng.uniform(0.3, 1, 2), (8, 2)).astype(np.float32)
    frames = [
        cv2.remap(pixels, x + right * drift, y + down * drift, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for right, down in moves - moves.mean(axis=0)
    ]
    return blur(np.mean(frames, axis=0), size * rng.uniform(0, 0.15))


def _defocus(rng: np.random.Generator, pixels: Array, hidden: Array, size: float) -> tuple[Array, Array]:
    sigma = size * log_uniform(rng, 0.3, 1.1)
    extent = np.ones_like(pixels)
    if rng.random() < 0.45:
        patch = patches(rng, pixels.shape[:2], size * rng.uniform(3, 8), rng.uniform(0.2, 0.8))
        extent = ramp(patch, -rng.uniform(0.3, 1.2), 0)
    noise = white_noise(rng, pixels.shape[:2]) * cone_contrast(pixels, size) * max(0, rng.uniform(-0.15, 0.2))
    blurred = pixels + extent * (blur(pixels, sigma) - pixels) + noise
    if rng.random() < 0.4:
        # The grey levels were spread over the sharp image, so the blurred one is left with few.
        blurred = np.rint(blurred * rng.uniform(8, 30))
    return blurred, np.maximum(hidden, hidden_by_blur(sigma, size) * ramp(extent, 0.7, 0.97))
