"""Examples that the marked data lacks: disease, other optics, and fields with no cones at all."""

from dataclasses import replace

import cv2
import numpy as np

from aocones.core.points import inside, values_at
from aocones.core.types import Array, Shape
from aocones.mosaic.rasters import nearest_cone
from aocones.simulation.degrade import cone_contrast
from aocones.simulation.packing import Topography, pack
from aocones.simulation.retina import Modality, Retina
from aocones.simulation.scene import simulate
from aocones.simulation.textures import blur, clouds, patches, ramp, smooth_noise, standardise, white_noise
from aocones.training.examples import Example

_GAP_SHARES = 0.02, 0.2
"""Loss this slight leaves the lattice whole, so only the pixels in a gap can say that it is empty."""


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A random number from `low` to `high` whose logarithm is evenly distributed."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def simulated_example(rng: np.random.Generator, side: int = 208) -> Example:
    """A simulated field of a random modality and spacing, healthy or diseased."""
    modality = (Modality.SPLIT, Modality.CONFOCAL, Modality.FLOOD)[rng.choice(3, p=(0.47, 0.41, 0.12))]
    diffuse = patchy = 0.0
    enlargement, spacing = 1.0, log_uniform(rng, 5, 20)
    condition = rng.choice(("healthy", "thinned", "patchy", "sparse"), p=(0.42, 0.11, 0.22, 0.25))
    if condition == "healthy":
        diffuse = log_uniform(rng, *_GAP_SHARES) * (rng.random() < 0.6)
    elif condition == "thinned":
        diffuse = rng.uniform(0.05, 0.7)
    elif condition == "patchy":
        patchy, diffuse = rng.uniform(0.1, 0.9), max(0, rng.uniform(-0.3, 0.4))
    elif condition == "sparse":
        enlargement = rng.uniform(1.05, 2.5)
        spacing = max(5, log_uniform(rng, 9, 26) / enlargement)
        diffuse = 1 - log_uniform(rng, 0.03, 0.9) / enlargement**2
        patchy = max(0, rng.uniform(-0.6, 0.6))
    foveal = condition == "healthy" and rng.random() < 0.4
    if condition == "healthy":
        spacing = rng.uniform(5.5, 8.5) if foveal else rng.uniform(9, 20)
    # A field of rods alone looks like foveal cones, so in confocal images rods come only with cones in view.
    survivors = (1 - diffuse) * enlargement**2
    rods_show = modality == Modality.SPLIT or (modality == Modality.CONFOCAL and survivors > 0.4)
    rods = bool(rods_show and spacing > 10 and rng.random() < 0.8)
    retina = Retina(
        modality=modality,
        width=side,
        height=side,
        spacing_px=spacing,
        spacing_growth=log_uniform(rng, 1, 1.5),
        fovea=bool(foveal and rng.random() < 0.3),
        disorder=max(0, rng.uniform(-0.03, 0.5 if condition == "healthy" else 0.9)),
        dark_cones=rng.uniform(0, 0.15 if rods else 0.08),
        rods=rods,
        diffuse_loss=diffuse,
        patchy_loss=patchy,
        enlargement=enlargement,
        vessels=int(condition == "healthy" and rng.random() < 0.15),
        defocus=rng.uniform(0, 0.22) if foveal else max(0, rng.uniform(-0.15, 0.12)),
        noise=log_uniform(rng, 0.01, 0.3 if modality == Modality.CONFOCAL else 0.6),
    )
    return example_of(rng, retina, intact=bool(condition == "healthy"))


def example_of(rng: np.random.Generator, retina: Retina, intact: bool) -> Example:
    """A simulated image of `retina`, with all that is true of it."""
    scene = simulate(retina, seed=int(rng.integers(2**63)))
    return Example(
        standardise(scene.image.pixels.astype(np.float32)),
        scene.points.xy,
        scene.sizes,
        retina.spacing_px * retina.enlargement * (1 + retina.spacing_growth) / 2,
        np.broadcast_to(True, retina.shape),
        np.broadcast_to(True, retina.shape),
        scene.hidden if retina.vessels else np.broadcast_to(np.float32(0), retina.shape),
        direction=np.array([float(retina.modality == Modality.SPLIT), 0]),
        intact=intact,
    )


def bare_example(rng: np.random.Generator, side: int = 208) -> Example:
    """Spots on a flat ground, as a clipped or heavily processed image shows them: a few, or a lattice with gaps."""
    shape, size = (side, side), log_uniform(rng, 6, 24)
    xy = pack(rng, Topography(shape, (-3 * side, 0), size, size), max(0, rng.uniform(-0.2, 0.3)))
    xy = rng.permutation(xy[inside(xy, shape, size * rng.uniform(-1, 1.5))])
    kept = log_uniform(rng, 0.02, 1) if rng.random() < 0.5 else rng.uniform(0.7, 1.1)
    xy = xy[: max(2, round(len(xy) * kept))]
    nearest, distance = nearest_cone(xy, shape)
    spots = np.exp(-0.5 * np.minimum(distance / (size * rng.uniform(0.13, 0.26)), 8) ** 2)
    spots *= rng.lognormal(0, rng.uniform(0, 0.25), len(xy)).astype(np.float32)[nearest]
    spots += white_noise(rng, shape) * max(0, rng.uniform(-0.06, 0.06))
    everywhere, nowhere = np.broadcast_to(True, shape), np.broadcast_to(np.float32(0), shape)
    pixels = standardise(np.rint(200 * spots))
    return Example(pixels, xy, np.full(len(xy), size), size, everywhere, everywhere, nowhere, np.zeros(2), False)


def lose_cones(rng: np.random.Generator, example: Example) -> Example:
    """Cut some real cones out of their mosaic and leave them on a cone-free background."""
    shape, size = example.shape, example.size
    kept = rng.random(len(example.xy)) < rng.choice((1, rng.uniform(0.3, 0.95), log_uniform(rng, 0.03, 0.4)))
    if kept.all() or rng.random() < 0.25:
        lesion = patches(rng, shape, size * rng.uniform(1.2, 5), rng.uniform(0.1, 0.8))
        kept &= values_at(lesion, example.xy) < 0
    nearest, distance = nearest_cone(example.xy, shape)
    keep = kept[nearest].astype(np.float32)
    if kept.mean() < 0.4:
        radius = rng.uniform(0.5, 0.65)
        keep *= ramp(distance / example.sizes[nearest], radius + 0.1, radius - 0.1)
    keep = np.maximum(blur(keep, 0.08 * size), example.hidden)

    background = _cone_free_background(rng, example)
    pixels = background + keep * (example.pixels - background)
    return replace(example, pixels=pixels, xy=example.xy[kept], sizes=example.sizes[kept], intact=False)


def open_gaps(rng: np.random.Generator, example: Example) -> Example:
    """Take single cones out of a full mosaic. Without this the network marks every site of a regular lattice."""
    lost = rng.random(len(example.xy)) < log_uniform(rng, *_GAP_SHARES)
    if not lost.any():
        return example
    if rng.random() < 0.6:
        cells = lost[nearest_cone(example.xy, example.shape)[0]]
        gaps = blur(cells.astype(np.float32), example.size * rng.uniform(0.05, 0.13))
    else:
        nearest, distance = nearest_cone(example.xy[lost], example.shape)
        radius, edge = rng.uniform(0.48, 0.68), rng.uniform(0.08, 0.2)
        gaps = ramp(distance / example.sizes[lost][nearest], radius + edge, radius - edge)
    # A rougher ground would look like the dim cones that graders mark.
    pixels = example.pixels + gaps * (_cone_free_background(rng, example, roughness=0.5) - example.pixels)
    return replace(example, pixels=pixels, xy=example.xy[~lost], sizes=example.sizes[~lost])


def fade_cones(rng: np.random.Generator, example: Example) -> Example:
    """Sink a mosaic, by degrees, into the same background. Its cones are all still there.

    Without this the network would take any mosaic too faint to see for one that is lost.
    """
    drift = smooth_noise(rng, example.shape, example.size * rng.uniform(3, 10)) * rng.uniform(0, 0.35)
    strength = np.clip(rng.uniform(-0.1, 0.6) + drift, 0, 1)
    background = _cone_free_background(rng, example)
    return replace(example, pixels=background + strength * (example.pixels - background), intact=False)


def _cone_free_background(rng: np.random.Generator, example: Example, roughness: float = 1) -> Array:
    shape, size = example.shape, example.size
    contrast = roughness * cone_contrast(example.pixels, size)
    if example.directional:
        floor = blur(example.pixels, size * rng.uniform(0.6, 1.2))
    else:
        between_cones = cv2.erode(example.pixels, np.ones((int(size) | 1,) * 2, np.uint8))
        floor = blur(between_cones, 0.7 * size) + contrast * rng.uniform(-0.2, 0.8)
        contrast *= 0.6
    texture = clouds(rng, shape, size * rng.uniform(0.05, 0.2), rng.uniform(-0.4, 0.6), rng.uniform(1, 1.5))
    background: Array = floor + contrast * (log_uniform(rng, 0.1, 1) * texture)
    if example.directional and size > 10:
        # The image's own finest grain runs on across the cut, which would otherwise give the cones away.
        grain = example.pixels - blur(example.pixels, 0.07 * size)
        background += np.roll(grain, (shape[0] // 2, shape[1] // 3), (0, 1)) * rng.uniform(0, 1.3)
    return background


def empty_example(rng: np.random.Generator, shape: Shape) -> Example:
    """Noise, speckle, stripes or a blank: no retina to grade and no cones to find."""
    sigma = log_uniform(rng, 0.5, 9) if rng.random() < 0.4 else log_uniform(rng, 1, 5)
    y, x = np.indices(shape, dtype=np.float32)
    slope = x * rng.normal() + y * rng.normal()
    pixels: Array
    match rng.choice(("smooth", "white", "speckle", "banded", "gradient"), p=(0.48, 0.08, 0.27, 0.1, 0.07)):
        case "smooth":
            pixels = smooth_noise(rng, shape, sigma, max(1, rng.uniform(0, 2)))
            pixels += smooth_noise(rng, shape, 2.5 * sigma) * max(0, rng.uniform(-1, 0.8))
            pixels = np.exp(pixels * rng.uniform(0.1, 0.4)) if rng.random() < 0.3 else pixels
        case "white":
            counts = rng.poisson(log_uniform(rng, 0.02, 20), shape)
            pixels = (white_noise(rng, shape), rng.random(shape), counts)[rng.integers(3)]
        case "speckle":
            waves = [smooth_noise(rng, shape, min(1.3 * sigma, 5)) for _ in range(2 * rng.integers(1, 6))]
            pixels = np.sum(np.square(waves), axis=0) ** rng.uniform(0.5, 1)
        case "banded":
            noise = smooth_noise(rng, shape, sigma)
            stripes = np.sin(standardise(slope) * rng.uniform(4, 50))
            pixels = (noise - blur(noise, 2 * sigma), np.gradient(noise, axis=1), stripes)[rng.integers(3)]
        case _:
            pixels = slope + rng.normal() * (x - rng.uniform(0, shape[1])) ** 2 / shape[1]
            pixels = np.rint(standardise(pixels) * log_uniform(rng, 0.3, 100))
    pixels = standardise(pixels.astype(np.float32))
    if rng.random() < 0.3:
        pixels += standardise(slope) * log_uniform(rng, 0.3, 10)
    if rng.random() < 0.45:
        pixels += white_noise(rng, shape) * log_uniform(rng, 0.02, 1)
    if rng.random() < 0.35:
        # Few grey levels turn smooth noise into crisp islands.
        pixels = np.rint(pixels * log_uniform(rng, 0.5, 10) + rng.random())
    everywhere = np.ones(shape, np.float32)
    return Example(
        pixels,
        np.empty((0, 2)),
        np.empty(0),
        10,
        everywhere > 0,
        everywhere > 0,
        everywhere,
        np.zeros(2),
        False,
    )
