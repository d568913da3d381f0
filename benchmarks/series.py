"""The tables on following an eye in docs/benchmarks.md.

python benchmarks/series.py DATA [growing] [healthy] [many] [montages]

Lesions are simulated: discs erased from real images, which are then turned and shifted.
"""

import argparse
import time
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import fields
import numpy as np
import tifffile
from scipy.ndimage import map_coordinates

import aocones
from aocones.manifest import cunefare

UM_PER_PX = 0.5
"""Given for images that come with no scale. No figure here depends on it."""
COURSES = {"new": (0, 60, 150, 300), "present from the start": (100, 200, 300, 400)}
"""How many cones a disc has taken at each visit."""
EDGES = {"a sharp edge": [0.1], "a fading edge": [4, 8]}
"""Widths in pixels. Cones in a fading edge are only dimmed, and the disc's own area is taken to the edge's middle."""
FIRST_DAY, A_YEAR = date(2020, 1, 1), timedelta(days=365.25)


def row(test, measured):
    print(f"| {test} | {measured} |", flush=True)


def write_study(folder, images):
    """A manifest of one eye. `images` holds a date and pixels for each."""
    lines = ["image,subject,eye,date,um_per_px"]
    for number, (day, pixels) in enumerate(images):
        tifffile.imwrite(folder / f"{number}.tif", pixels)
        lines.append(f"{number}.tif,S1,OD,{day},{UM_PER_PX}")
    (folder / "study.csv").write_text("\n".join(lines))
    return folder / "study.csv"


def compared(images):
    with TemporaryDirectory() as folder:
        return aocones.compare_study(write_study(Path(folder), images), Path(folder, "out"), workers=1)


def turned_and_shifted(pixels, rng):
    matrix = cv2.getRotationMatrix2D(np.array(pixels.shape[::-1]) / 2, rng.uniform(-5, 5), 1)
    matrix[:, 2] += rng.uniform(-20, 20, 2)
    return cv2.warpAffine(pixels, matrix, pixels.shape[::-1], flags=cv2.INTER_CUBIC)


def growing_lesion(pixels, cones_lost, rng, edges_px=(0.1, 4, 8)):
    """Yearly visits of one image, with a disc of so many cones erased at each, and the discs' areas in mm²."""
    found = aocones.detect(pixels)
    centre = np.median(found.points.xy, axis=0) + rng.uniform(-20, 20, 2)
    radii = np.r_[0, np.sort(np.hypot(*(found.points.xy - centre).T))][list(cones_lost)]
    ground, images = fields.dark_ground(pixels, np.median(found.sizes), rng), []
    for year, radius in enumerate(radii):
        own = fields.with_disc(pixels, centre, radius, ground, rng, edges_px) if radius else pixels
        images.append((FIRST_DAY + year * A_YEAR, turned_and_shifted(own, rng) if year else own))
    return images, np.pi * (radii * UM_PER_PX / 1000) ** 2


def schmidt_eyes(data):
    """Each healthy eye's images, by the day on which they were taken."""
    eyes = defaultdict(lambda: defaultdict(list))
    for path in sorted((data / "schmidt2018").rglob("*.tif")):
        eye, _, _, taken = path.name.split("_")[1:5]
        eyes[eye][datetime.strptime(taken, "%d%b%Yx%H%M%S").date()].append(aocones.read_image(path).pixels)
    return dict(sorted(eyes.items()))


def healthy_series(days, rng):
    """One image from each of up to four days, set a year apart."""
    chosen = sorted(rng.choice(list(days), min(4, len(days)), replace=False))
    return [(FIRST_DAY + at * A_YEAR, days[day][rng.integers(len(days[day]))]) for at, day in enumerate(chosen)]


def real_images(data):
    paths = [*sorted(data.glob("schmidt2018/**/*.tif"))[::3], *sorted(data.glob("chen2016/aoslo/*confocal*007[012]*"))]
    paths += [*data.glob("fovea/*.tif"), *sorted(data.glob("chen2016/canon/*.tif"))]
    images = [aocones.read_image(path).pixels for path in paths]
    return [each if each.dtype == np.uint8 else fields.to_bytes(each.astype(float)) for each in images]


def spread(errors):
    errors = 100 * np.array(errors, float)
    known, within = errors[np.isfinite(errors)], np.sum(np.abs(errors) <= 15)
    extremes = f"from {known.min():+.1f} to {known.max():+.1f}%"
    counts = f"{within} of {len(errors)} within 15%, {len(errors) - len(known)} withheld"
    return f"{counts}; median {np.median(known):+.1f}%, {extremes}"


def growing(data, rng):
    for (course, cones_lost), (edge, edges_px) in product(COURSES.items(), EDGES.items()):
        name = f"{course}, with {edge}"
        lost, explained, growth, root_growth, held = [], [], [], [], []
        for pixels in real_images(data):
            images, areas = growing_lesion(pixels, cones_lost, rng, edges_px)
            results = compared(images)
            changes = results.changes
            errors = changes["lost_area_mm2"].astype(float) / (areas[1:] - areas[0]) - 1
            overlap = changes["area_mm2"] / (1 - changes["unsettled_fraction"] - changes["not_compared_fraction"])
            if_lost = errors + changes["unsettled_fraction"] * overlap / (areas[1:] - areas[0])
            lost, explained = lost + list(errors), explained + list(if_lost[errors < -0.15] > -0.15)
            lesions = results.study.eyes[0].lesions if results.study.eyes else ()
            rates = (lesions[0].growth, lesions[0].root_growth) if lesions else (None, None)
            for errors, rate, truths in zip((growth, root_growth), rates, (areas, np.sqrt(areas)), strict=True):
                truth = np.polyfit(range(len(areas)), truths, 1)[0]
                errors.append(rate.value / truth - 1 if rate else np.nan)
                held += [rate.low <= truth <= rate.high] if rate else []
        for figure, errors in (("lost area", lost), ("growth", growth), ("growth of the root", root_growth)):
            row(f"A lesion that is {name}: {figure}", spread(errors))
        row("Lost areas that are too small, with the rest called unsettled", f"{sum(explained)} of {len(explained)}")
        row("Intervals of growth that hold the truth", f"{sum(held)} of {len(held)}")


def healthy(data, rng):
    for eye, days in schmidt_eyes(data).items():
        studies = [compared(healthy_series(days, rng)) for _ in range(4 if len(days) < 4 else 30)]
        courses = [course for each in studies for course in each.study.eyes]
        rates = [rate for course in courses if (rate := course.regions[0].course.rate)]
        fates = sum((Counter(course.fates) for course in courses), Counter())
        row(
            f"Schmidt {eye}: series with a lesion",
            f"{sum(bool(len(each.lesions)) for each in studies)} of {len(studies)}",
        )
        row(
            "Rates whose interval excludes zero",
            f"{sum(not each.low <= 0 <= each.high for each in rates)} of {len(rates)}",
        )
        row("Fates of the cones", ", ".join(f"{name} {count / fates.total():.2%}" for name, count in fates.items()))


def many(data, rng):
    """Real crops of different places stand for one eye's tiles, each imaged at two visits."""
    sites = defaultdict(list)
    for entry in cunefare.CONFOCAL.entries(data / "cunefare2017", "Validation"):
        sites[tuple(entry.image.name.split("_")[:3])].append(aocones.read_image(entry.image).pixels)
    for count in (14, 28, 56, 112):
        images = [(FIRST_DAY + at * A_YEAR, site[at]) for site in list(sites.values())[: count // 2] for at in (0, 1)]
        with TemporaryDirectory() as folder:
            manifest, output, times = write_study(Path(folder), images), Path(folder, "out"), [time.perf_counter()]
            results = aocones.compare_study(manifest, output, workers=1)
            times.append(time.perf_counter())
            aocones.report_study(output)
            first, again = np.diff([*times, time.perf_counter()])
        matched = sum(int(each.before[:-4]) + 1 == int(each.after[:-4]) for each in results.study.pairs if each.figures)
        row(
            f"{count} images of one eye",
            f"compare {first:.1f} s, report {again:.1f} s; {matched} of {count // 2} places matched",
        )


def drawn_montage(xy, light, side, rng):
    is_inside = ((xy > 2) & (xy < side - 3)).all(axis=1)
    xy, light, pixels = xy[is_inside], light[is_inside], np.zeros((side, side), np.float32)
    corners = np.floor(xy).astype(int)
    for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
        np.add.at(pixels, tuple((corners + corner).T[::-1]), light * (1 - np.abs(xy - corners - corner)).prod(axis=1))
    pixels = 1500 * cv2.GaussianBlur(pixels, (0, 0), 1.45) + 20 + 3 * rng.standard_normal(pixels.shape, np.float32)
    return pixels.clip(1, 255).astype(np.uint8)


def montage_pair(side, lesion_radius, drift, rng):
    """A fovea in jittered rows, and the same with a lesion, turned and bent by an SD of `drift` px."""
    columns, rows = np.mgrid[-side // 10 : side // 10, -side // 10 : side // 10].reshape(2, -1)
    places = columns + rows % 2 / 2 + 0.866j * rows + rng.normal(0, 0.1, (len(rows), 2)) @ (1, 1j)
    places *= 11 - 6.5 * 60 * np.log1p(np.abs(places) / 60) / np.abs(places)
    light, is_kept = rng.lognormal(0, 0.25, len(places)), np.abs(places - 0.15 * side) > lesion_radius
    grid = np.array([places.real, places.imag]) / 1500 + side / 3000
    bend = sum(
        unit * map_coordinates(rng.normal(0, drift, (2 + side // 1500,) * 2), grid, mode="nearest") for unit in (1, 1j)
    )
    later = (places * np.exp(0.03j) + bend + 40 - 25j)[is_kept], (light * rng.lognormal(0, 0.2, len(light)))[is_kept]
    return [
        drawn_montage(np.column_stack([at.real, at.imag]) + side / 2, own, side, rng)
        for at, own in ((places, light), later)
    ]


def montages(data, rng):
    from speed.timing import python, shown

    for side in (5000, 10_000):
        with TemporaryDirectory() as folder:
            manifest = write_study(
                Path(folder), zip((FIRST_DAY, FIRST_DAY + A_YEAR), montage_pair(side, 400, 25, rng), strict=True)
            )
            output = Path(folder, "out")
            counting = python("-m", "aocones", "count", manifest, "-o", output, "--workers", 1)[:2]
            comparing = python("-m", "aocones", "compare", output)[:2]
            results = aocones.open_results(output)
            error = results.changes["lost_area_px"][0] / (np.pi * 400**2) - 1
        figures = f"count {shown(*counting)}; compare {shown(*comparing)}; lost area {error:+.1%}"
        row(f"Two simulated montages of {side:,} px, {results.summary['count'][0]:,} cones", figures)


def main():
    tests = {test.__name__: test for test in (growing, healthy, many, montages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tests", nargs="*", default=list(tests))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.tests:
        tests[name](options.data, np.random.default_rng(options.seed))


if __name__ == "__main__":
    main()
