"""Small simulated studies, each made once, and their reports in a browser."""

import csv

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import aocones
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate, simulate_pair

LONG_GROUPS = [f"Retinitis pigmentosa, autosomal dominant, with mutations in {gene}" for gene in ("RHO", "PRPF31")]
GROUPS = [*["control"] * 7, *LONG_GROUPS, "網膜色素変性症"]


def manifest(folder, rows):
    """Each row holds its image's pixels, or the bytes of its file."""
    for row in rows:
        pixels = row.pop("pixels")
        path = folder / row["image"]
        path.write_bytes(pixels) if isinstance(pixels, bytes) else tifffile.imwrite(path, pixels)
    with (folder / "study.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "study.csv"


def erased(pixels, x, y, radius):
    """A disc that has lost its cones, and is as sharp as the rest."""
    rows, columns = np.indices(pixels.shape)
    ground = np.random.default_rng(0).normal(np.quantile(pixels, 0.2), 0.1 * pixels.std(), pixels.shape)
    return np.where(np.hypot(columns - x, rows - y) < radius, ground.clip(0), pixels).astype(pixels.dtype)


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    """60 images of 10 subjects, named as an instrument names them; and a pair, a broken file and two poor images."""
    folder, rows = tmp_path_factory.mktemp("crops"), []
    whole = simulate(Retina(width=700, height=220, spacing_growth=1.3), seed=1).image.pixels
    for at in range(60):
        subject = f"JC_{at // 6:05}"
        name = f"{subject}_790nm_OD_{at:04}_ref_69_lps_20_lbss_10_sr_n_50_cropped_5_1.14e+03um N76.6um S.tif"
        pixels = whole[at : at + 110, 9 * at : 9 * at + 110]
        rows.append({"image": name, "pixels": pixels, "subject": subject, "group": GROUPS[at // 6]})
    blurred = ndimage.gaussian_filter(whole[:, :330], 9)
    confocal, split = simulate_pair(Retina(width=150, height=150, spacing_px=12, dark_cones=0.2), seed=2)
    others = {
        "blink.tif": blurred,
        "half.tif": np.hstack([whole[:, :200], blurred[:, 200:]]),
        "broken.tif": b"not an image",
        "pair_confocal.tif": confocal.image.pixels,
        "pair_split.tif": split.image.pixels,
    }
    rows += [{"image": name, "pixels": each, "subject": "X1", "group": GROUPS[-1]} for name, each in others.items()]
    shared = {"eye": "OD", "date": "2024-03-15", "eccentricity": "0.5 mm T", "um_per_px": 0.5}
    return aocones.count_study(manifest(folder, [row | shared for row in rows]), folder / "out", workers=1)


@pytest.fixture(scope="module")
def montages(tmp_path_factory):
    """Two eyes in two groups. The second has padding where its temporal window belongs."""
    folder = tmp_path_factory.mktemp("montages")
    pixels = simulate(Retina(width=480, height=440, spacing_px=8), seed=3).image.pixels
    images = {"control": pixels, "patient": np.where(np.arange(480) < 58, 0, pixels).astype(pixels.dtype)}
    rows = [
        {"image": f"{name}.tif", "pixels": each, "subject": name[0], "group": name} for name, each in images.items()
    ]
    options = {"eye": "OD", "fovea": (240, 220), "eccentricities": "0,0.08mm", "window_um": 30, "um_per_px": 0.5}
    return aocones.map_study(manifest(folder, rows), folder / "out", workers=1, **options)


@pytest.fixture(scope="module")
def losses(tmp_path_factory):
    """44 eyes, each of which loses a patch between two good images."""
    folder = tmp_path_factory.mktemp("losses")
    first = simulate(Retina(width=200, height=170), seed=4).image.pixels
    visits = {"2023-01-10": first, "2024-01-10": erased(first, 100, 85, 36)}
    rows = [
        {"image": f"P{eye}_{date}.tif", "pixels": pixels, "subject": f"P{eye}", "eye": "OS", "date": date}
        for eye in range(1, 45)
        for date, pixels in visits.items()
    ]
    return aocones.compare_study(manifest(folder, rows), folder / "out", um_per_px=0.5, workers=1)


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Five controls and five patients at three visits. In each patient a lesion appears and grows."""
    folder, rows = tmp_path_factory.mktemp("trial"), []
    for at in range(10):
        group, number = ("control", "patient")[at // 5], at % 5
        first = simulate(Retina(width=230, height=210, spacing_px=9 + number / 4), seed=at).image.pixels
        shared = {"subject": f"{group[0].upper()}{number}", "eye": "OD", "group": group, "eccentricity": "0.5 mm"}
        for visit in range(3):
            pixels = erased(first, 115, 105, bool(visit and at >= 5) * (22 + (10 + number) * visit))
            rows.append(shared | {"image": f"{at}-{visit}.tif", "pixels": pixels, "date": f"{2022 + visit}-06-01"})
    return aocones.compare_study(manifest(folder, rows), folder / "out", um_per_px=0.5, workers=1)


@pytest.fixture
def open_report(browser):
    """Opens a results folder's report. The test fails if the page reports an error or asks for any other file."""
    pages, faults = [], []

    def open_page(results, width=1280, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **options))
        address = (results.folder / "report.html").as_uri()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
