"""The review page's speed in headless Chromium, on simulated images.

python benchmarks/review.py SCRATCH
"""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import tifffile
from playwright.sync_api import sync_playwright

from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

COMMAND = [sys.executable, "-m", "aocones"]
TIME_AN_EDIT = """(key) => new Promise((done) => {
  const [saved, started] = [document.getElementById("saved"), performance.now()];
  dispatchEvent(new KeyboardEvent("keydown", { key }));
  new MutationObserver(() => saved.textContent !== "Saving…" && done([saved.textContent, performance.now() - started]))
    .observe(saved, { childList: true });
})"""


def measure(browser, results):
    with subprocess.Popen([*COMMAND, "review", results, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address, page = re.search(r"http\S+", server.stdout.readline())[0], browser.new_page()
            started = time.perf_counter()
            page.goto(address)
            page.wait_for_selector("canvas[data-drawn]")
            first = time.perf_counter() - started
            while not page.locator("#count").inner_text() or page.locator("#place").inner_text():
                page.keyboard.press("+")
                page.wait_for_timeout(200)
            # As near as a grader works: a crop's worth of cones.
            for _ in range(5 * (results.name != "150")):
                page.keyboard.press("+")
            page.wait_for_timeout(1500)
            answers = [page.evaluate(TIME_AN_EDIT, key) for key in "az" * 15]
            assert {text for text, _ in answers} == {"✓ Saved"}, answers
            return first, page.locator("#count").inner_text(), [milliseconds for _, milliseconds in answers]
        finally:
            server.kill()


def main():
    scratch = Path(sys.argv[1])
    scratch.mkdir(exist_ok=True)
    tile = (simulate(Retina(width=1500, height=1500, spacing_px=9), seed=3).image.pixels >> 8).astype(np.uint8)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for side in (150, 9200):
            if not (results := scratch / str(side)).exists():
                pixels = np.pad(tile, (0, max(side - 1500, 0)), mode="symmetric")[:side, :side]
                tifffile.imwrite(scratch / f"{side}.tif", pixels, compression="zlib")
                subprocess.run(
                    [*COMMAND, "count", scratch / f"{side}.tif", "-o", results], check=True, capture_output=True
                )
            shutil.rmtree(results / "edits", ignore_errors=True)
            first, count, edits = measure(browser, results)
            print(f"| {count} cones | {first:.2f} s | {np.median(edits):.0f} ms | {max(edits):.0f} ms |")


if __name__ == "__main__":
    main()
