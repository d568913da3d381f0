from datetime import date
from itertools import combinations

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

import aocones
from aocones.manifest import cunefare
from aocones.manifest.dates import parse_dates, visit_numbers
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview


@settings(max_examples=12)
@given(st.floats(-10, 10), st.floats(0.91, 1.1), st.floats(-50, 50), st.floats(0, 5))
def test_the_same_cones_are_paired_through_any_move_and_distortion(mosaic, first, degrees, scale, shift, wobble):
    def move(xy):
        matrix = cv2.getRotationMatrix2D((140, 110), -degrees, scale)
        return xy @ matrix[:, :2].T + matrix[:, 2] + (shift, -shift / 2) + np.outer(np.sin(xy[:, 1] / 35), (wobble, 0))

    change = aocones.compare_visits(first, mosaic.picture(move(mosaic.cones), 1))
    before, after = change.registration.pairs.T
    assert np.hypot(*(move(change.before.xy[before]) - change.after.xy[after]).T).max() < 2.5
    assert (change.paired_fraction > 0.98, change.verdict) == (True, "no_change")
    assert change.registration.warp.magnification == pytest.approx(scale, abs=0.02)


def test_a_known_larger_difference_of_scale(mosaic, first):
    enlarged = mosaic.picture(1.6 * mosaic.cones, 1, (352, 448), 2.9)
    assert abs(aocones.compare_visits(first, enlarged, um_per_px=(0.48, 0.3)).density_change_percent) < 1
    with pytest.raises(aocones.AOConesError, match="same retina"):
        aocones.compare_visits(first, enlarged)


@pytest.mark.parametrize("share", [0.08, 0.4])
def test_scattered_loss_is_measured_and_its_cones_are_listed(mosaic, first, share):
    change = aocones.compare_visits(first, mosaic.picture(mosaic.thinned(share) + 11, 1))
    truly_lost = KDTree(mosaic.thinned(share)).query(np.vstack([change.seen_at_both, change.only_before]))[0] > 3
    assert change.density_change_percent == pytest.approx(-100 * truly_lost.mean(), abs=1)
    assert (change.verdict, truly_lost[len(change.seen_at_both) :].mean() > 0.95) == ("loss", True)


def test_a_lesion_is_loss_but_a_blurred_part_is_not(mosaic, first):
    lesion = aocones.compare_visits(
        first, mosaic.picture(mosaic.cones[np.hypot(*(mosaic.cones - (140, 110)).T) > 45], 1)
    )
    assert (lesion.verdict, lesion.density_change_percent) == (
        "loss",
        pytest.approx(-100 * np.pi * 45**2 / (205 * 265), abs=2),
    )
    blurred = mosaic.picture(mosaic.cones, 1)
    blurred[:, 170:] = ndimage.gaussian_filter(blurred, 8)[:, 170:]
    hidden = aocones.compare_visits(first, blurred)
    assert (hidden.verdict, "ungradable" in hidden.doubt) == ("cannot_tell", True)


@pytest.mark.parametrize("other", ["turned over", "noise"])
def test_other_retina_is_refused(mosaic, first, other):
    pixels = (
        mosaic.picture(mosaic.cones[:, ::-1], 1)
        if other == "turned over"
        else np.random.default_rng(0).random(mosaic.shape)
    )
    with pytest.raises(aocones.AOConesError):
        aocones.compare_visits(first, pixels)


def test_perfect_lattices_prove_nothing(mosaic):
    rows, columns = np.mgrid[-1:30, -1:32]
    lattice = 9.5 * np.column_stack([(columns + rows % 2 / 2).ravel(), 0.866 * rows.ravel()])
    with pytest.raises(aocones.AOConesError, match="same retina"):
        aocones.compare_visits(mosaic.picture(lattice, 0), mosaic.picture(lattice + 3, 1))


def test_real_repeats_register_and_real_strangers_do_not(data):
    entries = cunefare.CONFOCAL.entries(data / "cunefare2017", "Validation")
    found = [(aocones.detect(entries[at].image), aocones.detect(entries[at + 5].image)) for at in range(0, 640, 40)]
    assert np.mean([aocones.compare_visits(*pair).paired_fraction for pair in found]) > 0.97
    for (one, _), (other, _) in combinations(found, 2):
        with pytest.raises(aocones.AOConesError):
            aocones.compare_visits(one, other)


def test_healthy_eyes_weeks_apart_show_no_loss(data):
    earlier, *later = (
        next((data / "schmidt2018").glob(f"*{day}*")) for day in ("27Jul2017x151", "07Aug2017x105", "20Sep2017x143")
    )
    assert {aocones.compare_visits(earlier, each).verdict for each in later}.isdisjoint({"loss", "gain"})


def test_two_images_through_the_command_and_then_their_reviewed_points(mosaic, run, table, tmp_path, first):
    tifffile.imwrite(tmp_path / "z.tif", first)
    tifffile.imwrite(tmp_path / "a.tif", mosaic.picture(mosaic.cones + 7, 1))
    out = tmp_path / "out"
    assert "no change" in run("compare", tmp_path / "z.tif", tmp_path / "a.tif", "-o", out).out
    ImageReview(out, read_records(out)[1], "grader").edit(
        Edit(action="clear", outline=[(50, 50), (150, 50), (150, 150), (50, 150)]), 0, None
    )
    assert run("compare", out).status == 0
    (row,) = table(out / "changes.csv")
    assert (row["before"], row["verdict"], table(out / "summary.csv")[1]["verdict"]) == ("z.tif", "loss", "loss")
    assert [each["seen"] for each in table(out / row["cones_file"])].count("only_before") == int(row["only_before"])
    assert "flicker" in (out / "report.html").read_text("utf-8")

    tifffile.imwrite(tmp_path / "a.tif", mosaic.picture(mosaic.cones[:, ::-1], 1))
    refused = run("compare", tmp_path / "z.tif", tmp_path / "a.tif", "-o", tmp_path / "other")
    assert (refused.status, "same retina" in refused.err) == (1, True)


def test_a_study_gives_a_rate_against_its_own_repeats(mosaic, run, table, tmp_path):
    visits = [("15/01/2024", 0.2), *[("15/01/2020", 0)] * 6, ("15/01/2022", 0.1)]
    lines = []
    for number, (day, share) in enumerate(visits):
        tifffile.imwrite(tmp_path / f"{number}.tif", mosaic.picture(mosaic.thinned(share) + 2 * number, number))
        lines.append(f"{number}.tif,S1,{'R' if number % 2 else 'OD'},{day}")
    (tmp_path / "study.csv").write_text("\n".join(["image,subject,eye,Date", *lines]))
    assert run("compare", tmp_path / "study.csv", "-o", tmp_path / "out").status == 0
    middle, last = table(tmp_path / "out/changes.csv")
    assert (middle["after"], last["after"], float(last["years"])) == ("7.tif", "0.tif", 4)
    assert float(last["rate_low"]) < float(last["rate_percent_per_year"]) == pytest.approx(-5, abs=0.8)
    assert "own, from 5 same-day repeats" in last["repeatability"]

    (tmp_path / "study.csv").write_text(
        "image,subject,date\n1.tif,S,2020-01-01\n7.tif,S,2020-01-05\n0.tif,S,2020-01-09"
    )
    assert run("compare", tmp_path / "study.csv", "-o", tmp_path / "out").status == 0
    assert "rate_percent_per_year" not in table(tmp_path / "out/changes.csv")[-1]
    assert "changes.csv is removed" in run("count", tmp_path / "study.csv", "-o", tmp_path / "out").err


@pytest.mark.parametrize(
    "texts",
    [
        ("2024-02-01", "2024-03-25"),
        ("1/2/2024", "25/3/2024"),
        ("2/1/24", "3/25/24"),
        ("01.02.2024", "25.03.2024"),
        ("01Feb2024", "March 25, 2024"),
    ],
)
def test_dates_as_people_write_them(texts):
    assert parse_dates(texts) == [date(2024, 2, 1), date(2024, 3, 25)]


@pytest.mark.parametrize(
    ("read", "texts"),
    [(parse_dates, ["01/02/2024"]), (parse_dates, ["March 2024"]), (visit_numbers, ["week 6", "month 3"])],
)
def test_an_unclear_order_is_not_guessed(read, texts):
    with pytest.raises(aocones.AOConesError):
        read(texts)


def test_visits_sort_by_their_numbers():
    assert np.argsort(visit_numbers(["V10", "Baseline", "v 2"])).tolist() == [1, 2, 0]
