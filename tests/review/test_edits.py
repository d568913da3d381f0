import http.client
import json
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import aocones
from aocones.core.errors import InputError
from aocones.evaluation.agreement import BlandAltman
from aocones.results.grading.logs import Edit, EditLog, StaleEditError
from aocones.results.grading.replay import Grading
from aocones.results.run import read_records
from aocones.review.pictures.gallery import Gallery

LEFT_PART = [(-5, -5), (99.5, -5), (99.5, 160), (-5, 160)]


@pytest.fixture(scope="module")
def found(scene):
    return aocones.detect(scene.image)


places = st.tuples(st.floats(-20, 250), st.floats(-20, 170))
edits = st.one_of(
    st.builds(Edit, action=st.sampled_from(["add", "move", "delete"]), cone=st.integers(0, 400), at=places),
    st.builds(
        Edit,
        action=st.sampled_from(["clear", "ungradable", "gradable"]),
        outline=st.none() | st.lists(places, min_size=3, max_size=5),
        reason=st.just("blur"),
    ),
    st.builds(Edit, action=st.sampled_from(["undo", "redo", "accept"])),
)


@given(st.lists(edits, max_size=15))
def test_any_edits_keep_the_running_figures_true_and_can_all_be_undone(found, some):
    grading = Grading(found)
    for edit in some:
        try:
            step = grading.plan(edit)
        except InputError:
            continue
        grading.make(step)
        now = grading.detection(None)
        assert (grading.count, grading.gradable_px) == (now.count, now.areas.gradable_px)
        assert now.areas.gradable_at(now.points.xy).all()
    while grading.done:
        grading.make(grading.plan(Edit(action="undo")))
    np.testing.assert_array_equal(grading.detection(None).points.xy, found.points.xy)
    np.testing.assert_array_equal(grading.areas.gradable, found.areas.gradable)


@pytest.mark.parametrize(("action", "width"), [("clear", 230), ("ungradable", 130)])
def test_a_cleared_region_is_loss_and_an_ungradable_one_is_not(grade, run, table, results, found, action, width):
    density = np.sum(found.points.xy[:, 0] > 99.5) / (width * 150 * 0.0005**2)
    grade(results, "first", {"action": action, "outline": LEFT_PART, "reason": "vessel"})
    run("report", results)
    (row,) = table(results / "summary.csv")
    assert (row["review"], float(row["density_per_mm2"])) == ("edited", pytest.approx(density, rel=0.015))
    assert "corrected marks" in (results / "report.html").read_text("utf-8")
    run("metrics", results, "-o", results.parent / "metrics")
    assert table(results.parent / "metrics/metrics.csv")[0]["n_unbound"] == row["count"]


def test_a_torn_last_line_is_dropped_and_a_log_changed_elsewhere_is_not_written_over(tmp_path):
    log = EditLog.of(tmp_path, "ø/..")
    log.append(Edit(action="accept"))
    with log.path.open("ab") as file:
        file.write(b'{"action":"ad')
    EditLog(log.path).append(Edit(action="undo"))
    with pytest.raises(StaleEditError):
        log.append(Edit(action="accept"))
    assert [(edit.action, edit.grader) for edit in EditLog(log.path).edits] == [("accept", "ø/.."), ("undo", "ø/..")]


def test_edits_never_move_to_a_changed_image(grade, run, table, results, scene):
    grade(results, "first", {"action": "delete", "cone": 100})
    image = results.parent / "a_confocal.tif"
    tifffile.imwrite(image, scene.image.pixels[::-1])
    assert "Edits are kept but not used" in run("count", image, "-o", results).err
    assert table(results / "summary.csv")[0]["review"] == ""
    tifffile.imwrite(image, scene.image.pixels, compression="zlib")
    run("count", image, "-o", results)
    assert table(results / "summary.csv")[0]["cones_deleted"] == "1"


def test_a_second_grader_is_masked_and_the_two_are_compared(grade, run, table, results, found):
    inner = np.flatnonzero(aocones.Window(20, 20, 200, 130).holds(found.points.xy))[:6].tolist()
    grade(results, "first", *({"action": "delete", "cone": cone} for cone in inner), {"action": "accept"})
    assert grade(results, "second").state()["count"] == found.count
    grade(results, "second", {"action": "accept"})
    assert run("evaluate", results, "-o", results.parent / "scores", "--border", 0).status == 0
    (scores,) = table(results.parent / "scores/scores.csv")
    assert float(scores["dice"]) == pytest.approx(2 * (found.count - 6) / (2 * found.count - 6))
    assert float(scores["bias"]) == pytest.approx(6 / (0.115 * 0.075))
    run("report", results, "--grader", "Second")
    assert table(results / "summary.csv")[0]["count"] == str(found.count)


def test_icc_is_that_of_the_analysis_of_variance():
    table = np.array([[9, 2], [6, 1], [8, 4], [7, 1], [10, 5], [6, 2]], float)
    images, graders = 2 * table.mean(axis=1).var(ddof=1), 6 * table.mean(axis=0).var(ddof=1)
    error = (12 * table.var() - 5 * images - graders) / 5
    assert BlandAltman(*table.T, "").icc == pytest.approx(
        (images - error) / (images + error + 2 * (graders - error) / 6)
    )


def test_the_server_answers_only_its_own_page(host, results):
    address = urlsplit(host(results).address)

    def status(path, body=None, **headers):
        connection = http.client.HTTPConnection(address.netloc, timeout=60)
        try:
            connection.request("POST" if body else "GET", path, body, headers)
            return connection.getresponse().status
        finally:
            connection.close()

    image = f"api/{read_records(results)[0].code}"
    edit = json.dumps({"revision": 0, "edit": {"action": "accept"}})
    assert address.hostname == "127.0.0.1"
    assert [status(path) for path in ("/", "/api/news", "/wrong/api/news")] == [403] * 3
    assert status(address.path + "api/news", Host="example.org") == 403
    assert status(f"{address.path}{image}/edit", edit, Origin="http://example.org") == 403
    assert [
        status(address.path + path)
        for path in ("../server.py", "%2e%2e/server.py", "api/9/state", f"{image}/square?row=7")
    ] == [404, 404, 400, 400]
    assert not (results / "edits").exists()
    assert status(f"{address.path}{image}/edit", edit, Origin=f"http://{address.netloc}") == 200


def test_fine_tuning_on_accepted_images_says_when_it_gains_nothing(grade, run, tmp_path):
    run("simulate", "-o", tmp_path / "in", "--images", 4, "--width", 120, "--height", 120)
    run("count", tmp_path / "in/manifest.csv", "-o", results := tmp_path / "out")
    command = "train", results, "--from", "default", "-o", tmp_path / "model", "--preset", "smoke"
    assert "no accepted image" in run(*command).err
    for image in range(3):
        grade(results, "first", {"action": "accept"}, image=image)
    outcome = run(*command)
    assert ("Before fine-tuning: Dice 1.000" in outcome.out, "no better" in outcome.out) == (True, True), outcome
    assert aocones.load_model(tmp_path / "model").card.scores["dice"] > 0.97


def test_a_montage_read_in_blocks_is_shown_at_every_level_and_corrected(
    grade, run, table, tmp_path, scene, monkeypatch
):
    monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 100_000)
    tifffile.imwrite(tmp_path / "a.tif", pixels := np.pad(scene.image.pixels, [(0, 451), (0, 903)], mode="symmetric"))
    run("map", tmp_path / "a.tif", "-o", results := tmp_path / "out")
    desk = grade(results, "first", {"action": "ungradable", "outline": LEFT_PART, "reason": "blur"})
    gallery = Gallery(results, desk.record)
    for level, column, row, shape in (
        (0, 2, 1, (89, 109)),
        (1, 1, 0, (301, 55)),
        (2, 0, 0, (151, 284)),
        (3, 0, 0, (76, 142)),
    ):
        tile = cv2.imdecode(np.frombuffer(gallery.square("own", level, column, row), np.uint8), cv2.IMREAD_GRAYSCALE)
        assert tile.shape == shape
        if level == 0:
            assert np.corrcoef(tile.ravel(), pixels[512:, 1024:].ravel())[0, 1] > 0.98
    assert run("report", results).status == 0
    assert table(results / "summary.csv")[0]["count"] == str(desk.state()["count"])


def test_a_page_left_open_across_a_new_count_cannot_change_another_graders_start(grade, run, results):
    early = grade(results, "first")
    run("count", results.parent / "a_confocal.tif", "-o", results, "--model", "delaunay")
    count = grade(results, "second", {"action": "delete", "cone": 5}).state()["count"]
    with pytest.raises(StaleEditError):
        early.edit(Edit(action="accept"), 0, None)
    assert grade(results, "second").state()["count"] == count


def test_edits_that_a_killed_review_left_reach_the_tables_after_the_next(grade, run, table, results, monkeypatch):
    grade(results, "first", {"action": "accept"})
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: None)
    assert run("review", results, "--no-browser").status == 0
    assert table(results / "summary.csv")[0]["review"] == "accepted"


def test_a_rejected_image_has_no_figures_that_could_pass_for_total_loss(grade, run, table, results):
    grade(results, "first", {"action": "ungradable", "reason": "blur"})
    assert run("report", results).status == 0
    (row,) = table(results / "summary.csv")
    assert row["review"] == "rejected"
    assert {text for name, text in row.items() if "count" in name or "density" in name} == {""}


def test_an_accepted_image_is_not_said_to_have_passed_the_automatic_check(grade, run, table, tmp_path, scene):
    half_blurred = scene.image.pixels.copy()
    half_blurred[:, 115:] = cv2.GaussianBlur(half_blurred, (0, 0), 7)[:, 115:]
    tifffile.imwrite(tmp_path / "a.tif", half_blurred)
    tifffile.imwrite(tmp_path / "b.tif", scene.image.pixels)
    run("count", tmp_path, "-o", results := tmp_path / "out")
    grade(results, "first", {"action": "accept", "answer": "hidden"})
    run("report", results)
    row = table(results / "summary.csv")[0]
    assert (row["status"], "as hidden" in row["message"]) == ("ok", True)
    assert "1 of 2 passed the automatic" in (results / "report.html").read_text(encoding="utf-8")


def test_a_mistyped_control_group_is_refused_and_not_remembered(run, results):
    assert run("report", results, "--controls", "helthy").status == 2
    assert "helthy" not in (results / "run.json").read_text()


def test_the_windows_of_a_rejected_montage_have_no_count(grade, run, table, tmp_path, results):
    sampling = "--eye", "OD", "--fovea", "115,75", "--eccentricities", "0mm", "--window-um", 30
    run("map", tmp_path / "a_confocal.tif", "-o", results, "--um-per-px", 0.5, *sampling)
    grade(results, "first", {"action": "ungradable", "reason": "blur"})
    assert run("report", results).status == 0
    assert [(row["count"], row["imaged_density_per_mm2"]) for row in table(results / "summary.csv")] == [("", "")] * 2


def test_layers_that_an_earlier_format_counted_are_shown_from_their_preview_and_say_so(tmp_path, scene):
    (tmp_path / "layers").mkdir()
    for number, shown in enumerate((np.arange(230) < 150, np.arange(230) >= 80)):
        tifffile.imwrite(tmp_path / f"layers/{number}.tif", scene.image.pixels.clip(1) * shown)
    results = aocones.map_study(tmp_path / "layers", tmp_path / "out", layers=True).folder
    (results / "areas/layers.npz").unlink()
    gallery = Gallery(results, read_records(results)[0].model_copy(update={"is_outdated": True}))
    square = cv2.imdecode(np.frombuffer(gallery.square("own", 0, 0, 0), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert np.corrcoef(square.ravel(), scene.image.pixels.ravel())[0, 1] > 0.75
    assert "a quarter of its size" in gallery.contents()["captions"]["own"]
