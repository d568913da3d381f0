"""The tables on `aocones run` in docs/benchmarks.md and docs/speed.md. Every eye is simulated.

python benchmarks/whole_runs.py [rates] [kills] [scaling] -o scratch
"""

import argparse
import csv
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from speed.timing import heading, row, shown

import aocones
from aocones.formats.tables.writing import encode_table

TABLES = "summary", "profiles", "changes", "regions", "lesions", "cohort", "repeatability"
LARGE = {"width": 2120, "height": 1400, "tile_px": 340, "spacing_px": 8, "spacing_growth": 2, "vessels": 2}
"""It gives 40 tiles."""
SMALL = {"width": 380, "height": 380, "tile_px": 200, "spacing_px": 9}
"""It gives 4 tiles."""
COURSES = (
    {},
    {},
    {"lesion_growth_px": 70},
    {"lesion_growth_px": 110},
    {"yearly_loss": 0.04},
    {"yearly_loss": 0.03, "lesion_growth_px": 80},
)


def write_study(folder, courses, seed=0, **settings):
    """A manifest of an eye for each course. Those that lose no cones are the controls."""
    rows = []
    for own_seed, course in enumerate(courses, seed):
        eye = {"modality": "pair", "visits": 3, "seed": own_seed} | settings | course
        with aocones.simulate_study(folder / f"S{own_seed}", **eye).manifest.open() as file:
            group = "patient" if course else "control"
            rows += [
                each | {"folder": f"S{own_seed}/{each['folder']}", "group": group} for each in csv.DictReader(file)
            ]
    (folder / "study.csv").write_bytes(encode_table(rows))
    return folder / "study.csv"


def tables_in(results):
    return {name: path.read_text() for name in TABLES if (path := results / f"{name}.csv").is_file()}


def start(manifest, results, *options):
    call = [sys.executable, "-m", "aocones", "run", manifest, "-o", results, *options]
    return subprocess.Popen(list(map(str, call)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, process_group=0)


def timed(manifest, results):
    """The seconds that the command takes, and the most memory that any one of its processes holds."""
    began, command = time.perf_counter(), start(manifest, results)
    errors = command.stderr.read()
    _, status, usage = os.wait4(command.pid, 0)
    assert status == 0, errors
    return time.perf_counter() - began, 1024 * usage.ru_maxrss


def killed_runs(manifest, folder, kills, longest_wait, *options, seed=0):
    """Kills the command and its workers at random moments, and starts it again. Yields each folder that it finishes."""
    moments, finished = random.Random(seed), 0
    while True:
        with start(manifest, results := folder / f"killed-{finished}", *options) as command:
            with suppress(subprocess.TimeoutExpired):
                assert (
                    b"Traceback"
                    not in command.communicate(timeout=moments.uniform(0, longest_wait) if kills else None)[1]
                )
            if command.poll() is None:
                os.killpg(command.pid, signal.SIGKILL)
                kills -= 1
                continue
        assert command.returncode == 0
        yield results
        finished += 1
        if not kills:
            return


def true_rate(manifest, subject, results):
    """In percent a year, from the true cones of the eye's area that the first montage covers."""
    first = results.summary.query("subject == @subject").iloc[0]
    size = np.array(results.detection(first["image"]).points.shape[::-1])
    files = sorted(manifest.parent.glob(f"*/{subject}-*.csv"))
    places = [np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1)) for path in files]
    middle = np.array([LARGE["width"], LARGE["height"]]) / 2
    # The tiles' ragged edge leaves a little of the montage's box bare.
    half = size / 2 * np.sqrt(results.detection(first["image"]).areas.imaged_px / size.prod())
    counts = np.array([(np.abs(xy - middle) < half).all(axis=1).sum() for xy in places])
    return np.polyfit(range(len(counts)), 100 * counts / counts[0], 1)[0]


def rates(folder, seed):
    manifest = write_study(folder, COURSES, seed, fovea=True, **LARGE)
    took, peak = timed(manifest, folder / "results")
    results, began = aocones.open_results(folder / "results"), time.perf_counter()
    for tile in sorted(folder.glob("S*/tiles/*/*/*.tif")):
        aocones.detect(tile)
    detecting = time.perf_counter() - began
    heading("Simulated eye", "True rate", "Measured rate and limits", "Verdicts", "Lesion's area, over the true one")
    for course, (subject, own) in zip(COURSES, results.changes.groupby("subject", sort=False), strict=True):
        last, true_area = own.iloc[-1], np.pi * (2 * course.get("lesion_growth_px", 0)) ** 2
        rate = "{rate_percent_per_year:+.2f} ({rate_low:+.2f} to {rate_high:+.2f})".format(**last)
        area = f"{last['lost_area_px'] / true_area:.2f}" if true_area else ""
        row(course, f"{true_rate(manifest, subject, results):+.2f}", rate, ", ".join(own["verdict"]), area)
    heading("Job", "Time, and the most memory of one process")
    row("`run`", shown(took, peak))
    row("`detect` on each tile", f"{shown(detecting)}; `run` takes {took / detecting:.1f} times as long")
    row("`run` again", shown(*timed(manifest, folder / "results")))


def kills(folder, seed):
    manifest = write_study(folder, ({}, {"lesion_growth_px": 30}, {"yearly_loss": 0.05}), seed, **SMALL)
    took, _ = timed(manifest, folder / "unbroken")
    same = [
        tables_in(each) == tables_in(folder / "unbroken")
        for each in killed_runs(manifest, folder, 10, 0.7 * took, "--workers", 2, seed=seed)
    ]
    row("Killed at 10 random moments", f"{sum(same)} of {len(same)} finished runs have the unbroken run's tables")


def scaling(folder, seed):
    heading("Eyes of 3 visits and 4 tile pairs", "Time, and the most memory of one process")
    for eyes in (4, 40):
        courses = ({}, {"lesion_growth_px": 30}) * (eyes // 2)
        row(eyes, shown(*timed(write_study(folder / str(eyes), courses, seed, **SMALL), folder / f"{eyes}-results")))


def main():
    tests = {test.__name__: test for test in (rates, kills, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", default=list(tests))
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.tests:
        shutil.rmtree(folder := options.output / f"whole-run-{name}", ignore_errors=True)
        tests[name](folder, options.seed)


if __name__ == "__main__":
    main()
