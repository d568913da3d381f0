"""What a grader says of ungradable retina, as it reaches the tables and the other commands."""

import cv2
import numpy as np
import pytest

from aocones.core.detection import Areas, Detection, Status
from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.results.detections import read_detection
from aocones.results.grading.logs import Edit
from aocones.results.grading.replay import Grading
from aocones.results.grading.status import needs_answer
from aocones.results.marks import current_marks
from aocones.results.run import read_records
from aocones.review.pictures.tints import tint_of
from aocones.study.evaluation.graders import compare_graders
from aocones.training.data import manual_examples, read_inputs

IMAGE_MM2 = 230 * 150 * 0.0005**2
COLUMNS = np.indices((150, 230))[1]


def columns(first, last):
    """The outline of these columns of pixels, both included."""
    return [(first, -5), (last, -5), (last, 160), (first, 160)]


def region(action, first, last):
    return {"action": action, "outline": columns(first, last), "reason": "blur"}


def model_of(results):
    return read_detection(results, read_records(results)[0])


def corrected(results):
    return current_marks(results, read_records(results)[0], None).found


@pytest.fixture
def row_of(run, table):
    def read(results):
        assert run("report", results).status == 0
        return table(results / "summary.csv")[0]

    return read


def test_clearing_a_tinted_lesion_makes_it_gradable_and_empty(run, table, grade, row_of, tinted):
    model = model_of(tinted)
    assert 0.6 < model.gradable_fraction < 0.75
    left = np.sum(model.points.xy[:, 0] < 139.5)
    state = grade(tinted, "ana", region("clear", 140, 235), {"action": "accept"}).state()
    row = row_of(tinted)
    assert (state["density"], float(row["density_per_mm2"])) == pytest.approx([left / IMAGE_MM2] * 2)
    assert (row["status"], row["gradable_fraction"], state["needsAnswer"]) == ("ok", "1", False)
    assert ("as lost" in row["message"], "hidden" in row["message"]) == (True, False)
    assert corrected(tinted).areas.gradable.all()
    run("metrics", tinted, "-o", tinted.parent / "metrics")
    (metrics,) = table(tinted.parent / "metrics/metrics.csv")
    assert float(metrics["unbound_density_per_mm2"]) == pytest.approx(left / IMAGE_MM2)


def test_a_window_on_a_cleared_lesion_has_a_density_of_nothing(run, table, grade, tinted):
    sampling = "--eye", "OD", "--fovea", "195,75", "--eccentricities", "0mm", "--window-um", 25
    run("map", tinted.parent / "tinted.tif", "-o", tinted, "--um-per-px", 0.5, *sampling)
    grade(tinted, "ana", region("clear", 140, 235), {"action": "accept"})
    run("report", tinted)
    window = table(tinted / "summary.csv")[1]
    assert (window["count"], window["density_per_mm2"], window["gradable_fraction"]) == ("0", "0", "1")


def test_a_region_made_gradable_again_gets_back_all_but_its_deleted_and_cleared_cones(grade, results):
    xy = model_of(results).points.xy
    deleted = int(np.flatnonzero((xy[:, 0] > 60) & (xy[:, 0] < 90))[5])
    own = xy[deleted] + (2, 2)
    edits = [{"action": "delete", "cone": deleted}, {"action": "add", "at": tuple(own)}]
    edits += [region("ungradable", -5, 99), region("ungradable", 50, 150), region("clear", 20, 39)]
    desk = grade(results, "ana", *edits, region("gradable", -5, 235))
    kept = np.delete(xy, deleted, axis=0)
    expected = np.vstack([kept[(kept[:, 0] < 19.5) | (kept[:, 0] >= 39.5)], own])
    found = corrected(results)
    np.testing.assert_array_equal(found.points.xy, expected[np.argsort(expected[:, 1], kind="stable")])
    assert found.scores[(found.points.xy == own).all(axis=1)].tolist() == [1]
    assert (found.status, found.reason, desk.state()["opened"], found.areas.hidden.any()) == ("ok", "", 0, False)


def test_a_cone_marked_from_across_the_edge_of_a_region_does_not_come_back_doubled(grade, results):
    xy = model_of(results).points.xy
    x, y = xy[np.abs(xy - (100, 75)).sum(axis=1).argmin()]
    edits = region("ungradable", -5, round(x)), {"action": "add", "at": (x + 2, y)}, region("gradable", -5, 235)
    assert grade(results, "ana", *edits).state()["count"] == len(xy)


def test_a_rejected_image_is_ungradable_for_its_graders_reason_until_part_is_made_gradable(grade, results):
    grade(results, "ana", {"action": "ungradable", "reason": "a blink"}, {"action": "accept", "reason": "other"})
    assert (corrected(results).status, corrected(results).reason[-7:]) == ("ungradable", "a blink")
    assert grade(results, "ana", region("gradable", -5, 99)).state()["review"] == "edited"
    assert corrected(results).count == np.sum(model_of(results).points.xy[:, 0] < 99.5)
    np.testing.assert_array_equal(corrected(results).areas.hidden, COLUMNS > 99)


def test_a_rejected_montage_has_no_zeros_in_its_profile(run, table, grade, results):
    run("map", results.parent / "a_confocal.tif", "-o", results, "--um-per-px", 2, "--eye", "OD", "--fovea", "115,75")
    assert table(results / "profiles.csv")
    grade(results, "ana", {"action": "ungradable", "reason": "blur"})
    run("report", results)
    bands = table(results / "profiles.csv") if (results / "profiles.csv").exists() else []
    assert {text for band in bands for name, text in band.items() if "count" in name or "density" in name} <= {""}


def test_tinted_retina_made_gradable_is_said_to_count_as_empty(grade, row_of, tinted):
    share = 1 - model_of(tinted).gradable_fraction
    assert grade(tinted, "ana", region("gradable", -5, 235)).state()["opened"] == pytest.approx(share)
    assert f"made {share:.0%} of the image gradable" in row_of(tinted)["message"]
    assert "counts as empty" in row_of(tinted)["message"]
    grade(tinted, "ana", {"action": "add", "at": (200, 70)}, {"action": "accept"})
    assert "added 1 there" in row_of(tinted)["message"]


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        ("hidden", "ok", "in {} of the image as hidden, and not lost"),
        ("lost", "ok", "as lost in {} of the image"),
        ("cannot_tell", "loss_or_blur", "could not tell whether the cones in {} of the image are hidden or lost"),
        (None, "loss_or_blur", "{} of the image are hidden or lost; to settle it, review the image and accept it"),
    ],
)
def test_the_answer_on_accepting_sets_the_areas_for_tables_and_training(grade, row_of, tinted, answer, status, words):
    model = model_of(tinted)
    tint = ~model.areas.gradable
    assert grade(tinted, "ana").state()["needsAnswer"]
    state = grade(tinted, "ana", {"action": "accept", "answer": answer}).state()
    row, areas = row_of(tinted), corrected(tinted).areas
    counted = ~tint | (answer == "lost")
    assert float(row["density_per_mm2"]) == pytest.approx(model.count / (counted.mean() * IMAGE_MM2))
    assert (row["status"], row["review"], state["needsAnswer"]) == (status, "accepted", status != "ok")
    assert words.format(f"{tint.mean():.0%}") in row["message"]
    np.testing.assert_array_equal(areas.unsettled, tint & (status != "ok"))
    np.testing.assert_array_equal(areas.gradable, counted)
    (item,) = read_inputs([tinted], None)
    np.testing.assert_array_equal(item.gradable, counted)
    assert any(example.hidden.any() for example in manual_examples([item])) == (answer != "lost")
    grade(tinted, "ana", {"action": "undo"})
    np.testing.assert_array_equal(corrected(tinted).areas.unsettled, tint)


def test_an_answer_settles_only_what_the_grader_has_not_marked(grade, tinted):
    grade(tinted, "ana", region("ungradable", 200, 235), {"action": "accept", "answer": "lost"})
    np.testing.assert_array_equal(corrected(tinted).areas.hidden, COLUMNS >= 200)
    np.testing.assert_array_equal(corrected(tinted).areas.gradable, COLUMNS < 200)


def test_a_tinted_region_marked_ungradable_is_hidden_and_changes_its_tint(grade, tinted):
    def tint(desk):
        square = tint_of(desk.grading.areas, [], 0, (slice(0, 150), slice(0, 230)))
        tile = cv2.imdecode(np.frombuffer(square, np.uint8), cv2.IMREAD_COLOR)
        return ("blue", "green", "red")[tile[75, 200].argmin()], desk.state()["areasVersion"]

    before, desk = tint(grade(tinted, "ana")), grade(tinted, "ana", region("ungradable", 140, 235))
    assert (before[0], tint(desk)[0], before[1] == tint(desk)[1]) == ("green", "blue", False)
    assert (desk.state()["needsAnswer"], corrected(tinted).status) == (False, "ok")


def test_graders_are_compared_on_a_lesion_only_if_both_count_it(grade, tinted):
    grade(tinted, "ana", region("gradable", -5, 235), {"action": "add", "at": (200, 70)}, {"action": "accept"})
    grade(tinted, "ben", {"action": "accept", "answer": "lost"})
    grade(tinted, "cy", {"action": "accept", "answer": "hidden"})
    count = model_of(tinted).count
    dice = [outcome.matches[0][1].dice for outcome in compare_graders(tinted, 0)]
    assert dice == pytest.approx([2 * count / (2 * count + 1), 1, 1])


@pytest.mark.parametrize(
    ("side", "tint", "asks"), [(200, 16, False), (200, 24, True), (4000, 48, False), (4000, 100, True)]
)
def test_a_trace_is_not_asked_about_but_a_lesion_in_a_montage_is(side, tint, asks):
    imaged = np.ones((side // 4, side // 4), bool)
    gradable = imaged.copy()
    gradable[: tint // 4, : tint // 4] = False
    points, areas = Points([[150, 150]], (side, side)), Areas(imaged, gradable, cell=4)
    grading = Grading(Detection(points, np.ones(1), np.full(1, 10.0), None, areas, Status.OK, ""))
    assert needs_answer(grading.retina, grading.cones) == asks
    with pytest.raises(InputError, match="only accepting"):
        grading.plan(Edit(action="delete", cone=0, answer="lost"))
