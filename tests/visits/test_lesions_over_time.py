"""Lesions, the rate of loss and each cone's history, on a drawn mosaic whose cones are known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from scipy.spatial import KDTree

import aocones
from aocones.simulation.course import Course
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate_visits
from aocones.visits.rate import fit_rate

CENTRE = np.array([140, 110])
RADII = np.array([30, 42, 54, 66])
SHIFTS = np.array([(0, 0), (9, -6), (-11, 4), (5, 10)])


def area_mm2(radius_px):
    return np.pi * (radius_px * 0.5 / 1000) ** 2


def histories(results):
    return pd.read_csv(results.folder / results.study.eyes[0].file("cones.csv"))


@pytest.fixture(scope="module")
def growing(follow, mosaic):
    """The lesion is there from the start."""
    return follow(*(mosaic.picture(mosaic.outside(CENTRE, RADII[at]) + SHIFTS[at], at) for at in range(4)))


def test_a_lesion_has_its_whole_area_at_each_visit(growing):
    rows = growing.lesions
    assert (list(rows["lesion"]), set(rows["course"])) == ([1] * 4, {"grew"})
    assert list(rows["area_if_lost_mm2"]) == pytest.approx(area_mm2(RADII), rel=0.12)
    assert list(growing.changes["lost_area_mm2"]) == pytest.approx(area_mm2(RADII[1:]) - area_mm2(30), rel=0.15)
    assert rows[["x", "y"]].iloc[0].to_list() == pytest.approx(CENTRE, abs=3)


@pytest.mark.parametrize(
    ("column", "truth"),
    [("growth_mm2_per_year", area_mm2(RADII)), ("root_growth_mm_per_year", np.sqrt(area_mm2(RADII)))],
)
def test_its_growth_is_the_slope_of_its_area_and_of_the_root(growing, column, truth):
    last, slope, name = growing.lesions.iloc[-1], stats.linregress(range(4), truth).slope, column.partition("_mm")[0]
    assert last[column] == pytest.approx(slope, rel=0.1)
    assert last[f"{name}_low"] < slope < last[f"{name}_high"] < 1.5 * slope


def test_its_outlines_lie_on_the_first_image_for_imagej(growing):
    rois = roifile.roiread(growing.folder / growing.study.eyes[0].file("lesions.zip"))
    assert [roi.name for roi in rois] == [f"lesion 1, {year}-01-15" for year in range(2021, 2025)]
    assert [np.median(np.hypot(*(roi.coordinates() - 0.5 - CENTRE).T)) for roi in rois] == pytest.approx(RADII, abs=3)


def test_the_map_of_the_rate_is_steep_where_cones_went_and_flat_elsewhere(growing):
    rates = tifffile.imread(growing.folder / growing.study.eyes[0].file("rate.tif"))
    cell = round(280 / rates.shape[1])
    radius = np.hypot(*((np.indices(rates.shape)[::-1].T + 0.5) * cell - 0.5 - CENTRE).T)
    # All went in the first year; or none in two years and all in the third.
    assert np.median(rates[np.abs(radius - 39.5) < 1]) == pytest.approx(-100, abs=1)
    assert np.median(rates[np.abs(radius - 60) < 2]) == pytest.approx(-30, abs=1)
    assert np.nanmax(np.abs(rates[radius > 80])) < 1
    assert np.isnan(rates[radius < 22]).all()


def test_each_cone_is_lost_at_the_visit_at_which_it_went(growing):
    cones = histories(growing)
    radius = np.hypot(cones["x"] - CENTRE[0], cones["y"] - CENTRE[1])
    second_year = cones[radius.between(44, 52)].drop(columns=["x", "y"]).drop_duplicates()
    assert second_year.to_numpy().tolist() == [["lost", "seen", "seen", "lost", "lost"]]
    assert np.mean(cones["fate"][radius.between(70, 90)] == "present") > 0.98


def test_a_healthy_series_has_no_lesion(follow, mosaic):
    results = follow(*(mosaic.picture(mosaic.cones + SHIFTS[at], at) for at in range(3)))
    assert (len(results.lesions), (results.folder / "lesions.csv").exists()) == (0, False)
    assert results.study.eyes[0].fates["lost"] == 0


def test_a_lesion_that_does_not_grow_is_listed_all_the_same(follow, mosaic):
    last = follow(*(mosaic.picture(mosaic.outside(CENTRE, 42), at) for at in range(2))).lesions.iloc[-1]
    assert (last["course"], "shadow" in last["message"]) == ("unchanged", True)
    assert (last["area_mm2"], last["growth_mm2_per_year"]) == pytest.approx((area_mm2(42), 0), abs=0.1 * area_mm2(42))


def test_a_lesion_that_runs_off_the_image_has_no_upper_limit_and_no_root(follow, mosaic, first):
    last = follow(first, mosaic.picture(mosaic.outside((270, 110), 70), 1)).lesions.iloc[-1]
    assert (last["course"], last["growth_low"] > 0, "may be larger" in last["message"]) == ("new", True, True)
    assert last[["growth_high", "root_growth_mm_per_year"]].isna().all()


def test_the_band_of_thinning_has_its_width_and_its_loss(follow, mosaic):
    shape, cones = (330, 330), mosaic.cones + 30
    radius, dice = np.hypot(*(cones - 165).T), np.random.default_rng(0).random(len(cones))
    before = mosaic.picture(cones, 0, shape)
    thinned = follow(before, mosaic.picture(cones[(radius > 40) & ((radius > 110) | (dice > 0.2))], 1, shape))
    last = thinned.lesions.query("lesion == 1").iloc[-1]
    assert last["band_width_um"] == pytest.approx(35, abs=14)
    assert last["band_change_percent"] == pytest.approx(-20, abs=7)
    assert follow(before, mosaic.picture(cones[radius > 40], 1, shape)).lesions["band_width_um"].iloc[-1] == 0


@pytest.mark.parametrize("kind", ["patch", "scattered"])
def test_cones_that_dim_and_return_are_not_lost(follow, mosaic, first, kind):
    lit = mosaic.outside(CENTRE, 45) if kind == "patch" else mosaic.thinned(0.15)
    dimmed, again = mosaic.picture(lit, 1), mosaic.picture(mosaic.cones, 2)
    assert list(follow(first, dimmed).changes["verdict"]) == ["loss"]
    results = follow(first, dimmed, again)
    assert (list(results.changes["verdict"]), len(results.lesions)) == (["no_change"] * 2, 0)
    cones = histories(results).query("10 < x < 270 and 10 < y < 210")
    was_dim = KDTree(lit).query(cones[["x", "y"]])[0] > 3
    assert set(cones["fate"][was_dim]) <= {"returned", "present"}
    assert np.mean(cones["fate"][was_dim] == "returned") > 0.75


def test_lone_cones_are_missing_after_one_visit_and_lost_after_two(follow, mosaic, first):
    kept = mosaic.thinned(0.1)
    for visits, fate in ((1, "missing"), (2, "lost")):
        cones = histories(follow(first, *(mosaic.picture(kept, at + 1) for at in range(visits))))
        cones = cones.query("10 < x < 270 and 10 < y < 210")
        went = KDTree(kept).query(cones[["x", "y"]])[0] > 3
        assert np.mean(cones["fate"][went] == fate) > 0.8
        assert not np.any(cones["fate"][~went] == "lost")


def test_a_lesion_stays_lost_at_a_visit_that_does_not_show_it(follow, mosaic, first):
    with_lesion = mosaic.outside((210, 110), 40)
    results = follow(first, mosaic.picture(with_lesion, 1), mosaic.picture(with_lesion, 2)[:, :150])
    assert results.regions["lost_area_mm2"][1:].to_list() == pytest.approx([area_mm2(40)] * 2, rel=0.15)
    assert np.isnan(results.lesions["area_mm2"].iloc[-1])


def test_a_huge_image_tells_blur_from_loss_by_its_full_size_pixels(follow, mosaic, first, monkeypatch):
    monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 10_000)
    later = mosaic.picture(mosaic.outside((70, 110), 40), 1)
    in_shadow = np.hypot(*(np.indices(later.shape)[::-1].T - (200, 110)).T) < 40
    noise = np.random.default_rng(0).normal(0, 0.02, later.shape)
    results = follow(first, np.where(in_shadow, 0.15 + noise + 0.12 * ndimage.gaussian_filter(later, 2.5), later))
    assert results.study.images[0].record.is_reduced
    assert results.lesions[["x", "area_mm2"]].dropna().iloc[-1].to_list() == pytest.approx([70, area_mm2(40)], rel=0.15)
    assert set(results.lesions["lesion"]) == {1}


@given(st.lists(st.floats(-50, 50), min_size=3, max_size=8), st.floats(0.1, 5))
def test_a_rate_is_the_regression_slope_with_its_error_or_more(values, least_error):
    years = np.arange(len(values)) ** 1.3
    rate, line = fit_rate(years, values, values, (least_error, least_error)), stats.linregress(years, values)
    assert rate.value == pytest.approx(line.slope, abs=1e-9)
    least = max(1.96 * np.nan_to_num(line.stderr), least_error / np.sqrt(len(years) * years.var()))
    assert (rate.high - rate.value, rate.value - rate.low) == pytest.approx((least, least), abs=1e-5)


def test_a_rate_keeps_the_wider_side_of_its_visits_limits():
    rate = fit_rate(np.array([0, 1, 2]), [0, 1, 2], [0, 1, 2], (2 * 2**0.5, 0.5 * 2**0.5))
    assert (rate.low, rate.value, rate.high) == pytest.approx((-1, 1, 1.5))


def test_a_lesion_that_grows_by_one_ring_of_cones_has_grown(follow, mosaic):
    """A few lone cones elsewhere are dim, as in a real eye, so that no window on the rim stands out."""
    later = mosaic.thinned(0.03)
    later = later[np.hypot(*(later - CENTRE).T) > 57]
    last = follow(mosaic.picture(mosaic.outside(CENTRE, 50), 0), mosaic.picture(later, 1)).lesions.iloc[-1]
    radius = np.hypot(*(mosaic.cones - CENTRE).T)
    ring_mm2 = np.sum((radius > 50) & (radius <= 57)) * area_mm2(90) / np.sum(radius < 90)
    assert (last["course"], last["growth_mm2_per_year"]) == ("grew", pytest.approx(ring_mm2, rel=0.15))


def test_a_lesion_among_unclear_cones_counts_in_full(mosaic, first):
    before, after = aocones.detect(first), aocones.detect(mosaic.picture(mosaic.outside((90, 110), 45), 1))
    scores = np.where(np.abs(before.points.xy[:, 0] - 90) < 50, 0.7, 0.95)
    change = aocones.compare_visits(replace(before, scores=scores), after)
    assert change.density_change_percent == pytest.approx(-100 * np.pi * 45**2 / (206 * 266), abs=2)


@pytest.mark.parametrize(("modality", "seed"), [("split", 6), ("split", 10), ("split", 20), ("confocal", 16)])
def test_a_lesion_that_is_smooth_or_has_stray_marks_is_lost_and_not_unsettled(modality, seed):
    retina = Retina(width=520, height=460, spacing_px=(8, 10, 13)[seed % 3], spacing_growth=1.3)
    course = Course(visits=2, lesion_growth_px=100)
    visits = simulate_visits(retina, course, is_pair=True, seed=seed)
    change = aocones.compare_visits(*(scenes[modality == "split"].image for scenes in visits))
    assert change.lost_area_px == pytest.approx(np.pi * 100**2, rel=0.15)


def test_a_speck_at_the_last_visit_costs_no_earlier_visit_its_place_in_the_rate(follow, mosaic):
    years = [mosaic.picture(mosaic.cones, seed) for seed in range(3)]
    years[1][:, 210:] = np.nan
    years[2][88:132, 218:262] = ndimage.gaussian_filter(years[2], 6)[88:132, 218:262]
    results = follow(*years)
    assert results.changes["unsettled_fraction"][1] > 0
    assert results.changes["rate_visits"][1] == 3


def test_a_lesion_on_retina_that_the_first_visit_missed_is_followed_from_the_second(follow, mosaic):
    shape, centre = (320, 330), np.array([230, 160])
    whole = mosaic.picture(mosaic.cones, 1, shape)
    results = follow(
        mosaic.picture(mosaic.cones, 0, (320, 110)), whole, mosaic.picture(mosaic.outside(centre, 40), 2, shape)
    )
    verdicts = results.changes.set_index(["before", "after"])["verdict"].to_dict()
    assert verdicts == {
        ("year0a.tif", "year1a.tif"): "no_change",
        ("year0a.tif", "year2a.tif"): "no_change",
        ("year1a.tif", "year2a.tif"): "loss",
    }
    assert list(results.lesions["area_mm2"]) == pytest.approx([0, area_mm2(40)], rel=0.15)
    followed = results.regions.query("kind == 'whole' and years == 0")["area_px"].sum()
    assert 0.85 * whole.size < followed < whole.size
    assert [note for note in results.notes if "of year1a.tif" in note and "year2a" not in note]


def test_a_lost_patch_between_two_images_of_one_day_is_named(follow, mosaic, first):
    results = follow([first, mosaic.picture(mosaic.outside(CENTRE, 40), 1)])
    assert [note for note in results.notes if "check their dates: year0a.tif and year0b.tif" in note]


def test_a_lesion_that_is_ungradable_is_not_said_to_run_out_of_the_retina(follow, first):
    blank = first.copy()
    blank[np.hypot(*(np.indices(first.shape)[::-1].T - CENTRE).T) < 60] = np.quantile(first, 0.05)
    (lesion,) = follow(first, blank).study.eyes[0].lesions
    assert not lesion.is_cut


def test_a_lost_area_is_withheld_when_the_lesion_may_run_on_under_blur(follow, mosaic, first):
    later = mosaic.picture(mosaic.outside(CENTRE, 60), 1)
    y, x = np.indices(later.shape)
    is_blurred = (x > 150) & (np.hypot(x - 140, y - 110) < 75)
    results = follow(first, np.where(is_blurred, ndimage.gaussian_filter(first, 8), later))
    (row,) = results.changes.to_dict("records")
    assert row["verdict"] == "loss"
    assert pd.isna(row["lost_area_mm2"])
    assert "the lost area is withheld" in row["message"]
    assert results.regions["lost_area_mm2"].iloc[:2].isna().all()
    assert re.search(r"Lost area \(mm²\)(\s|<[^>]*>)*withheld", (results.folder / "report.html").read_text("utf-8"))


def test_a_lesion_whose_rim_is_hidden_at_the_last_visit_is_given_with_its_date(run, follow, mosaic, first):
    radius = np.hypot(*(np.indices(first.shape)[::-1].T - CENTRE).T)
    second = mosaic.picture(mosaic.outside(CENTRE, 30), 1)
    results = follow(first, second, np.where(radius < 70, ndimage.gaussian_filter(second, 3.5), second))
    last = results.lesions.iloc[-1]
    assert pd.isna(last["area_mm2"])
    assert "of earlier visits alone" in last["message"]
    assert "These figures end at 2022-01-15" in " ".join(run("compare", results.folder).out.split())


def test_a_ring_of_unsettled_cones_is_named_by_a_place_on_it(follow, mosaic, first):
    radius = np.hypot(*(np.indices(first.shape)[::-1].T - CENTRE).T)
    later = mosaic.picture(mosaic.outside(CENTRE, 40), 1)
    results = follow(first, np.where((radius > 40) & (radius < 75), ndimage.gaussian_filter(first, 8), later))
    place = re.search(r"later image: \d+ at \((\d+), (\d+)\)", results.changes["message"][0]).groups()
    assert 35 < np.hypot(*(np.array(place, float) - CENTRE)) < 75
