"""How quickly the review page answers on a simulated eye of about 250 stitched tiles, in headless Chromium."""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import tifffile
from playwright.sync_api import sync_playwright

import aocones
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.simulation.tiles import Tiling, cut_tiles

SIDE, TILE = 6000, 500
# Presses a key, and gives the milliseconds until any edit is on the disk, and until all that follows is drawn.
TIME_A_KEY = """(key) => new Promise((done) => {
  const started = performance.now();
  let savedAfter = null;
  dispatchEvent(new KeyboardEvent("keydown", { key }));
  const observer = new MutationObserver(() => {
    if (saved.textContent === "Saving…") return;
    savedAfter ??= performance.now() - started;
    if (view.ariaBusy !== "false") return;
    observer.disconnect();
    done([savedAfter, performance.now() - started]);
  });
  observer.observe(saved, { childList: true });
  observer.observe(view, { attributeFilter: ["aria-busy"] });
})"""


def stitched_eye(scratch):
    """It is kept, since making it takes minutes."""
    if not (scratch / "eye/profiles.csv").is_file():
        (scratch / "tiles").mkdir(parents=True, exist_ok=True)
        eye = simulate(Retina(width=SIDE, height=SIDE, vessels=4)).image.pixels
        for number, tile in enumerate(cut_tiles([eye], Tiling(tile_px=TILE))):
            tifffile.imwrite(scratch / f"tiles/{number:04}.tif", tile.pixels[0])
        aocones.stitch_study(scratch / "tiles", scratch / "eye", um_per_px=0.45)
        centre = SIDE / 2, SIDE / 2
        aocones.map_study(scratch / "eye", scratch / "eye", eye="OD", fovea=centre, eccentricities="0.25,0.5,1mm")
    shutil.rmtree(scratch / "eye/edits", ignore_errors=True)
    return scratch / "eye"


def measure(page, address):
    """Milliseconds, by what was timed."""
    started = time.perf_counter()
    page.goto(address)
    page.wait_for_selector("#view[aria-busy=false]")
    times = {"The montage opens": [1000 * (time.perf_counter() - started)]}
    print(page.inner_text("#count"), "cones")
    windows = page.locator("#windows li").count()
    times["A window is on screen"] = [page.evaluate(TIME_A_KEY, "w")[1] for _ in range(windows)]
    page.keyboard.press("ArrowRight")
    while page.inner_text("#saved") == "":
        page.keyboard.press("ArrowRight")
        page.keyboard.press("d")
        page.wait_for_selector("#view[aria-busy=false]")
    page.wait_for_timeout(500)
    saved, shown = zip(*(page.evaluate(TIME_A_KEY, key) for key in "zd" * 30), strict=True)
    assert page.inner_text("#saved") == "✓ Saved"
    return times | {"An edit is saved": saved, "Its figures are shown": shown}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a scratch folder")
    scratch = parser.parse_args().output
    command = [sys.executable, "-m", "aocones", "review", stitched_eye(scratch), "--no-browser"]
    print(len(list(scratch.glob("tiles/*"))), "simulated tiles")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = chromium.new_page(viewport={"width": 1300, "height": 800})
            times = measure(page, re.search(r"http\S+", server.stdout.readline())[0])
        finally:
            server.kill()
    print("| Step | Times | Median, ms | Slowest, ms |\n|---|---|---|---|")
    for step, each in times.items():
        print(f"| {step} | {len(each)} | {statistics.median(each):,.0f} | {max(each):,.0f} |")
