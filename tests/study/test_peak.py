"""The peak density is right, or is withheld with the reason."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import tifffile
from peaks import foveas_and_noise, squeezed_into_fovea
from scipy import ndimage

import aocones
from aocones.mosaic.cells import find_cells
from aocones.mosaic.sharpness import detail_shortfall, smoothness
from aocones.results.measurements.peak import survey
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

PEAK_COLUMNS = ("peak_x", "peak_y", "centroid_x", "centroid_y")


def surveyed(pixels):
    image = aocones.Image(np.ascontiguousarray(pixels))
    found = aocones.detect(image)
    return survey(found, find_cells(found.points.xy, aocones.Window.of(image.shape), found.areas), image)


def distances(shape, centre):
    y, x = np.indices(shape)
    return np.hypot(x - centre[0], y - centre[1])


def blurred(pixels, sigma, centre=(0, 0), radius=np.inf):
    share = np.clip((radius - distances(pixels.shape, centre)) / 4 + 0.5, 0, 1)
    return np.rint(pixels + share * (ndimage.gaussian_filter(1.0 * pixels, sigma) - pixels)).astype(pixels.dtype)


def assert_right_or_withheld(result, density):
    if result.peak:
        assert result.peak.density == pytest.approx(density, rel=0.04)
    else:
        assert result.why_no_peak


@pytest.fixture(scope="module")
def fovea():
    """Simulated pixels, and the density of the 150 true cones nearest the centre."""
    scene = simulate(Retina(width=320, height=320, fovea=True, spacing_px=5, spacing_growth=1.5), seed=3)
    radii = np.sort(np.hypot(*(scene.points.xy - 160).T))
    return scene.image.pixels, 150 / (np.pi * radii[145:155].mean() ** 2)


@pytest.fixture(scope="module")
def real(data):
    pixels = aocones.read_image(next((data / "fovea").glob("*.tif"))).pixels
    return pixels, surveyed(pixels)


def test_a_sharp_fovea_has_the_peak_of_its_true_cones(fovea):
    assert surveyed(fovea[0]).peak.density == pytest.approx(fovea[1], rel=0.04)


@pytest.mark.parametrize(("sigma", "radius"), [(0.8, np.inf), (1.2, np.inf), (3, 15), (1.8, 35), (4, 60)])
def test_a_blurred_fovea_has_its_centre_and_no_wrong_peak(fovea, sigma, radius):
    result = surveyed(blurred(fovea[0], sigma, (160, 160), radius))
    assert_right_or_withheld(result, fovea[1])
    assert result.centre[:2] == pytest.approx((160, 160), abs=15)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_small_blurred_patch_at_the_centre_withholds_the_peak(fovea, noise):
    grain = np.random.default_rng(0).normal(0, noise * fovea[0].std(), fovea[0].shape)
    assert "less fine detail" in surveyed(blurred(fovea[0], 1.4, (160, 160), 15) + grain).why_no_peak


@pytest.mark.parametrize(("gain", "glare"), [(0.4, 0), (1, 1)])
def test_shadow_or_glare_at_the_centre_is_not_taken_for_blur(fovea, gain, glare):
    pixels, patch = fovea[0], np.exp(-((distances((320, 320), (160, 160)) / 40) ** 2))
    lit = pixels * (1 + (gain - 1) * patch) + glare * pixels.mean() * patch
    assert surveyed(lit).peak.density == pytest.approx(fovea[1], rel=0.04)


def test_sharpness_does_not_depend_on_gain_offset_or_padding(fovea):
    pixels, places = fovea[0][80:240, 80:240], np.array([[80.0, 80], [25, 80]])
    imaged = np.indices(pixels.shape)[1] > 20
    shortfall, smooth = detail_shortfall(pixels, imaged, places, 5), smoothness(pixels, imaged, 5)
    other = np.where(imaged, 1e-20 * (pixels - 9e4), np.nan)
    assert detail_shortfall(other, imaged, places, 5) == pytest.approx(shortfall)
    assert smoothness(other, imaged, 5) == pytest.approx(smooth)
    assert shortfall.max() < 2
    assert smoothness(blurred(pixels, 0.8), imaged, 5) > 5 * smooth
    assert smoothness(pixels, imaged, 2.5) == 0


def test_a_real_mosaic_that_blur_thins_without_lowering_its_scores_has_no_wrong_peak(data):
    pixels = aocones.read_image(sorted(data.glob("schmidt2018/*.tif"))[18]).pixels
    squeezed = squeezed_into_fovea(pixels, np.median(aocones.detect(pixels).sizes))
    assert_right_or_withheld(surveyed(blurred(squeezed, 1)), surveyed(squeezed).peak.density)


def test_noise_that_is_added_after_blur_leaves_no_wrong_peak():
    for pixels, noise, _ in islice(foveas_and_noise(), 2, 13, 10):
        assert_right_or_withheld(surveyed(blurred(pixels, 1.6) + noise), surveyed(pixels + noise).peak.density)


def test_a_peak_that_other_readings_do_not_find_is_withheld(fovea):
    found = aocones.detect(fovea[0])
    squeezed = replace(found, points=replace(found.points, xy=160 + 0.97 * (found.points.xy - 160)))
    cells = find_cells(squeezed.points.xy, aocones.Window.of(found.points.shape), found.areas)
    assert "another peak" in survey(squeezed, cells, aocones.Image(fovea[0])).why_no_peak


def test_a_fovea_under_padding_has_no_peak(fovea):
    assert surveyed(np.where(distances((320, 320), (160, 160)) < 40, np.nan, fovea[0])).peak is None


def test_an_island_of_spared_cones_is_no_fovea():
    spared, lost = (
        simulate(Retina(spacing_px=7, spacing_growth=1, diffuse_loss=loss), seed=4).image.pixels for loss in (0, 0.3)
    )
    assert surveyed(np.where(distances(spared.shape, (200, 200)) < 80, spared, lost)).peak is None


@pytest.mark.parametrize("scale", [(), ("--um-per-px", 0.45)])
def test_a_withheld_peak_is_in_neither_the_table_the_map_nor_the_report(run, table, tmp_path, fovea, scale):
    tifffile.imwrite(tmp_path / "a.tif", blurred(fovea[0], 4, (160, 160), 40))
    out = tmp_path / "out"
    assert run("map", tmp_path / "a.tif", "-o", out, *scale).status == 0
    (row,) = table(out / "summary.csv")
    assert {row[name] for name in (*PEAK_COLUMNS, "peak_density_per_mm2" if scale else "peak_density_per_px2")} == {""}
    assert "ungradable" in row["peak_note"]
    assert (float(row["fovea_x"]), float(row["fovea_y"])) == pytest.approx((160, 160), abs=10)
    page = (out / "report.html").read_text("utf-8")
    assert (re.findall(r"<dt>Peak density.*?<dd>(\w+)", page), row["peak_note"] in page) == (["withheld"], True)
    density = tifffile.imread(out / row["map_file"])
    centre = distances(density.shape, np.array(density.shape) / 2) < 60 / 320 * len(density)
    assert not (density[centre] > 0.8 * np.nanmax(density)).any()


def test_a_simulated_field_with_no_fovea_has_no_peak_even_if_a_centre_is_given(run, table, tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    run("map", tmp_path / "a.tif", "-o", tmp_path / "out", "--um-per-px", 0.3, "--fovea", "115,75")
    (row,) = table(tmp_path / "out/summary.csv")
    assert (row["peak_density_per_mm2"], "not a foveal centre" in row["peak_note"]) == ("", True)


@pytest.mark.parametrize("change", [np.transpose, np.fliplr, lambda pixels: pixels[250:560, 230:540]])
def test_the_real_fovea_keeps_its_peak_when_flipped_or_cropped(real, change):
    assert surveyed(change(real[0])).peak.density == pytest.approx(real[1].peak.density, rel=0.04)


@pytest.mark.parametrize(("sigma", "radius"), [(0.8, np.inf), (1.2, np.inf), (1.6, np.inf), (1.5, 50), (3, 120)])
def test_the_real_fovea_blurred_has_its_centre_and_no_wrong_peak(real, sigma, radius):
    pixels, sharp = real
    result = surveyed(blurred(pixels, sigma, sharp.centre[:2], radius))
    assert_right_or_withheld(result, sharp.peak.density)
    assert result.centre[:2] == pytest.approx(sharp.centre[:2], abs=15)


def test_real_images_with_no_fovea_have_no_peak(data, real):
    patterns = "chen2016/aoslo/*confocal*0070*", "chen2016/canon/*063063*", "schmidt2018/*04Aug2017x105743*"
    images = [aocones.read_image(next(data.glob(pattern))).pixels for pattern in patterns]
    assert [surveyed(pixels).peak for pixels in (*images, real[0][:, :300])] == [None] * 4


def test_a_peak_whose_image_is_gone_is_withheld(fovea):
    found = aocones.detect(fovea[0])
    cells = find_cells(found.points.xy, aocones.Window.of(found.points.shape), found.areas)
    assert survey(found, cells, aocones.Image(fovea[0])).peak
    assert "cannot be checked for blur" in survey(found, cells, None).why_no_peak
