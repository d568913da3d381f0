"""The report and the review page, in headless Chromium. Memory is the review server's."""

import re
import shutil
import statistics
import subprocess
import sys
import time

from inputs import SIZES
from playwright.sync_api import sync_playwright
from timing import heading, row, seconds, shown, watching_memory

TIME_AN_EDIT = """(key) => new Promise((done) => {
  const [saved, started] = [document.getElementById("saved"), performance.now()];
  dispatchEvent(new KeyboardEvent("keydown", { key }));
  new MutationObserver(() => saved.textContent !== "Saving…" && done([saved.textContent, performance.now() - started]))
    .observe(saved, { childList: true });
})"""


def run(inputs):
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        columns = [measure(chromium.new_page(), inputs.results / size) for size in SIZES]
    heading("Browser", *map(str.title, SIZES))
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


def measure(page, results):
    (report,) = seconds(lambda: page.goto((results / "report.html").resolve().as_uri()), repeats=1)
    shutil.rmtree(results / "edits", ignore_errors=True)
    review, started = [sys.executable, "-m", "aocones", "review", results, "--no-browser"], time.perf_counter()
    with subprocess.Popen(review, stdout=subprocess.PIPE, text=True) as server, watching_memory(server.pid) as memory:
        try:
            address, listening = re.search(r"http\S+", server.stdout.readline())[0], time.perf_counter()
            page.goto(address)
            page.wait_for_selector("#view[aria-busy=false]")
            drawn = time.perf_counter()
            edits = time_edits(page, zooms=5 * (results.name in ("frame", "montage")))
        finally:
            server.kill()
    page.close()
    return {
        "The report opens": shown(report),
        "`review` starts": shown(listening - started, max(memory)),
        "Its first picture": shown(drawn - listening),
        "An edit is saved: median, slowest": f"{shown(statistics.median(edits))}, {shown(max(edits))}",
    }


def time_edits(page, zooms):
    """As near as a grader works: a crop's worth of cones."""
    while page.locator("#place").inner_text():
        page.keyboard.press("+")
        page.wait_for_selector("#view[aria-busy=false]")
    for _ in range(zooms):
        page.keyboard.press("+")
    page.wait_for_timeout(1500)
    while not page.locator("#saved").inner_text():
        page.keyboard.press("ArrowRight")
        page.keyboard.press("d")
    answers = []
    for key in "zd" * 15:
        page.get_by_text("✓ Saved").wait_for()
        page.wait_for_selector("#view[aria-busy=false]")
        answers.append(page.evaluate(TIME_AN_EDIT, key))
    assert {text for text, _ in answers} == {"✓ Saved"}, answers
    return [milliseconds / 1000 for _, milliseconds in answers]
