"""The table of docs/pairs.md: confocal and split images read together.

python benchmarks/pairs.py DATA [PART...]
"""

import argparse
import logging
import re
from functools import partial
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np
from dark_cones import DIMMINGS, dimmed
from speed.timing import heading, row, seconds

import aocones
from aocones.core.neighbours import quick_tree
from aocones.core.scale import UM_PER_DEGREE
from aocones.core.traits import ConeClass
from aocones.manifest import cunefare
from aocones.registration.register import register
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate_pair
from aocones.visits.visit import Visit


def real_pairs(data, pattern="*"):
    """By a short name, the confocal and the split pixels."""
    found = {}
    for path in sorted(data.glob(f"chen2016/aoslo/*confocal{pattern}")) + sorted(
        data.glob(f"shrew/*confocal{pattern}")
    ):
        video, frame = re.search(r"_(\d{4})_ref_(\d+)_", path.name).groups()
        name = f"Chen {video}" if path.parent.name == "aoslo" else f"shrew {video}/{frame}"
        split = path.with_name(path.name.replace("confocal", "split_det"))
        found[name] = tuple(aocones.read_image(each).pixels for each in (path, split))
    return found


def dimming(detect, data):
    """Cones are dimmed wherever the pair has them, in three ways. A cell gives the range over those."""
    shares, rng = (0.1, 0.2, 0.5), np.random.default_rng(0)
    counts = "Count where split is gradable", "Whole count"
    heading("Pair", "Split gradable", "Dark", *(f"Rise, {share:.0%} dimmed" for share in shares), *counts)
    for name, (confocal, split) in real_pairs(data).items():
        clean, areas = detect(confocal, paired=split), detect(split).areas
        rises, changes = [], []
        for share, style in product(shares, DIMMINGS[:3]):
            chosen = rng.permutation(clean.count) < share * clean.count
            found = detect(dimmed(confocal, clean.points.xy, clean.sizes, chosen, style), paired=split)
            rises.append(100 * (found.dark_fraction - clean.dark_fraction))
            after, before = (np.count_nonzero(areas.gradable_at(each.points.xy)) for each in (found, clean))
            changes.append((after / before - 1, found.count / clean.count - 1))
        row(
            name,
            f"{areas.gradable_fraction:.0%}",
            f"{clean.dark_fraction:.1%}",
            *(f"{min(each):.0f} to {max(each):.0f}" for each in np.reshape(rises, (len(shares), -1))),
            *(f"{max(each, key=abs):+.1%}" for each in np.transpose(changes)),
        )


def achromatopsia(detect, data):
    heading("Simulated dark cones among rods", "Joint count", "Confocal alone", "Dark", "`ok`", "Worst of those")
    for label, settings in (
        ("a full mosaic", {}),
        ("half of the cones lost", {"diffuse_loss": 0.5}),
        ("few, enlarged cones", {"diffuse_loss": 0.8, "enlargement": 1.4}),
    ):
        results = []
        for seed in range(10):
            confocal, split = simulate_pair(Retina(spacing_px=16, rods=True, dark_cones=1, **settings), seed=seed)
            joint, alone = detect(confocal.image, paired=split.image), detect(confocal.image)
            cones = max(1, np.count_nonzero(joint.areas.gradable_at(split.points.xy)))
            dark = np.nan if joint.dark_fraction is None else joint.dark_fraction
            results.append((joint.count / cones - 1, alone.count / cones - 1, dark, joint.status == "ok"))
        joint, alone, dark, ok = np.transpose(results)
        spans = (f"{np.nanmin(each):+.1%} to {np.nanmax(each):+.1%}" for each in (joint, alone))
        row(
            label,
            *spans,
            f"{np.nanmin(dark):.0%} to {np.nanmax(dark):.0%}",
            f"{ok.sum():.0f} of 10",
            f"{max(joint[ok > 0], key=abs):+.1%}",
        )


def shared(first, second, warp):
    """Which cones of each lie well inside what both can grade."""

    def within(own, other, move):
        steps = 20 * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
        sides = (own, own.points.xy), (other, move(own.points.xy))
        return np.all([Visit(each).shows(xy + step) for each, xy in sides for step in steps], axis=0)

    return within(first, second, warp.forward), within(second, first, warp.backward)


def overlaps(detect, data):
    """Each two images of one retina, on the part that they share."""
    heading("Images", "Cones", "Joint count", "Confocal alone", "Split alone", "Mean diameter")
    found = {
        name: (detect(confocal, paired=split), detect(confocal), detect(split))
        for name, (confocal, split) in real_pairs(data).items()
    }
    for first, second in combinations(found, 2):
        if first.split("/")[0] != second.split("/")[0] and not first.startswith("Chen"):
            continue
        try:
            warp = register(Visit(found[first][0]), Visit(found[second][0])).warp
        except aocones.AOConesError:
            continue
        parts = [shared(*each, warp) for each in zip(found[first], found[second], strict=True)]
        if min(one.sum() for one, _ in parts) >= 100:
            diameters = [
                np.nanmean(found[name][0].traits.diameters_px[own])
                for name, own in zip((first, second), parts[0], strict=True)
            ]
            changes = [other.sum() / one.sum() for one, other in parts] + [diameters[1] / diameters[0]]
            row(f"{first}, {second}", parts[0][0].sum(), *(f"{each - 1:+.1%}" for each in changes))


def resizing(detect, data):
    zooms = 0.7, 1.4, 2
    heading("Mean diameter", *(f"{zoom}×" for zoom in zooms))

    def mean(pair, zoom):
        smooth = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        confocal, split = (
            cv2.resize(each.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=smooth) for each in pair
        )
        return np.nanmean(detect(confocal, paired=split, um_per_px=0.5 / zoom).diameters_um)

    for name, pair in real_pairs(data).items():
        plain = mean(pair, 1)
        row(name, *(f"{mean(pair, zoom) / plain - 1:+.1%}" for zoom in zooms))


def simulated_diameters(detect, data):
    heading("Simulated diameter, µm", "Mean error", "Worst of 10 images", "Error of one cone, SD", "Dark cones right")
    for diameter in (3, 4.5, 6, 8, 10, 12):
        errors, spreads, right = [], [], []
        for seed in range(10):
            spacing = diameter / 0.97 / 0.45
            retina = Retina(spacing_px=spacing, rods=diameter > 6, dark_cones=0.2)
            confocal, split = simulate_pair(retina, seed=100 * int(diameter) + seed)
            found, truth = detect(confocal.image, paired=split.image), split.traits
            if found.status == "ok":
                nearest = quick_tree(split.points.xy).query(found.points.xy)[1]
                errors.append(np.nanmean(found.traits.diameters_px) / truth.diameters_px.mean() - 1)
                spreads.append(np.nanstd(found.traits.diameters_px / truth.diameters_px[nearest]))
                known = found.traits.classes != ConeClass.UNKNOWN
                right += list((found.traits.classes == truth.classes[nearest])[known])
        worst = f"{max(errors, key=abs):+.1%} of {len(errors)}"
        row(diameter, f"{np.nanmean(errors):+.1%}", worst, f"{np.nanmean(spreads):.0%}", f"{np.mean(right):.1%}")


def training_eyes(detect, data):
    """Tyler (1985) fitted 2.5 (e + 0.2)^(1/3) µm to histology, with e in degrees."""
    heading("Eccentricity", "Crops", "Mean diameter, µm", "Area covered", "Tyler's fit, µm")
    crops = []
    for entry in cunefare.COLLECTIONS[0].entries(data / "cunefare2017", "Training"):
        found = detect(entry.image, um_per_px=entry.scale.um_per_px)
        if (
            offsets := re.findall(r"([\d.]+(?:e\+\d+)?)um [NTSI]", entry.image.stem)
        ) and found.diameters_um is not None:
            covered = np.nanmean(found.diameters_um**2) * np.pi / 4e6 * found.density_per_mm2
            crops.append(
                (np.linalg.norm(np.array(offsets, float)) / UM_PER_DEGREE, np.nanmean(found.diameters_um), covered)
            )
    crops = np.array(crops)
    for low, high in ((1, 3), (3, 5), (5, 7), (7, 11)):
        degrees, diameter, covered = (own := crops[(crops[:, 0] >= low) & (crops[:, 0] < high)]).mean(axis=0)
        row(
            f"{low}° to {high}°",
            len(own),
            f"{diameter:.1f}",
            f"{covered:.0%}",
            f"{2.5 * (degrees + 0.2) ** (1 / 3):.1f}",
        )


def speed(detect, data):
    heading("Pair", "Time over the mean of its two images")
    for name, (confocal, split) in real_pairs(data, "*_007[15]_*").items():
        both, *alone = seconds(
            partial(detect, confocal, paired=split), partial(detect, confocal), partial(detect, split)
        )
        row(name, f"{both / np.mean(alone):.2f}")


PARTS = dimming, achromatopsia, overlaps, resizing, simulated_diameters, training_eyes, speed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", choices=[part.__name__ for part in PARTS])
    parser.add_argument("--model")
    options = parser.parse_args()
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    for part in PARTS:
        if part.__name__ in options.parts or not options.parts:
            part(partial(aocones.detect, model=aocones.load_model(options.model)), options.data)


if __name__ == "__main__":
    main()
