"""Patches of loss, and what only looks like them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

import aocones
from aocones.publish.changes.text import describe_change
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.visits.clusters import clustered
from aocones.visits.zones import Zone


def disc(shape, centre, radius):
    return np.hypot(*(np.indices(shape)[::-1].T - centre).T) < radius


@settings(max_examples=10)
@given(st.floats(10, 270), st.floats(10, 210), st.floats(30, 50))
def test_a_lesion_is_found_wherever_it_lies_and_its_area_is_measured(mosaic, first, x, y, radius):
    change = aocones.compare_visits(first, mosaic.picture(mosaic.outside((x, y), radius), 1), um_per_px=0.5)
    (patch,) = change.lost_patches
    lesion = disc(mosaic.shape, (x, y), radius)[7:-7, 7:-7]
    assert change.verdict == "loss"
    assert (patch.y - 7, patch.x - 7) == pytest.approx(ndimage.center_of_mass(lesion), abs=6)
    assert change.lost_area_mm2 == pytest.approx(lesion.sum() * 0.0005**2, rel=0.2)
    low, high = change.change_interval_percent
    assert low < -100 * lesion.mean() < high < 0


def test_small_clusters_of_lost_cones_are_named(run, table, tmp_path):
    size = "--width", 700, "--height", 700, "--seed", 5
    run("simulate", "-o", tmp_path / "a", *size)
    run("simulate", "-o", tmp_path / "b", *size, "--patchy-loss", 0.012)
    outcome = run("compare", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "out")
    (row,) = table(tmp_path / "out/changes.csv")
    before, after = (
        np.loadtxt(tmp_path / visit / "simulated-confocal-5.csv", delimiter=",", skiprows=1)[:, :2] for visit in "ab"
    )
    lost = before[KDTree(after).query(before)[0] > 1]
    patches = table(tmp_path / "out" / row["patches_file"])
    assert (row["verdict"], row["lost_patches"], "lost in 4 patches" in outcome.out) == ("loss", "4", True)
    assert KDTree(lost).query([(float(each["x"]), float(each["y"])) for each in patches])[0].max() < 8
    assert float(row["lost_area_mm2"]) == pytest.approx(len(lost) / len(before) * 0.35**2, rel=0.3)


@pytest.mark.parametrize("modality", ["split", "flood"])
def test_lesions_are_loss_in_the_other_modalities(modality):
    before, after = (simulate(Retina(modality=modality, patchy_loss=share), seed=2) for share in (0, 0.2))
    change = aocones.compare_visits(before.image, after.image)
    low, high = change.change_interval_percent
    assert (change.verdict, low < 100 * (len(after.points) / len(before.points) - 1) < high) == ("loss", True)


@pytest.mark.parametrize(("sigma", "light"), [(4, 1), (8, 1), (2, 0.15), (3.5, 0.4)])
def test_blur_and_shadow_are_not_loss(mosaic, first, sigma, light):
    later = mosaic.picture(mosaic.cones, 1)
    later = np.where(disc(mosaic.shape, (140, 110), 50), light * ndimage.gaussian_filter(later, sigma), later)
    change = aocones.compare_visits(first, later)
    assert (change.verdict in ("no_change", "cannot_tell"), change.lost_patches) == (True, ())


def test_an_open_patch_is_spanned_by_the_interval_from_images_and_from_detections(mosaic, first):
    later, blurred = mosaic.picture(mosaic.cones, 1), disc(mosaic.shape, (140, 110), 50)
    later = np.where(blurred, later.mean(), later)
    change = aocones.compare_visits(first, later)
    low, high = change.change_interval_percent
    assert (change.verdict, low < -100 * blurred.mean(), high > 0) == ("cannot_tell", True, True)
    assert change.lost_area_px is None
    assert change.zones.at(np.array([[140, 110], [40, 40]])).tolist() == [Zone.UNSETTLED, Zone.COMPARED]
    assert aocones.compare_visits(aocones.detect(first), aocones.detect(later)).change_interval_percent == (low, high)


def test_a_lesion_where_the_first_visit_was_ungradable_is_left_open(mosaic, first):
    blurred = np.where(disc(mosaic.shape, (140, 110), 62), ndimage.gaussian_filter(first, 8), first)
    change = aocones.compare_visits(blurred, mosaic.picture(mosaic.outside((140, 110), 45), 1))
    assert (change.verdict, change.change_interval_percent[0] < -8) == ("cannot_tell", True)
    assert aocones.compare_visits(blurred, mosaic.picture(mosaic.cones, 1)).verdict == "no_change"


def test_a_lesion_that_grows_by_a_ring_is_loss_and_one_that_stays_is_not(mosaic):
    before = mosaic.picture(mosaic.outside((140, 110), 40), 0)
    same, grown = (mosaic.picture(mosaic.outside((140, 110), radius), 1) for radius in (40, 55))
    assert aocones.compare_visits(before, same).verdict == "no_change"
    change = aocones.compare_visits(before, grown)
    assert (change.verdict, change.lost_area_px) == ("loss", pytest.approx(np.pi * (55**2 - 40**2), rel=0.25))


def test_cones_beside_a_lesion_are_not_lost_if_only_their_marks_are(mosaic, first, without_marks):
    before = aocones.detect(first)
    after = aocones.detect(np.where(disc(mosaic.shape, (140, 110), 40), np.float32(0.2), first))
    after = without_marks(after, (140, 110), 49)
    assert aocones.compare_visits(before, after).lost_area_px == pytest.approx(np.pi * 40**2, rel=0.1)


def test_cones_that_come_back_elsewhere_do_not_hide_a_lesion(mosaic, first):
    before, after = (mosaic.picture(mosaic.outside((x, 110), radius), x) for x, radius in ((70, 45), (200, 35)))
    change = aocones.compare_visits(before, after)
    assert (change.verdict, change.density_change_percent < 0) == ("loss", True)
    assert aocones.compare_visits(before, first).verdict == "gain"


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.4])
def test_scattered_loss_seldom_forms_a_patch(mosaic, rate):
    rng, everywhere = np.random.default_rng(0), np.ones(len(mosaic.cones), bool)
    found = [clustered(mosaic.cones, rng.random(len(everywhere)) < rate, everywhere).any() for _ in range(200)]
    assert sum(found) <= 2


@pytest.mark.parametrize("angle", [0.2, 1.1])
def test_a_new_vessel_shadow_is_not_loss(mosaic, first, angle):
    y, x = np.indices(mosaic.shape)
    under = np.abs((x - 140) * np.sin(angle) - (y - 110) * np.cos(angle)) < 16
    later = np.where(under, np.random.default_rng(0).normal(0.1, 0.03, mosaic.shape), mosaic.picture(mosaic.cones, 1))
    assert aocones.compare_visits(first, later).verdict == "cannot_tell"


def test_many_small_lesions_are_each_found(mosaic, first):
    centres = np.mgrid[45:250:63, 45:200:65].reshape(2, -1).T
    later = mosaic.picture(mosaic.cones[KDTree(centres).query(mosaic.cones)[0] > 18], 1)
    change = aocones.compare_visits(first, later)
    assert (len(change.lost_patches), change.lost_area_px) == (12, pytest.approx(12 * np.pi * 18**2, rel=0.2))


def test_a_lesion_on_ground_that_keeps_its_shading_is_loss(mosaic):
    shading = 1 + 0.3 * np.sin(np.indices(mosaic.shape)[1] / 9)
    before, after = (mosaic.picture(cones, len(cones)) for cones in (mosaic.cones, mosaic.outside((140, 110), 30)))
    assert aocones.compare_visits(before * shading, after * shading).verdict == "loss"


def test_the_lost_area_is_withheld_if_the_first_visit_is_ungradable():
    def visit(lesion_radius):
        pixels = simulate(Retina(width=700, height=500), seed=1).image.pixels.astype(float)
        pixels[disc(pixels.shape, (130, 130), lesion_radius)] = np.quantile(pixels, 0.1)
        return np.where(disc(pixels.shape, (130, 130), 130), pixels, ndimage.gaussian_filter(pixels, 8))

    change = aocones.compare_visits(visit(0), visit(45), um_per_px=0.5)
    assert (change.before.found.status, len(change.lost_patches)) == ("ungradable", 1)
    assert (change.lost_area_px, change.lost_area_mm2) == (None, None)
    assert "withheld" in describe_change(change)
