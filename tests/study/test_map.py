"""`aocones map`, on a drawn montage whose topography is a formula."""

import csv
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import aocones
from aocones.core.window import Window
from aocones.detection.blocks import read_in_blocks
from aocones.detection.detect import find_candidates
from aocones.formats.images.reading import open_image
from aocones.mosaic.cells import find_cells
from aocones.mosaic.fovea import find_fovea
from aocones.mosaic.maps import Mapper
from aocones.simulation.packing import Topography, pack

SHAPE, FOVEA, UM_PER_PX = (1300, 1500), (700.0, 620.0), 0.45
TOPOGRAPHY = Topography(SHAPE, FOVEA, 7.5, 15)
LESION, BLUR = np.array([700 + 445, 620]), np.array([700, 620 + 445])
"""0.2 mm to the right of the fovea, and as far below it."""


def true_density(eccentricity_mm):
    return 2e6 / 3**0.5 / (TOPOGRAPHY.spacing(1000 * eccentricity_mm / UM_PER_PX) * UM_PER_PX) ** 2


@pytest.fixture(scope="module")
def montage():
    rng = np.random.default_rng(0)
    xy = pack(rng, TOPOGRAPHY, 0.2)
    xy = xy[Window.of(SHAPE).holds(xy) & (np.abs(xy - LESION).max(axis=1) > 85)]
    spots = np.zeros(SHAPE)
    spots[tuple(np.rint(xy).astype(int).T[::-1])] = rng.lognormal(0, 0.2, len(xy))
    pixels = 25 * ndimage.gaussian_filter(spots, 1.9)
    blurred = ndimage.gaussian_filter(1.0 * (np.hypot(*(np.indices(SHAPE)[::-1].T - BLUR).T) < 60), 4)
    pixels += blurred * (ndimage.gaussian_filter(pixels, 12) - pixels)
    texture = 0.25 * ndimage.gaussian_filter(rng.normal(size=SHAPE), 1.5) * (1 - blurred)
    return np.rint(40 + 100 * (pixels + texture + rng.normal(0, 0.02, SHAPE))).clip(1, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def mapped(montage, tmp_path_factory):
    """The same pixels as a right eye and as a left one."""
    folder = tmp_path_factory.mktemp("map")
    tifffile.imwrite(folder / "m.tif", montage)
    (folder / "study.csv").write_text(f"image,eye,um_per_px\nm.tif,R,{UM_PER_PX}\nm.tif,os,{UM_PER_PX}\n")
    options = ["-o", folder / "out", "--eccentricities", "0.2,3mm", "--window-um", "40"]
    subprocess.run([sys.executable, "-m", "aocones", "map", folder / "study.csv", *options], check=True)
    rows, profile = (
        list(csv.DictReader((folder / "out" / name).read_text("utf-8").splitlines()))
        for name in ("summary.csv", "profiles.csv")
    )
    return folder / "out", {(row["eye"], row["region"]): row for row in rows}, profile


def test_the_foveal_centre_and_peak_are_found(mapped):
    row = mapped[1]["R", "image"]
    assert np.hypot(float(row["fovea_x"]) - FOVEA[0], float(row["fovea_y"]) - FOVEA[1]) * UM_PER_PX < 10
    assert true_density(0.03) < float(row["peak_density_per_mm2"]) < 1.02 * true_density(0)


def test_profiles_follow_the_topography_and_show_the_lesion_on_the_side_of_each_eye(mapped):
    assert len(mapped[2]) >= 2 * 4 * 5
    for band in mapped[2]:
        share = float(band["density_per_mm2"]) / true_density(float(band["eccentricity_mm"]))
        lesioned = (band["eye"], band["meridian"]) in (("R", "nasal"), ("os", "temporal"))
        if lesioned and 0.15 < float(band["eccentricity_mm"]) < 0.25:
            assert share < 0.75
        elif int(band["count"]) > 150:
            assert share == pytest.approx(1, abs=0.03)


def test_a_window_stays_on_atrophy_and_on_ungradable_retina(mapped):
    lesion, blurred, plain, outside = (
        mapped[1]["R", name] for name in ("nasal 0.2 mm", "inferior 0.2 mm", "superior 0.2 mm", "nasal 3 mm")
    )
    assert (lesion["count"], lesion["moved_um"], lesion["percent_of_norm"]) == ("0", "0", "0")
    assert mapped[1]["os", "temporal 0.2 mm"]["count"] == "0"
    assert (blurred["moved_um"], blurred["status"], blurred["percent_of_norm"]) == ("0", "ungradable", "")
    assert float(blurred["imaged_density_per_mm2"]) < 0.25 * true_density(0.2)
    assert (plain["moved_um"], plain["status"]) == ("0", "ok")
    assert float(plain["bound_density_per_mm2"]) == pytest.approx(true_density(0.2), rel=0.04)
    assert float(plain["density_low_per_mm2"]) < float(plain["density_per_mm2"]) < float(plain["density_high_per_mm2"])
    assert (outside["status"], outside["count"]) == ("ungradable", "")


def test_the_map_is_calibrated_and_shows_loss_as_near_zero_and_blur_as_no_value(mapped):
    density = aocones.read_image(mapped[0] / mapped[1]["R", "image"]["map_file"])

    def at(x, y):
        return density.pixels[int(y * UM_PER_PX / density.um_per_px), int(x * UM_PER_PX / density.um_per_px)]

    assert at(700, 175) == pytest.approx(true_density(0.2), rel=0.03)
    assert at(*LESION) < 0.05 * true_density(0.2)
    assert np.isnan(at(*BLUR))


@pytest.mark.parametrize(("columns", "hole", "is_there"), [(slice(None), 170, True), (slice(800, None), 0, False)])
def test_an_unresolved_fovea_is_found_from_its_surroundings_and_an_absent_one_is_not(montage, columns, hole, is_there):
    xy = pack(np.random.default_rng(1), TOPOGRAPHY, 0.2)
    gradable = np.hypot(*(np.indices(SHAPE)[::-1].T - FOVEA).T) >= hole
    imaged = np.zeros(SHAPE, bool)
    imaged[:, columns] = True
    areas = aocones.core.detection.Areas(imaged, imaged & gradable)
    mapper = Mapper(find_cells(xy, Window.of(SHAPE), areas), areas)
    whole = mapper.whole(Window.of(SHAPE))
    found = find_fovea(whole, mapper.peak(whole), areas, UM_PER_PX)
    assert found[:2] == pytest.approx(FOVEA, abs=10 / UM_PER_PX) if is_there else found is None


def test_windows_without_an_eye_are_an_error_and_the_maps_are_still_made(run, tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    outcome = run("map", tmp_path / "a.tif", "-o", tmp_path / "out", "--um-per-px", 0.5, "--eccentricities", "1mm")
    assert (outcome.status, "--eye" in outcome.err, "--fovea" in outcome.err) == (1, True, True)
    assert (tmp_path / "out/maps/a-spacing.svg").exists()
    assert run("map", tmp_path / "a.tif", "-o", tmp_path / "out", "--eccentricities", "1,2").status == 2


def test_layers_count_each_cone_once(run, table, tmp_path, montage):
    whole = montage[:500, :900]
    (tmp_path / "layers").mkdir()
    for number, columns in enumerate((slice(0, 400), slice(250, 700), slice(560, 900))):
        alpha = np.zeros_like(whole)
        alpha[:, columns] = 255
        tifffile.imwrite(
            tmp_path / f"layers/{number}.tif",
            np.dstack([whole & alpha, alpha]),
            extrasamples=["unassalpha"],
            photometric="minisblack",
        )
    assert run("map", tmp_path / "layers", "--layers", "-o", tmp_path / "out").status == 0
    (row,) = table(tmp_path / "out/summary.csv")
    assert int(row["count"]) == pytest.approx(aocones.detect(whole).count, rel=0.003)
    tifffile.imwrite(tmp_path / "layers/3.tif", montage[:400])
    assert "3.tif: layers must be one size" in run("map", tmp_path / "layers", "--layers", "-o", tmp_path / "out").err


def test_blocks_give_the_cones_and_area_of_the_whole(montage):
    image, model = aocones.Image(np.pad(montage[:700, :900], [(40, 0), (900, 30)])), aocones.load_model()
    peaks, areas = read_in_blocks(image, lambda block: find_candidates(model, block), lambda *_: None, 400)
    whole = aocones.detect(image)
    assert np.count_nonzero(peaks.scores > model.card.threshold) == pytest.approx(whole.count, rel=0.001)
    assert areas.imaged_px == pytest.approx(whole.areas.imaged_px, rel=0.005)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"compression": "lzw", "rowsperstrip": 16},
        {"compression": "zlib", "tile": (64, 64), "bigtiff": True},
    ],
)
def test_a_large_tiff_is_read_in_bands(tmp_path, monkeypatch, montage, options):
    monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 100_000)
    tifffile.imwrite(tmp_path / "a.tif", pixels := montage[:500].astype(np.uint16) * 99, **options)
    np.testing.assert_array_equal(open_image(tmp_path / "a.tif").crop(slice(70, 333)).pixels, pixels[70:333])


def test_the_real_fovea_gives_a_smooth_map_with_one_peak(data, run, table, tmp_path):
    run("map", data / "fovea", "-o", tmp_path)
    (row,) = table(tmp_path / "summary.csv")
    density = tifffile.imread(tmp_path / row["map_file"])
    assert ndimage.label(density > 0.8 * np.nanmax(density))[1] == 1
    assert np.nanquantile(np.abs(np.diff(np.log(density))), 0.99) < 0.05
    assert row["fovea_source"] == "density centroid"


@pytest.mark.parametrize("command", ["map", "metrics", "count"])
def test_images_with_little_or_nothing_in_them_get_rows_and_no_figures_made_up(run, table, tmp_path, montage, command):
    y, x = np.indices((90, 90))
    spots = sum(np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 12) for cx, cy in ((20, 30), (60, 55)))
    odd = {
        "blank": x * 0,
        "noise": np.random.default_rng(0).random((90, 90)),
        "pixel": x[:1, :1],
        "strip": montage[:12],
        "two": spots,
    }
    (tmp_path / "in").mkdir()
    for name, pixels in odd.items():
        tifffile.imwrite(tmp_path / f"in/{name}.tif", pixels.astype(np.float32))
    assert run(command, tmp_path / "in", "-o", tmp_path / "out", "--um-per-px", 0.5).status == 0
    rows = table(tmp_path / "out" / ("metrics.csv" if command == "metrics" else "summary.csv"))
    assert [row["bound_icd_um"] for row in rows if row["image"] != "strip.tif"] == [""] * 4
