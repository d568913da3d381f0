"""A montage's windows under review: each has its own status, and none moves unless a grader moves it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aocones
from aocones.core.errors import InputError
from aocones.core.window import Window
from aocones.results.grading.extents import touches
from aocones.results.grading.lines import Edit
from aocones.results.run import read_records
from aocones.review.worklist import Role, Worklist

from .helpers import cone_near, count_in, model_cones, rectangle

NASAL, TEMPORAL, SUPERIOR, INFERIOR = (f"{each} 0.08 mm" for each in ("nasal", "temporal", "superior", "inferior"))
MAPPING = {"um_per_px": 0.45, "eye": "OD", "eccentricities": "0.08mm", "window_um": 45}
PLACE, FIGURES = ["window_x", "window_y", "eccentricity_mm"], ["count", "count_low", "count_high", "status"]


def rows(results):
    return aocones.open_results(results).summary.fillna({"review": ""}).set_index("region")


def centre(table, name):
    return table.loc[name, ["window_x", "window_y"]].to_numpy(float)


def square(middle, side):
    return rectangle(*(middle - side / 2), *(middle + side / 2))


def deleting_near(results, place, count):
    nearest = np.argsort(np.hypot(*(model_cones(results) - place).T))[:count]
    return [{"action": "delete", "cone": number} for number in nearest.tolist()]


def test_each_window_has_its_own_review_and_only_an_accepted_one_loses_its_interval(grade, table, montage):
    before = rows(montage)
    edits = (*deleting_near(montage, centre(before, NASAL), 2), *deleting_near(montage, centre(before, TEMPORAL), 1))
    grade(montage, "ana", *edits, {"action": "accept", "window": NASAL})
    grade(montage, "ana", {"action": "ungradable", "window": SUPERIOR, "reason": "a floater"})
    aocones.report_study(montage)
    written = {row["region"]: row for row in table(montage / "summary.csv")}
    assert {name: (row["review"], row["grader"]) for name, row in written.items()} == {
        "image": ("edited", "ana"),
        NASAL: ("accepted", "ana"),
        TEMPORAL: ("edited", "ana"),
        SUPERIOR: ("rejected", "ana"),
        INFERIOR: ("", ""),
    }
    after = rows(montage)
    assert after.loc[INFERIOR, FIGURES].tolist() == before.loc[INFERIOR, FIGURES].tolist()
    assert (after["count"] - before["count"])[[NASAL, TEMPORAL]].tolist() == [-2, -1]
    assert (written[NASAL]["count_low"], after.count_high[TEMPORAL] > after["count"][TEMPORAL]) == ("", True)
    assert {text for name, text in written[SUPERIOR].items() if "count" in name or "density" in name} == {""}
    assert (written[SUPERIOR]["status"], "a floater" in written[SUPERIOR]["message"]) == ("ungradable", True)


def test_an_edit_takes_the_acceptance_from_its_own_window_alone(grade, montage):
    before = rows(montage)
    grade(montage, "ana", {"action": "ungradable", "window": INFERIOR, "reason": "blur"}, {"action": "accept"})
    assert rows(montage).review.tolist() == ["accepted"] * 4 + ["rejected"]
    grade(montage, "ana", *deleting_near(montage, centre(before, TEMPORAL), 1))
    assert rows(montage).review.tolist() == ["edited", "accepted", "edited", "accepted", "rejected"]
    grade(montage, "ana", {"action": "undo"})
    assert rows(montage).review.tolist() == ["accepted"] * 4 + ["rejected"]


@pytest.mark.parametrize("then", ["nothing", "mapped by another model", "mapped only now"])
def test_no_correction_moves_the_fovea_or_a_window(grade, montage, then):
    before, image = rows(montage), montage.parent / "eye.tif"
    fovea = before.loc["image", ["fovea_x", "fovea_y"]].to_numpy(float)
    if then == "mapped only now":
        aocones.count_study(image, montage, um_per_px=0.45)
    hide = {"action": "ungradable", "outline": square(centre(before, NASAL) + 35, 40), "reason": "vessel"}
    grade(montage, "ana", *deleting_near(montage, fovea + 12, 10), hide)
    if then != "nothing":
        aocones.map_study(image, montage, **MAPPING, model="delaunay" if "model" in then else None)
    after = rows(montage)
    assert after.loc["image", ["fovea_x", "fovea_y"]].tolist() == fovea.tolist()
    assert abs(after.centroid_x["image"] - fovea[0]) > 0.5 or np.isnan(after.centroid_x["image"])
    assert after[PLACE].equals(before[PLACE])
    assert after.gradable_fraction[NASAL] == pytest.approx(1 - 0.35**2, abs=0.02)
    assert "as hidden" in after.message[NASAL]


def test_a_grader_moves_a_window_and_the_fovea_and_the_tables_say_so(grade, montage):
    before, xy = rows(montage), model_cones(montage)
    fovea, put = before.loc["image", ["fovea_x", "fovea_y"]].to_numpy(float), centre(before, NASAL) + np.array([0, 30])
    grade(montage, "ana", {"action": "move_window", "window": NASAL, "at": tuple(put)})
    moved = rows(montage)
    assert (centre(moved, NASAL), moved.moved_um[NASAL]) == (pytest.approx(put), pytest.approx(30 * 0.45))
    assert (moved["count"][NASAL], moved.review[NASAL]) == (count_in(xy, *put - 50, *put + 50), "")
    assert moved[PLACE].drop(NASAL).equals(before[PLACE].drop(NASAL))

    shift = np.array([-20, 10])
    grade(
        montage,
        "ana",
        {"action": "accept", "window": TEMPORAL},
        {"action": "move_fovea", "fovea": tuple(fovea + shift)},
    )
    after = rows(montage)
    assert after.loc["image", ["fovea_x", "fovea_y", "fovea_source"]].tolist() == [*fovea + shift, "grader"]
    expected = {NASAL: put, TEMPORAL: centre(before, TEMPORAL), SUPERIOR: centre(before, SUPERIOR) + shift}
    for name, place in expected.items():
        assert centre(after, name) == pytest.approx(place)
        assert after.eccentricity_mm[name] == pytest.approx(np.hypot(*(place - fovea - shift)) * 0.45e-3)
    assert (after.review[TEMPORAL], "from the place that was asked for" in after.message[TEMPORAL]) == (
        "accepted",
        True,
    )
    grade(montage, "ana", {"action": "move_window", "window": NASAL, "at": (fovea[0] - 170, fovea[1])})
    assert rows(montage).meridian[NASAL] == "temporal"
    grade(montage, "ana", *[{"action": "undo"}] * 4)
    assert rows(montage)[PLACE].equals(before[PLACE])


def test_an_acceptance_stays_with_its_retina_when_other_windows_are_asked_for(grade, montage):
    desk = grade(
        montage, "ana", *({"action": "accept", "window": name} for name in (NASAL, TEMPORAL, SUPERIOR, INFERIOR))
    )
    assert Worklist(montage, Role("ana")).stored_progress(desk.record).is_done
    stored = json.loads((montage / "run.json").read_text())
    for side_um, review in ((30, "accepted"), (60, "")):
        # What `map` would remember, without its seconds of drawing.
        stored["sampling"]["window_um"] = side_um
        (montage / "run.json").write_text(json.dumps(stored))
        assert set(rows(montage).review.drop("image")) == {review}
    mapped = aocones.map_study(montage.parent / "eye.tif", montage, **MAPPING, fovea=(240, 240))
    assert mapped.summary.review[1:].isna().all()
    assert not Worklist(montage, Role("ana")).stored_progress(read_records(montage)[0]).is_done


def test_an_answer_about_one_window_settles_nothing_outside_it(grade, run, tinted):
    sampling = "--eye", "OD", "--fovea", "170,75", "--eccentricities", "0mm", "--window-um", 30
    run("map", tinted.parent / "tinted.tif", "-o", tinted, "--um-per-px", 0.5, *sampling)
    before = rows(tinted)
    assert grade(tinted, "ana").state("fovea 0 mm")["needsAnswer"]
    grade(tinted, "ana", {"action": "accept", "window": "fovea 0 mm", "answer": "lost"})
    after = rows(tinted)
    assert after.density_per_mm2["fovea 0 mm"] == pytest.approx(before.density_if_lost_per_mm2["fovea 0 mm"])
    gained = after.gradable_area_px - before.gradable_area_px
    assert (gained["image"], after.status["image"]) == (gained["fovea 0 mm"], "loss_or_blur")


def test_the_tables_take_the_grader_who_has_finished_most_windows(grade, montage):
    grade(montage, "ana", {"action": "delete", "cone": cone_near(montage, (30, 30))[0]})
    grade(montage, "ben", {"action": "accept", "window": NASAL})
    assert rows(montage).grader[NASAL] == "ben"


def test_a_verdict_on_a_window_that_has_moved_or_does_not_exist_is_refused(grade, montage):
    for edit, reason in (
        ({"action": "accept", "window": NASAL, "bounds": (0, 0, 100, 100)}, "was moved"),
        ({"action": "accept", "window": "nasal 9 mm"}, "no such window"),
        ({"action": "move_window", "window": NASAL, "at": (900, 20)}, "outside"),
        ({"action": "move_fovea"}, "outside"),
    ):
        with pytest.raises(InputError, match=reason):
            grade(montage, "ana", edit)


@given(st.lists(st.tuples(st.floats(-100, 200), st.floats(-100, 200)), min_size=3, max_size=3))
def test_a_region_touches_a_window_if_any_of_it_lies_there(corners):
    window, shares = Window(20, 30, 70, 60), np.random.default_rng(0).dirichlet([0.5] * 3, 20_000)
    edit, inside = Edit(action="clear", outline=corners), shares @ np.array(corners)
    wider = replace(window, left=15, top=25, right=75, bottom=65)
    assert window.holds(inside).any() <= touches(edit, window) <= wider.holds(inside).any()
