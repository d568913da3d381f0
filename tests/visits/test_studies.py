"""Baselines, repeats, poor images and graders, through the command."""

import re

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.visits.repeatability import from_repeats

RIGHT_PART = [(170, -5), (290, -5), (290, 230), (170, 230)]


@pytest.fixture
def compare(run, table, tmp_path):
    """Takes a name, a date and pixels for each image, and gives the outcome and the rows of changes."""

    def call(*images, options=()):
        for name, _, pixels in images:
            tifffile.imwrite(tmp_path / f"{name}.tif", pixels)
        lines = [f"{name}.tif,S1,{day},0.5" for name, day, _ in images]
        (tmp_path / "study.csv").write_text("\n".join(["image,subject,date,um_per_px", *lines]))
        outcome = run("compare", tmp_path / "study.csv", "-o", tmp_path / "out", *options)
        return outcome, table(tmp_path / "out/changes.csv")

    return call


@pytest.fixture
def regrade(run, table, tmp_path):
    """Edits the last image, and compares again."""

    def call(*edits):
        desk = ImageReview(tmp_path / "out", read_records(tmp_path / "out")[-1], "grader")
        for edit in edits:
            desk.edit(Edit(**edit), desk.state()["revision"], None)
        return run("compare", tmp_path / "out"), table(tmp_path / "out/changes.csv")[-1]

    return call


def partly_blurred(pixels, start=170):
    return np.hstack([pixels[:, :start], ndimage.gaussian_filter(pixels, 8)[:, start:]])


def methods(tmp_path):
    return (tmp_path / "out/report.html").read_text("utf-8").partition("<h2>Methods")[2]


def test_the_best_baseline_is_used_in_any_order_of_rows(compare, mosaic, first):
    sharp, blurred = ("sharp", "2020-01-15", first), ("blurred", "2020-01-15", partly_blurred(first, 120))
    later = "later", "2022-01-15", mosaic.picture(mosaic.thinned(0.1), 1)
    (row,), (again,) = compare(blurred, sharp, later)[1], compare(later, sharp, blurred)[1]
    assert (row["before"], row["verdict"], row) == ("sharp.tif", "loss", again)


def test_one_poor_repeat_does_not_hide_a_loss(compare, mosaic):
    repeats = [(f"r{at}", "2020-01-15", mosaic.picture(mosaic.cones + at, at)) for at in range(6)]
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 0.75, mosaic.shape), 1)
    poor = "poor", "2020-01-15", mosaic.picture(mosaic.thinned(0.12), 9) + noise
    (row,) = compare(poor, *repeats, ("later", "2022-01-15", mosaic.picture(mosaic.thinned(0.1), 7)))[1]
    assert (row["verdict"], float(row["limit_percent"]) < 3) == ("loss", True)


@given(st.lists(st.floats(-1, 1), min_size=4, max_size=12), st.floats(5, 60))
def test_one_wild_repeat_leaves_the_limit_of_the_others(percents, wild):
    limit = from_repeats([*percents, -wild], [300] * (len(percents) + 1), "").percent
    assert limit <= 3.2


def test_the_limit_of_normal_repeats_is_their_95th_percentile():
    percents = np.random.default_rng(0).normal(0, 1.5, 2000)
    assert from_repeats(percents, [300] * len(percents), "").percent == pytest.approx(1.96 * 1.5, rel=0.05)


def test_a_later_visit_too_blurred_to_count_gives_that_reason(compare, mosaic, first):
    blurred = "blurred", "2021-01-15", ndimage.gaussian_filter(mosaic.picture(mosaic.cones, 1), 8)
    outcome, rows = compare(("first", "2020-01-15", first), blurred, ("last", "2022-01-15", first))
    assert {row["after"]: (row["before"], row["verdict"]) for row in rows} == {
        "blurred.tif": ("first.tif", "cannot_tell"),
        "last.tif": ("first.tif", "no_change"),
    }
    assert (outcome.status, "later image is too poor" in outcome.out, "same retina" in outcome.err) == (0, True, False)


def test_a_first_visit_too_blurred_to_count_gives_way_to_the_next(compare, mosaic, first):
    blurred, thinned = ndimage.gaussian_filter(first, 8), mosaic.picture(mosaic.thinned(0.1), 1)
    outcome, rows = compare(("a", "2020-01-15", blurred), ("b", "2021-01-15", first), ("c", "2022-01-15", thinned))
    assert {(row["before"], row["after"], row["verdict"]) for row in rows} == {
        ("a.tif", "b.tif", "cannot_tell"),
        ("b.tif", "c.tif", "loss"),
    }
    assert (outcome.status, "earlier image is too poor" in outcome.out) == (0, True)


def test_a_rejected_image_gives_the_graders_reason(compare, regrade, mosaic, first):
    compare(("a", "2020-01-15", first), ("b", "2021-01-15", mosaic.picture(mosaic.cones, 1)))
    outcome, row = regrade({"action": "ungradable", "reason": "a blink"})
    assert (outcome.status, row["verdict"], row["density_change_percent"]) == (0, "cannot_tell", "")
    assert "a blink" in row["message"]


@pytest.mark.parametrize(
    ("edits", "verdict"),
    [
        ([{"action": "clear", "outline": RIGHT_PART}, {"action": "accept"}], "loss"),
        ([{"action": "accept", "answer": "lost"}], "loss"),
        ([{"action": "accept", "answer": "hidden"}], "no_change"),
        ([{"action": "accept"}], "cannot_tell"),
    ],
)
def test_a_grader_settles_what_the_images_leave_open(compare, regrade, mosaic, first, tmp_path, edits, verdict):
    later = partly_blurred(mosaic.picture(mosaic.cones, 1))
    (row,) = compare(("a", "2020-01-15", first), ("b", "2021-01-15", later))[1]
    blue, green, red = cv2.imread(tmp_path / "out" / row["map_file"])[110, 235].astype(int)
    assert (row["verdict"], min(blue, red) - green > 80) == ("cannot_tell", True)
    row = regrade(*edits)[1]
    assert row["verdict"] == verdict
    assert float(row["density_change_percent"]) == pytest.approx(-39 * (verdict == "loss"), abs=4)


def test_a_region_made_gradable_again_is_not_loss(compare, regrade, mosaic, first):
    compare(("a", "2020-01-15", first), ("b", "2021-01-15", mosaic.picture(mosaic.cones, 1)))
    edits = ({"action": action, "outline": RIGHT_PART, "reason": "blur"} for action in ("ungradable", "gradable"))
    row = regrade(*edits)[1]
    assert (row["verdict"], float(row["not_compared_fraction"])) == ("no_change", 0)


@pytest.mark.parametrize("options", [(), ("--repeatability", 8)])
def test_the_methods_state_the_limit_that_was_used_and_what_was_left_out(compare, mosaic, first, tmp_path, options):
    later = "b", "2021-01-15", mosaic.picture(mosaic.cones, 1)
    (row,) = compare(("a", "2020-01-15", partly_blurred(first)), later, options=options)[1]
    limit, left_out = map(float, re.search(r"exceed ([\d.]+)%.*not compared \((\d+)%", methods(tmp_path)).groups())
    assert limit == pytest.approx(float(row["change_high_percent"]) - float(row["density_change_percent"]), abs=0.06)
    assert (limit > 5, "(given)" in methods(tmp_path)) == (bool(options), bool(options))
    assert left_out == pytest.approx(42, abs=5)


def test_a_rate_counts_a_growing_lesion_and_passes_over_a_visit_that_cannot_tell(compare, mosaic, first):
    radii = {2021: 35, 2023: 35 * 3**0.5}
    visits = [(year, f"{year}-01-15", mosaic.picture(mosaic.outside((140, 110), radii[year]), year)) for year in radii]
    blurred = "blurred", "2022-01-15", partly_blurred(mosaic.picture(mosaic.outside((140, 110), 50), 2022), 85)
    last = compare(("first", "2020-01-15", first), blurred, *visits)[1][-1]
    assert last["rate_visits"] == "3"
    assert float(last["rate_percent_per_year"]) == pytest.approx(-100 * np.pi * 35**2 / (206 * 266), rel=0.25)


def test_a_sliver_cleared_at_the_edge_is_not_loss(compare, regrade, mosaic, first):
    compare(("a", "2020-01-15", first), ("b", "2021-01-15", mosaic.picture(mosaic.cones, 1)))
    row = regrade({"action": "clear", "outline": [(100, -5), (160, -5), (160, 17), (100, 17)]})[1]
    assert (row["verdict"], row["lost_patches"]) == ("no_change", "0")


def test_repeats_too_variable_to_show_a_loss_do_not_show_no_change(compare, mosaic):
    repeats = [(f"r{at}", "2020-01-15", mosaic.picture(mosaic.thinned(0.04 * at), at)) for at in range(6)]
    (row,) = compare(*repeats, ("later", "2022-01-15", mosaic.picture(mosaic.thinned(0.05), 7)))[1]
    assert (row["verdict"], "variable" in row["message"]) == ("cannot_tell", True)
