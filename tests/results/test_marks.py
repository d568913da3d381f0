"""Whose marks the outputs hold, and that all outputs hold the same."""

import shutil

import cv2
import numpy as np
import pytest
import roifile
import tifffile

from aocones.publish.pictures.overlay import CLEAR, DOUBTFUL

LEFT_PART = [(-5, -5), (114.5, -5), (114.5, 160), (-5, 160)]
CLEAR_LEFT, ACCEPT, UNDO = {"action": "clear", "outline": LEFT_PART}, {"action": "accept"}, {"action": "undo"}


def delete(count):
    return [{"action": "delete", "cone": 50 + 3 * at} for at in range(count)]


def marks_drawn(study, stem):
    overlay = cv2.imread(study.out / f"overlays/{stem}.png")
    marks = np.all(overlay == CLEAR, axis=2) | np.all(overlay == DOUBTFUL, axis=2)
    return cv2.connectedComponents(marks.view(np.uint8))[0] - 1


def counts_everywhere(study, run, table, stem):
    """In the table, its points file, the overlay, both exports and `metrics`."""
    run("metrics", study.out, "-o", study.out.parent / "metrics")
    row = study.rows()[f"{stem}.tif"]
    return {
        int(row["count"]),
        len(table(study.out / row["points_file"])),
        marks_drawn(study, stem),
        len(roifile.roiread(study.out / f"imagej/{stem}.roi").coordinates()),
        len((study.out / f"metricks/{stem}_coords.csv").read_text().split()),
        *(
            int(each["n_unbound"])
            for each in table(study.out.parent / "metrics/metrics.csv")
            if each["image"] == row["image"]
        ),
    }


@pytest.fixture
def counted(study, run):
    """The model's counts of two images, which are also exported."""
    study.save("a.tif"), study.save("b.tif", 1)
    study.count()
    run("export", study.out)
    return [int(study.rows()[name]["count"]) for name in ("a.tif", "b.tif")]


def test_a_chosen_grader_comes_first_and_another_fills_in_until_the_choice_is_undone(study, counted, run, table):
    study.grade("Ana", "a.tif", *delete(1))
    study.grade("Ana", "b.tif", *delete(2))
    study.grade("Ben", "b.tif", *delete(5))
    for options, deleted, said in (
        (("--grader", "ben"), 5, "Ana's for 1 image, Ben's for 1 image"),
        ((), 5, "Ben's"),
        (("--any-grader",), 2, "Ana's for 2 images"),
    ):
        assert said in study.report(*options).out
        assert [counts_everywhere(study, run, table, stem) for stem in "ab"] == [
            {counted[0] - 1},
            {counted[1] - deleted},
        ]


def test_a_rejection_stands_where_the_chosen_grader_did_not_grade(study, counted):
    study.grade("Ana", "a.tif", {"action": "ungradable", "reason": "a blink"})
    study.grade("Ben", "b.tif", ACCEPT)
    study.report("--grader", "Ben")
    assert (study.rows()["a.tif"]["review"], study.rows()["a.tif"]["count"]) == ("rejected", "")


@pytest.mark.parametrize("first", [[*delete(1), UNDO], delete(1)])
def test_accepted_work_comes_before_unfinished_or_undone_work(study, counted, run, table, first):
    study.grade("Ana", "a.tif", *first)
    study.grade("Ben", "a.tif", *delete(4), ACCEPT)
    assert "Ben's for 1 image, the model's for 1 image" in study.report().out
    assert counts_everywhere(study, run, table, "a") == {counted[0] - 4}


def test_a_grader_is_told_when_anothers_marks_come_first(study, counted, run, monkeypatch):
    study.grade("Ana", "a.tif", ACCEPT)
    study.grade("Ben", "a.tif", *delete(4), ACCEPT)
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: None)
    told = run("review", study.out, "--no-browser", "--grader", "Ben")
    assert "Ana's for 1 image" in told.out
    assert all(text in told.err for text in ("come before yours for a.tif", "--grader Ben"))


def test_undoing_every_edit_brings_back_the_models_pictures(study, run):
    study.save("a.tif")
    run("map", study.images, "-o", study.out, "--um-per-px", 0.5)
    row, density = study.rows()["a.tif"], tifffile.imread(study.out / "maps/a-density.tif")
    for edit in (CLEAR_LEFT, UNDO):
        study.grade("Ana", "a.tif", edit)
        study.report()
    assert (study.rows()["a.tif"], marks_drawn(study, "a")) == (row, int(row["count"]))
    np.testing.assert_allclose(tifffile.imread(study.out / "maps/a-density.tif"), density, rtol=0.01)
    assert list((study.out / "corrected").iterdir()) == []


def test_edits_follow_a_renamed_image_but_not_a_copy_beside_it(study, counted):
    study.grade("Ana", "a.tif", *delete(3))
    (study.images / "a.tif").rename(study.images / "renamed.tif")
    assert "not used" not in study.count().err
    study.grade("Ana", "renamed.tif", {"action": "delete", "cone": 7})
    shutil.copy(study.images / "renamed.tif", study.images / "copy.tif")
    study.count()
    assert [int(study.rows()[name]["count"]) for name in ("renamed.tif", "copy.tif")] == [counted[0] - 4, counted[0]]


def test_unused_edits_are_named_by_every_command(study, counted):
    study.grade("Ana", "a.tif", *delete(3))
    study.count(study.images / "b.tif")
    assert "changed or not counted: a.tif" in study.report().err
    assert "changed or not counted: a.tif" in study.page()


def test_moved_images_are_named_and_can_be_found_again(study, counted, run, table, tmp_path):
    study.grade("Ana", "a.tif", *delete(3))
    study.report()
    row, overlay = study.rows()["a.tif"], cv2.imread(study.out / "overlays/a.png", cv2.IMREAD_GRAYSCALE)
    moved = study.images.rename(tmp_path / "elsewhere")
    (moved / "a.tif").rename(moved / "first visit.tif")
    study.save("a.tif", 4, moved)

    outcome = study.report()
    assert all(text in outcome.err for text in ("no longer where they were counted: a.tif, b.tif", "--images"))
    assert (study.rows()["a.tif"]["count"], "is missing" in study.rows()["a.tif"]["fourier_note"]) == (
        row["count"],
        True,
    )
    redrawn = cv2.imread(study.out / "overlays/a.png", cv2.IMREAD_GRAYSCALE)
    assert np.corrcoef(overlay.ravel(), redrawn.ravel())[0, 1] > 0.95

    assert "no longer" not in study.report("--images", moved).err + study.report().err
    assert (study.rows()["a.tif"], counts_everywhere(study, run, table, "a")) == (row, {counted[0] - 3})


def test_a_comparison_names_missing_images_and_keeps_its_pictures(study, run, table):
    run("compare", study.save("a.tif"), study.save("b.tif"), "-o", study.out)
    shutil.rmtree(study.images)
    outcome = run("compare", study.out)
    (row,) = table(study.out / "changes.csv")
    assert (row["verdict"], "is missing" in row["message"], "a.tif, b.tif" in outcome.err) == ("no_change", True, True)
    assert cv2.imread(study.out / row["before_file"]).std() > 20


def test_the_methods_credit_the_model_that_corrected_marks_began_from(study, counted):
    study.grade("Ana", "a.tif", *delete(1))
    study.count(options=("--model", "delaunay"))
    assert [study.rows()[name]["model_name"] for name in ("a.tif", "b.tif")] == ["default", "delaunay"]
    assert all(text in study.page() for text in ("model default", "Delaunay triangulation"))


def test_a_points_file_edited_by_hand_gives_the_same_count_everywhere(study, counted, run, table):
    header, *lines = (study.out / "points/a.csv").read_text().splitlines()
    (study.out / "points/a.csv").write_text(
        "\r\n".join([header, *lines[21:], *lines[30:70], ",".join(lines[0].split(",")[:2])])
    )
    assert "edited by hand for 1 image" in study.report().out
    assert counts_everywhere(study, run, table, "a") == {counted[0] - 20}
    assert "edited by hand" in table(study.out.parent / "metrics/metrics.csv")[0]["points_source"]
    assert "1 of the images were then edited by hand" in study.page()

    study.grade("Ana", "a.tif", *delete(1))
    assert "not used" not in run("export", study.out).err
    assert counts_everywhere(study, run, table, "a") == {counted[0] - 21}
    (study.out / "points/a.csv").write_text("\n".join([header, *lines[50:]]))
    assert "Changes by hand are not used" in study.report().err


def test_fourier_figures_are_withheld_once_many_cones_are_cleared(study, counted, run, table):
    study.grade("Ana", "a.tif", CLEAR_LEFT)
    study.grade("Ana", "b.tif", *delete(2))
    study.report()
    run("metrics", study.out, "-o", study.out.parent / "metrics")
    for cleared, corrected in (table(study.out / "summary.csv"), table(study.out.parent / "metrics/metrics.csv")):
        assert (cleared["fourier_density_per_mm2"], float(corrected["fourier_density_per_mm2"]) > 0) == ("", True)
        assert "ignores the corrections" in cleared.get("fourier_note", cleared.get("undefined"))
