"""Fits the weights by which `aocones.detection.traits.reflectance` tells dark cones from reflective ones.

python benchmarks/dark_cones.py DATA

It learns from simulated pairs, and from the Cunefare confocal training crops with marked cones dimmed. None of those is
among the pairs on which benchmarks/pairs.py scores the result.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

import aocones
from aocones.core.points import values_at
from aocones.core.traits import ConeClass
from aocones.detection.peaks import Peaks
from aocones.detection.traits.reflectance import Light
from aocones.formats.points.reading import read_points
from aocones.manifest import cunefare
from aocones.mosaic.rasters import nearest_cone
from aocones.mosaic.sizes import sizes_from_spacing
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate_pair
from aocones.simulation.textures import blur, patches, smooth_noise, vessel

DIMMINGS = "to a fifth", "by a Gaussian", "erased", "nearly erased"
_CHANCES = 0.65, 0.15, 0.1, 0.1
"""The first leaves the most of a cone, so it is the hardest to learn."""


def dimmed(pixels, xy, sizes, chosen, style):
    """A confocal image in which the `chosen` cones return little light."""
    pixels, size = pixels.astype(np.float32), float(np.median(sizes))
    if style == "to a fifth":
        return pixels * (1 - 0.8 * blur(chosen[nearest_cone(xy, pixels.shape)[0]].astype(np.float32), 0.06 * size))
    nearest, distance = nearest_cone(xy[chosen], pixels.shape)
    distance = distance / sizes[chosen][nearest]
    if style == "by a Gaussian":
        return pixels * (1 - 0.85 * np.exp(-0.5 * (distance / 0.33) ** 2))
    ground = ndimage.gaussian_filter(ndimage.minimum_filter(pixels, int(size) | 1), 2)
    return pixels + np.clip((0.62 - distance) / 0.2, 0, 1) * (1 if style == "erased" else 0.85) * (ground - pixels)


def with_dark_patches(rng, pixels, xy, sizes):
    """Textured ground in place of whole patches of cones."""
    size = float(np.median(sizes))
    depth = patches(rng, pixels.shape, size * rng.uniform(3, 8), rng.uniform(0.2, 0.6))
    ground = blur(ndimage.minimum_filter(pixels, int(size) | 1).astype(np.float32), size / 2)
    ground *= np.exp(rng.uniform(0.03, 0.3) * smooth_noise(rng, pixels.shape, size * rng.uniform(0.06, 0.3)))
    chosen = values_at(depth, xy) > 0
    inside = blur(chosen[nearest_cone(xy, pixels.shape)[0]].astype(np.float32), 0.1 * size)
    return pixels + inside * (ground - pixels), xy, sizes, chosen


def examples(rng, data):
    """Pixels, cones, their sizes and which are dark. A vessel's shadow dims some, and makes no cone dark."""
    for entry in cunefare.COLLECTIONS[1].entries(data / "cunefare2017", "Training"):
        pixels = aocones.read_image(entry.image).pixels
        xy = read_points(entry.points, pixels.shape)
        sizes, chosen = sizes_from_spacing(xy), rng.random(len(xy)) < rng.uniform(0.1, 0.6)
        pixels = dimmed(
            pixels, xy + rng.normal(0, 0.04, xy.shape) * sizes[:, None], sizes, chosen, rng.choice(DIMMINGS, p=_CHANCES)
        )
        shadow = vessel(rng, pixels.shape, np.median(sizes) * rng.uniform(2, 5)) * rng.uniform(0.4, 0.8)
        yield pixels * (1 - shadow), xy, sizes, chosen
        if rng.random() < 0.4:
            yield with_dark_patches(rng, aocones.read_image(entry.image).pixels, xy, sizes)
    for seed in range(1000, 1080):
        spacing, dark, noise = rng.uniform((9, 0.05, 0.03), (20, 0.9, 0.3))
        retina = Retina(
            width=220, height=220, spacing_px=spacing, rods=bool(spacing > 12), dark_cones=dark, noise=noise
        )
        scene = simulate_pair(retina, seed=seed)[0]
        yield scene.image.pixels, scene.points.xy, scene.sizes, scene.traits.classes == ConeClass.DARK


def main():
    from sklearn.linear_model import LogisticRegression

    rng, features, is_dark = np.random.default_rng(0), [], []
    for pixels, xy, sizes, chosen in examples(rng, Path(sys.argv[1])):
        marks = Peaks(xy + rng.normal(0, rng.uniform(0.04, 0.13), xy.shape) * sizes[:, None], np.ones(len(xy)), sizes)
        features.append(Light.of(aocones.Image(pixels), marks).features)
        is_dark.append(chosen)
    features, is_dark = np.vstack(features), np.concatenate(is_dark)
    fit = LogisticRegression(class_weight="balanced").fit(features, is_dark)
    weights, right = fit.coef_[0].astype(float).round(2).tolist(), fit.score(features, is_dark)
    print(f"weights {weights}, offset {fit.intercept_[0]:.2f}; {right:.1%} right")


if __name__ == "__main__":
    main()
