"""How long the report of a large simulated study takes to write, and to open in headless Chromium.

python benchmarks/report.py -o scratch [--eyes 100]
"""

import argparse
import shutil
import statistics
import time
from pathlib import Path

import numpy as np
import tifffile
from playwright.sync_api import sync_playwright

import aocones
from aocones.publish.report.writing import write_report
from aocones.results.writer import Call, ResultsWriter
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

SIDE, VISITS, REPEATS = 400, 3, 5
UNTIL_DRAWN = """() => new Promise((done) =>
  requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))))"""


def write_study(folder, eyes):
    """Two eyes a subject. Every other subject is a patient, in whom a lesion grows."""
    folder.mkdir(parents=True, exist_ok=True)
    lines, (rows, columns) = ["image,subject,eye,date,group,eccentricity_mm,source"], np.indices((SIDE, SIDE))
    for eye in range(eyes):
        rng, subject = np.random.default_rng(eye), eye // 2
        healthy = simulate(Retina(width=SIDE, height=SIDE, spacing_px=rng.uniform(10, 12)), seed=eye).image.pixels
        distance, growth = np.hypot(*(np.array([columns, rows]).T - rng.uniform(150, 250, 2)).T), rng.uniform(15, 40)
        for visit in range(VISITS):
            is_lost = distance < subject % 2 * growth * (visit + 1)
            noise = rng.normal(0, 0.1 * healthy.std(), healthy.shape)
            pixels = np.where(is_lost, np.quantile(healthy, 0.2), healthy) + noise
            tifffile.imwrite(folder / (name := f"{eye}-{visit}.tif"), pixels.clip(0, 65535).astype(np.uint16))
            who = f"S{subject + 1},{('OD', 'OS')[eye % 2]},{2022 + visit}-05-01,{('control', 'patient')[subject % 2]}"
            lines.append(f"{name},{who},0.5,simulated")
    (folder / "study.csv").write_text("\n".join(lines))
    return folder / "study.csv"


def seconds_to_open(report):
    """From asking for the page to its first drawing once it has all loaded, each time in a new window.

    With it comes the processor time of the page's main thread, which other work on the machine changes less.
    """
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(REPEATS):
            page = browser.new_page()
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(report.resolve().as_uri())
            seconds = page.evaluate(UNTIL_DRAWN)
            metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
            yield seconds, metrics["ThreadTime"]
            page.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--eyes", type=int, default=100)
    options = parser.parse_args()
    folder = options.output / f"{options.eyes}-eyes"
    if not (folder / "report.html").is_file():
        aocones.compare_study(write_study(options.output / "images", options.eyes), folder, um_per_px=0.5)
    study = aocones.open_results(folder).study
    with ResultsWriter(folder, Call("report")) as writer:
        started = time.perf_counter()
        write_report(study, writer)
        writing = time.perf_counter() - started
    times, thread_times = zip(*seconds_to_open(folder / "report.html"), strict=True)
    megabytes = (folder / "report.html").stat().st_size / 1e6
    print(f"{options.eyes} simulated eyes, {VISITS} visits each: a report of {megabytes:.1f} MB")
    print(f"Written, with its figures, in {writing:.1f} s")
    print(f"Opens in {statistics.median(times):.2f} s (median of {REPEATS}; slowest {max(times):.2f} s)")
    print(f"The page's main thread works for {statistics.median(thread_times):.2f} s")


if __name__ == "__main__":
    main()
