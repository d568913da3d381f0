"""Speed as ratios from one run, on an otherwise idle machine.

python benchmarks/speed.py [CUNEFARE_CLONE]
"""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from skimage.feature import blob_log

import aocones
from aocones.io import cunefare
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

SIDE = 1500


def seconds(*jobs, repeats=7):
    """Each job's median time. They take turns, so a slow spell falls on all of them."""
    times = []
    for _ in range(repeats + 1):
        for job in jobs:
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
    return np.median(np.reshape(times, (-1, len(jobs)))[1:], axis=0)


def frames(clone):
    if clone:
        for collection, crop in ((cunefare.CONFOCAL, 150), (cunefare.SPLIT, 150)):
            entries = collection.entries(clone, "Validation")
            crops = [aocones.read_image(entry.image).pixels[:crop, :crop] for entry in entries]
            picks = np.linspace(0, len(crops) - 1, 100).astype(int).reshape(10, 10)
            yield f"Real {collection.name} crops, tiled", np.block([[crops[pick] for pick in row] for row in picks])
    for name, settings in {
        "confocal": {},
        "flood": {"modality": "flood", "spacing_px": 12},
        "confocal, half lost": {"patchy_loss": 0.5},
        "fovea, 5 to 10 px spacing": {"fovea": True, "spacing_px": 5, "spacing_growth": 2},
    }.items():
        yield f"Simulated {name}", simulate(Retina(width=SIDE, height=SIDE, **settings)).image.pixels


def against_blob_log(name, pixels):
    # The threshold at which blob_log's count comes nearest to ours; its default of 0.2 finds few cones.
    count, scaled = aocones.detect(pixels).count, pixels / pixels.max()
    threshold = min(
        (0.005, 0.01, 0.02, 0.05, 0.1), key=lambda each: abs(len(blob_log(scaled, 1.5, 3, 4, each)) - count)
    )
    ours, theirs = seconds(lambda: aocones.detect(pixels), lambda: blob_log(scaled, 1.5, 3, 4, threshold))
    print(f"| {name} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f}× |", flush=True)


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def through_the_command(folder):
    crops = [simulate(Retina(width=150, height=150), seed=seed).image.pixels for seed in range(300)]
    for number, crop in enumerate(crops):
        tifffile.imwrite(folder / f"{number}.tif", crop)
    runs = itertools.count()

    def count(source):
        """Into a new folder each time, or it would resume."""
        return lambda: python("-m", "aocones", "count", source, "-o", folder.parent / f"results-{next(runs)}")()

    imports = python("-c", "import numpy, scipy.spatial, aocones.detection.runtime")
    for name, job, baseline, reference in (
        ("`--help`", python("-m", "aocones", "--help"), "importing the libraries", imports),
        ("`count`, one 150 px crop", count(folder / "0.tif"), "importing the libraries", imports),
        ("`count`, 300 crops", count(folder), "`detect`", lambda: [aocones.detect(crop) for crop in crops]),
    ):
        ours, base = seconds(job, reference, repeats=2)
        print(f"| {name} | {ours:.2f} s | {ours / base:.1f}× {baseline} |", flush=True)


if __name__ == "__main__":
    print("| Array to points, 1,500 × 1,500 px | `detect` | `blob_log` | Speed-up |\n|---|---|---|---|")
    for frame in frames(Path(sys.argv[1]) if sys.argv[1:] else None):
        against_blob_log(*frame)
    print("\n| Command, on simulated images | Time | Ratio |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "crops").mkdir()
        through_the_command(Path(scratch) / "crops")
