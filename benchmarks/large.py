"""The figures on large inputs of docs/benchmarks.md. All images are simulated.

python benchmarks/large.py SCRATCH [topography] [scale] [metrics] [batch]
"""

import csv
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import tifffile
from scipy.spatial import Delaunay

import aocones
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate


def command(*arguments):
    """Seconds and peak GB."""
    shutil.rmtree(arguments[arguments.index("-o") + 1], ignore_errors=True)
    started = time.perf_counter()
    # A child's peak starts from its parent's, so a small process stands between.
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)"
    script += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    call = [sys.executable, "-c", script, sys.executable, "-m", "aocones", *map(os.fspath, arguments)]
    peak_kb = int(subprocess.run(call, check=True, capture_output=True).stdout)
    return time.perf_counter() - started, peak_kb * 1024 / 1e9


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def topography(scratch):
    """10° across, with spacing that grows in a straight line from 3 to 12 µm."""
    side, um_per_px = 4850, 0.6
    retina = Retina(width=side, height=side, spacing_px=5, spacing_growth=4, fovea=True, vessels=2)
    if not (image := scratch / "topography.tif").exists():
        tifffile.imwrite(image, simulate(retina, seed=5).image.pixels)
    options = "--um-per-px", str(um_per_px), "--eye", "OD", "--eccentricities", "0.25,0.5,1mm"
    command("map", image, "-o", scratch / "topography", *options)
    whole, bands = rows(scratch / "topography/summary.csv")[0], rows(scratch / "topography/profiles.csv")
    eccentricity, density = (
        np.array([float(row[name]) for row in bands]) for name in ("eccentricity_mm", "density_per_mm2")
    )
    spacing_um = um_per_px * (5 + 15 * 1000 * eccentricity / um_per_px / (side / 2**0.5))
    errors = np.abs(density * 3**0.5 / 2e6 * spacing_um**2 - 1)[[row["status"] == "ok" for row in bands]]
    miss = um_per_px * np.hypot(float(whole["fovea_x"]) - side / 2, float(whole["fovea_y"]) - side / 2)
    spread = f"median {np.median(errors):.1%}, worst {errors.max():.1%}"
    print(f"| Profile | {np.sum(errors < 0.03)} of {len(errors)} `ok` bands within 3%; {spread} |")
    print(f"| Foveal centre | {miss:.1f} µm off |")


def scale(scratch):
    measured = []
    tile = (simulate(Retina(width=2000, height=2000, spacing_px=10), seed=3).image.pixels >> 8).astype(np.uint8)
    for side in (2000, 20_000):
        if not (image := scratch / f"{side}.tif").exists():
            tifffile.imwrite(image, np.pad(tile, (0, side - 2000), mode="symmetric"), compression="zlib")
        seconds, peak = command("map", image, "-o", scratch / str(side), "--um-per-px", "0.5")
        measured.append(seconds / side**2)
        count = int(rows(scratch / f"{side}/summary.csv")[0]["count"])
        print(
            f"| `map`, {side:,} px, {count:,} cones | {seconds:.1f} s, {peak:.2f} GB;"
            f" {measured[-1] / measured[0]:.2f}× the time per pixel |"
        )


def metrics(scratch):
    rows, columns = np.mgrid[:1000, :1000]
    xy = np.column_stack([(10 * columns + rows % 2 * 5).ravel(), 8.66 * rows.ravel()])
    xy += np.random.default_rng(0).normal(0, 1.2, xy.shape)
    times = []
    for work in (lambda: Delaunay(xy), lambda: aocones.measure(aocones.Points(xy, (8660, 10_000), 0.5))):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    print(f"| `measure`, a million cones | {times[1]:.1f} s, {times[1] / times[0]:.2f}× `Delaunay` |")


def batch(scratch):
    from playwright.sync_api import sync_playwright

    pixels = (simulate(Retina(width=1200, height=1200), seed=4).image.pixels >> 8).astype(np.uint8)
    for count in (1000, 10_000):
        (folder := scratch / f"crops-{count}").mkdir(exist_ok=True)
        for number in range(count):
            tifffile.imwrite(folder / f"{number}.tif", pixels[number // 100 * 10 :, number % 100 * 10 :][:150, :150])
        seconds, peak = command("count", folder, "-o", output := scratch / f"counted-{count}", "--um-per-px", "0.5")
        counted = sum(row["status"] == "ok" for row in rows(output / "summary.csv"))
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            started = time.perf_counter()
            page.goto((output / "report.html").resolve().as_uri())
            opened = f"the report opens in {time.perf_counter() - started:.1f} s"
        print(f"| `count`, {count:,} crops, {counted:,} `ok` | {seconds:.0f} s, {peak:.2f} GB; {opened} |")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for part in (topography, scale, metrics, batch):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]))
