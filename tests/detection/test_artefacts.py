"""An artefact leaves the count within 5%, or the status is not `ok`. An image with none is left alone."""

import artefacts
import numpy as np
import pytest
import tifffile
from fields import to_bytes
from hypothesis import given
from hypothesis import strategies as st

import aocones
from aocones.core.detection import Areas
from aocones.core.points import values_at
from aocones.detection.artefacts.screening import screen
from aocones.detection.artefacts.smears import without_smears
from aocones.detection.imaged import find_imaged
from aocones.detection.peaks import Peaks
from aocones.manifest import cunefare
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate


@pytest.fixture(scope="module")
def clean(scene):
    return to_bytes(scene.image.pixels.clip(max=np.quantile(scene.image.pixels, 0.999)))


def is_left_alone(pixels):
    screened = screen(pixels, imaged := find_imaged(aocones.Image(pixels)), lambda pixels, imaged: 0)
    return screened.pixels is pixels and screened.imaged is imaged and not screened.fault


@pytest.mark.parametrize("name", artefacts.ARTEFACTS)
def test_real_confocal_crops_are_right_or_not_ok(data, name):
    rng = np.random.default_rng(1)
    for entry in cunefare.CONFOCAL.entries(data / "cunefare2017", "Training")[1::8]:
        pixels = aocones.read_image(entry.image).pixels
        found = aocones.detect(artefacts.ARTEFACTS[name](pixels, rng))
        assert found.status != "ok" or found.count == pytest.approx(aocones.detect(pixels).count, rel=0.05)


def test_real_images_of_every_instrument_are_left_alone(data):
    paths = [
        path
        for name in ("chen2016", "nih2021", "shrew", "schmidt2018", "fovea")
        for path in (data / name).rglob("*.tif")
    ]
    assert len(paths) > 60
    assert [path.name for path in paths if not is_left_alone(aocones.read_image(path).pixels)] == []


@given(st.sampled_from([3, 3.5, 4, 10]), st.sampled_from([0, 0.5]), st.sampled_from([0, 0.8]), st.integers(0, 99))
def test_the_finest_cones_and_dark_lesions_are_no_artefact(spacing, patchy_loss, diffuse_loss, seed):
    retina = Retina(width=150, height=150, spacing_px=spacing, patchy_loss=patchy_loss, diffuse_loss=diffuse_loss)
    assert is_left_alone(simulate(retina, seed=seed).image.pixels)


def test_hot_pixels_in_a_lesion_are_not_cones():
    scene = simulate(Retina(width=260, height=260, patchy_loss=0.5), seed=4)
    hot = np.random.default_rng(0).random((260, 260)) < 0.003
    found = aocones.detect(np.where(hot, scene.image.pixels.max(), scene.image.pixels))
    assert found.count == pytest.approx(aocones.detect(scene.image).count, rel=0.01)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize("period", [2, 5, 11])
def test_stripes_are_levelled_even_beside_padding(scene, clean, turn, period):
    lines = 0.7 * clean.std() * np.cos(2 * np.pi * np.arange(len(turn(clean))) / period)[:, None]
    found = aocones.detect(np.pad(turn(turn(clean) + lines), 30, constant_values=np.nan))
    assert (found.count, found.status) == (pytest.approx(len(scene.points), rel=0.03), "ok")


def test_a_scale_bar_is_neither_cones_nor_retina(clean):
    dim = np.tile(clean // 3, (2, 1))
    barred = dim.copy()
    barred[280:286, 20:90] = 255
    found, plain = (aocones.detect(pixels, um_per_px=0.5) for pixels in (barred, dim))
    assert (found.status, found.areas.imaged[280:286, 20:90].any()) == ("ok", False)
    assert found.density_per_mm2 == pytest.approx(plain.density_per_mm2, rel=0.01)


@pytest.mark.parametrize("is_huge", [False, True])
def test_a_negative_has_no_figures_and_says_why(clean, monkeypatch, is_huge):
    monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 1000 if is_huge else 10**6)
    found = aocones.detect(255 - clean, um_per_px=0.5)
    assert (found.status, found.count, found.density_per_mm2) == ("ungradable", 0, None)
    assert "negative" in found.reason


def test_too_few_greys_reach_every_row_and_never_pass_for_loss(clean, tmp_path):
    for name, pixels in (("a", clean), ("b", clean // 32)):
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels)
    images, places = [tmp_path / "a.tif", tmp_path / "b.tif"], {"fovea": (30, 75), "eccentricities": "0.05mm"}
    mapped = aocones.map_study(images, tmp_path / "out", um_per_px=0.5, eye="OD", window_um=50, **places)
    rows = mapped.summary.dropna(subset="count")
    assert list(rows["status"]) == ["ok", "ok", "loss_or_blur", "loss_or_blur"]
    assert rows["message"][2:].str.contains("too few grey levels").all()
    assert list(aocones.compare_study(mapped).changes["verdict"]) == ["cannot_tell"]


def test_saturated_cones_beside_a_long_scale_bar_are_still_counted():
    pixels = simulate(Retina(width=500, height=400, spacing_px=14), seed=1).image.pixels
    bright = to_bytes(pixels.clip(max=np.quantile(pixels, 0.97)))
    barred = bright.copy()
    barred[380:384, 100:400] = 255
    assert aocones.detect(barred).count == pytest.approx(aocones.detect(bright).count, rel=0.02)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_real_tile_with_a_smeared_band_is_not_ok_and_gives_both_densities(data, turn):
    """The band lies between rows 200 and 320, with whole mosaic above and below."""
    pixels = aocones.read_image(next(data.glob("nih2021/*_0105_*.tif"))).pixels
    found = aocones.detect(turn(pixels), um_per_px=0.35)
    gradable = turn(found.areas.gradable)
    assert (found.status, gradable[230:290].any()) == ("loss_or_blur", False)
    assert gradable[:150].mean() > 0.9 < gradable[370:].mean()
    assert found.density_interval_per_mm2[0] < 0.85 * found.density_per_mm2


@pytest.mark.parametrize(
    ("empty", "gradable_share"),
    [(np.s_[120:180], 0.8), (np.s_[:, 100:190], 0.7), (np.s_[:100], 1), (np.s_[100:200, :200], 1)],
    ids=["rows", "columns", "at the edge", "part of the way"],
)
def test_only_an_empty_band_right_across_a_mosaic_is_taken_for_a_smear(empty, gradable_share):
    has_cones, everywhere = np.ones((300, 300), bool), np.ones((300, 300), bool)
    has_cones[empty] = False
    xy = simulate(Retina(width=300, height=300, spacing_growth=1)).points.xy
    xy = xy[values_at(has_cones, xy)]
    areas = without_smears(Peaks(xy, np.ones(len(xy)), np.full(len(xy), 10.0)), Areas(everywhere, everywhere))[1]
    assert areas.gradable_fraction == pytest.approx(gradable_share, abs=0.05)
