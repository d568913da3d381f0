"""The whole job on one simulated eye of three visits, through each interface."""

import shutil

import browser
from commands import command
from playwright.sync_api import sync_playwright
from timing import heading, python, row, shown

import aocones

EYES = {
    "4 tile pairs": {"width": 380, "height": 380, "tile_px": 200, "lesion_growth_px": 30},
    "40 tile pairs": {"width": 2120, "height": 1400, "tile_px": 340, "lesion_growth_px": 90},
}
_RUN = "import aocones, sys; aocones.run_study(*sys.argv[1:])"


def run(inputs):
    shutil.rmtree(folder := inputs.folder / "studies", ignore_errors=True)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        columns = [measure(chromium, folder / name, settings) for name, settings in EYES.items()]
    heading("A simulated eye", *EYES)
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


def measure(chromium, folder, settings):
    manifest = aocones.simulate_study(folder / "eye", modality="pair", visits=3, seed=2027, **settings).manifest
    return {
        "`run_study`": shown(*python("-c", _RUN, manifest, folder / "by-python")[:2]),
        "`run`": shown(*command("run", manifest, "-o", folder / "results")),
        "`run` again": shown(*command("run", manifest, "-o", folder / "results")),
    } | browser.measure(chromium.new_page(), folder / "results")
