"""Cases in which a count should stay put, or be withheld. They are rows of the robustness benchmark."""

from itertools import combinations

import numpy as np
from scipy import ndimage

import aocones
from aocones.core.points import inside
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

_UNSEEN_SPLIT = "nih2021/2050R*.tif", "chen2016/aoslo/*split*_0075_*.tif", "shrew/*split*_0011_ref_13_*.tif"


def noisy_crops(data):
    """Of any size, from split images with large cones. The bundled model was trained on only the Chen tile."""
    rng = np.random.default_rng(0)
    for pattern in _UNSEEN_SPLIT:
        whole = aocones.read_image(next(data.glob(pattern))).pixels.astype(float)
        for _ in range(20):
            height, width = rng.integers(150, 260, 2)
            top, left = rng.integers(0, np.subtract(whole.shape, (height, width)))
            crop = whole[top : top + height, left : left + width]
            yield crop + rng.normal(0, 0.3 * crop.std(), crop.shape)


def _range_of(counts):
    ranges = [np.ptp(each) / np.mean(each) for each in counts if np.median(each) >= 20]
    median, ninth = np.quantile(ranges, (0.5, 0.9))
    return len(ranges), f"the count ranges over a median {median:.1%}; {ninth:.1%} at the ninth decile", median, ninth


def flips(model, data):
    counts = [
        [aocones.detect(np.rot90(side, turns), model=model).count for side in (crop, crop.T) for turns in range(4)]
        for crop in noisy_crops(data)
    ]
    crops, measured, median, ninth = _range_of(counts)
    return (
        f"{crops} real split crops with simulated noise, flipped and turned",
        measured,
        {"flips": median, "flips_ninth": ninth},
    )


def shifts(model, data):
    """Cutting rows off moves the network's grid on the retina, which flips do not."""
    counts = []
    for crop in noisy_crops(data):
        found = [aocones.detect(crop[at : at - 8, at : at - 8], model=model).points.xy + at for at in range(8)]
        counts.append([np.count_nonzero(inside(xy, crop.shape, 16)) for xy in found])
    _, measured, median, _ = _range_of(counts)
    return "The same crops, moved by up to 7 px and counted in one window", measured, {"shifts": median}


def padding(model, data):
    fovea, changes = aocones.read_image(next((data / "fovea").glob("*.tif"))).pixels, []
    for top, left in np.ndindex(3, 3):
        crop = fovea[260 + 100 * top :][:100, 130 + 100 * left :][:, :100]
        plain, padded = (aocones.detect(each, um_per_px=0.5, model=model) for each in (crop, np.pad(crop, 40)))
        changes.append((padded.density_per_mm2 or 0) / (plain.density_per_mm2 or np.inf) - 1)
    return (
        "Nine 100 px crops of the real fovea, with black padding",
        f"density changes by a median {np.median(changes):+.1%}",
        {"padding": abs(np.median(changes))},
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
    return (
        "Simulated speckle from cones too fine to resolve",
        f"{np.mean(shares):.0%} of it is called gradable",
        {"speckle": np.mean(shares)},
    )


def speckled_cones(model, data):
    scene = simulate(Retina(width=2300, height=900, spacing_px=14))
    found = aocones.detect(scene.image, model=model)
    cones = np.count_nonzero(found.areas.gradable_at(scene.points.xy))
    return (
        "Simulated large cones that each break into speckle",
        f"{found.count:,} marks for {cones:,} cones in the gradable {found.gradable_fraction:.0%}; `{found.status}`",
        {"speckled cones": abs(found.count - cones) / max(cones, 1)},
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
        {"lesions wrong": wrong, "lesions ok": len(errors) / len(scenes)},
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
        {"rods": np.std(ratios, ddof=1)},
    )


CASES = flips, shifts, padding, unresolved_speckle, speckled_cones, textured_lesions, rods
