"""Cases in which a count should stay put, or be withheld. They are rows of the robustness benchmark."""

from itertools import combinations

import numpy as np
from scipy import ndimage

import aocones
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

CROP = 200


def flips(model, data):
    """Split images of another instrument, with large cones, that the bundled model was not trained on."""
    rng, ranges = np.random.default_rng(0), []
    for path in sorted((data / "nih2021").glob("*.tif")):
        whole = aocones.read_image(path).pixels.astype(float)
        for top, left in np.ndindex(*(np.array(whole.shape) // CROP)):
            crop = whole[top * CROP : (top + 1) * CROP, left * CROP : (left + 1) * CROP]
            noisy = crop + rng.normal(0, 0.3 * crop.std(), crop.shape)
            ways = [np.rot90(side, turns) for side in (noisy, noisy.T) for turns in range(4)]
            counts = [aocones.detect(each, model=model).count for each in ways]
            ranges += [np.ptp(counts) / np.mean(counts)] if np.median(counts) >= 20 else []
    spread = f"a median {np.median(ranges):.1%}; {np.quantile(ranges, 0.9):.1%} at the ninth decile"
    return f"{len(ranges)} NIH split crops with simulated noise, flipped and turned", f"the count ranges over {spread}"


def padding(model, data):
    fovea, changes = aocones.read_image(next((data / "fovea").glob("*.tif"))).pixels, []
    for top, left in np.ndindex(3, 3):
        crop = fovea[260 + 100 * top :][:100, 130 + 100 * left :][:, :100]
        plain, padded = (aocones.detect(each, um_per_px=0.5, model=model) for each in (crop, np.pad(crop, 40)))
        changes.append(padded.density_per_mm2 / plain.density_per_mm2 - 1)
    return (
        "Nine 100 px crops of the real fovea, with black padding",
        f"density changes by a median {np.median(changes):+.1%}",
    )


def unresolved_speckle(model, data):
    """Cones 2.5 px apart, each with a phase of its own, seen through a pupil that resolves 6 to 12 px."""
    rng, shares = np.random.default_rng(0), []
    for sigma in np.linspace(1.8, 3.6, 10):
        field = np.exp(2j * np.pi * rng.random((300, 300))) * (rng.random((300, 300)) < 1 / 5.4)
        light = np.abs(ndimage.gaussian_filter(field, sigma)) ** 2
        shares.append(
            aocones.detect(light + rng.normal(0, 0.03 * light.std(), light.shape), model=model).gradable_fraction
        )
    return "Simulated speckle from cones too fine to resolve", f"{np.mean(shares):.0%} of it is called gradable"


def speckled_cones(model, data):
    scene = simulate(Retina(width=2300, height=900, spacing_px=14))
    found = aocones.detect(scene.image, model=model)
    cones = np.count_nonzero(found.areas.gradable_at(scene.points.xy))
    return (
        "Simulated large cones that each break into speckle",
        f"{found.count:,} marks for {cones:,} cones; `{found.status}`",
    )


def textured_lesions(model, data):
    scenes = [
        simulate(Retina(modality="split", width=500, height=500, patchy_loss=0.4), seed=seed) for seed in range(30)
    ]
    found = [aocones.detect(scene.image, model=model) for scene in scenes]
    errors = [
        each.count / each.gradable_fraction / len(scene.points) - 1
        for each, scene in zip(found, scenes, strict=True)
        if each.status == "ok"
    ]
    wrong = sum(abs(error) > 0.05 for error in errors)
    return (
        "Simulated split images with lesions",
        f"{len(errors)} of {len(scenes)} `ok`; the density of {wrong} is over 5% off",
    )


def rods(model, data):
    found = [aocones.detect(path, model=model) for path in sorted((data / "schmidt2018/with-rods").glob("*.tif"))]
    ratios = []
    for before, after in list(combinations(found, 2))[::3]:
        change = aocones.compare_visits(before, after)
        ratios.append((len(change.seen_at_both) + len(change.only_after)) / change.count_before)
    return (
        f"{len(ratios)} pairs of images of the Schmidt eye with rods",
        f"the ratio of their counts has an SD of {np.std(ratios, ddof=1):.1%}",
    )


CASES = flips, padding, unresolved_speckle, speckled_cones, textured_lesions, rods
