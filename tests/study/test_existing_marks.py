"""Studies that start from a laboratory's own marks."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import aocones
from aocones.core.types import no_progress
from aocones.detection.marked import from_marks
from aocones.detection.runtime import Network
from aocones.manifest.cunefare import COLLECTIONS
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

UM_PER_PX = 0.5


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.delattr(Network, "__call__")


@pytest.fixture(scope="module")
def even():
    return simulate(Retina(width=420, height=300, spacing_growth=1), seed=3)


@pytest.fixture
def manifest(tmp_path):
    """Writes each image with its marks, in the 1-based form of Metricks, a year apart."""

    def write(*images):
        lines = ["image,points,subject,date,eye,um_per_px"]
        for number, (pixels, xy) in enumerate(images):
            tifffile.imwrite(tmp_path / f"{number}.tif", pixels)
            np.savetxt(tmp_path / f"{number}_coords.csv", xy + 1, delimiter=",")
            lines.append(f"{number}.tif,{number}_coords.csv,S,{2020 + number}-01-15,OD,{UM_PER_PX}")
        (tmp_path / "study.csv").write_text("\n".join(lines))
        return tmp_path / "study.csv"

    return write


def per_mm2(count, area_px):
    return count / (area_px * (UM_PER_PX / 1000) ** 2)


def test_a_map_is_of_the_marks_and_says_so(manifest, even, run, table, tmp_path):
    xy = even.points.xy[np.arange(len(even.points)) % 7 > 0]
    options = "--use-points", "--fovea", "100,150", "--eccentricities", "0.1mm", "--window-um", 50
    assert run("map", manifest((even.image.pixels, xy)), "-o", tmp_path / "out", *options).status == 0
    whole, nasal, *_ = table(tmp_path / "out/summary.csv")
    assert (whole["count"], whole["status"], whole["count_low"]) == (str(len(xy)), "ok", "")
    assert (whole["model_name"], whole["marks_file"]) == ("", "0_coords.csv")
    assert float(whole["density_per_mm2"]) == pytest.approx(per_mm2(len(xy), 420 * 300))
    assert int(nasal["count"]) == np.count_nonzero(np.abs(xy - (300, 150)).max(axis=1) < 50)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert ("from existing marks" in page, "network" in page) == (True, False)


def test_visits_are_compared_by_their_marks(manifest, tmp_path):
    scenes = [simulate(Retina(width=420, height=300, diffuse_loss=loss), seed=3) for loss in (0, 0, 0.1)]
    study = manifest(*((each.image.pixels, each.points.xy) for each in scenes))
    changes = aocones.compare_study(study, tmp_path / "out", use_points=True).changes
    assert list(changes["verdict"]) == ["no_change", "loss"]
    truth = 100 * (len(scenes[2].points) / len(scenes[0].points) - 1)
    assert changes["density_change_percent"][1] == pytest.approx(truth, abs=1.5)


def test_a_visit_that_was_marked_only_in_part_is_not_loss(manifest, even, tmp_path):
    xy, pixels = even.points.xy, even.image.pixels
    results = aocones.compare_study(
        manifest((pixels, xy), (pixels, xy[xy[:, 0] < 250])), tmp_path / "out", use_points=True
    )
    assert list(results.changes["verdict"]) in (["no_change"], ["cannot_tell"])
    assert list(results.summary["status"]) == ["ok", "loss_or_blur"]


@given(st.integers(60, 140), st.integers(50, 90), st.integers(130, 220), st.integers(120, 160))
def test_the_marked_part_of_an_image_has_its_true_density_and_the_rest_is_unsettled(even, left, top, width, height):
    xy = even.points.xy[aocones.Window(left, top, left + width, top + height).holds(even.points.xy)]
    found = from_marks(even.image.with_scale(UM_PER_PX), xy, no_progress)[0]
    assert found.density_per_mm2 == pytest.approx(per_mm2(len(even.points), 420 * 300), rel=0.05)
    assert found.imaged_density_per_mm2 == pytest.approx(per_mm2(len(xy), 420 * 300))
    assert found.status != "ok"


def test_a_gap_among_the_marks_stays_in_the_area(even):
    xy = even.points.xy[np.hypot(*(even.points.xy - (210, 150)).T) > 90]
    found = from_marks(even.image.with_scale(UM_PER_PX), xy, no_progress)[0]
    assert found.density_per_mm2 == pytest.approx(per_mm2(len(xy), 420 * 300))


def test_a_review_starts_from_the_marks_and_never_changes_their_file(manifest, even, run, tmp_path, monkeypatch):
    def grade(server, sockets):
        review = ImageReview(tmp_path / "out", read_records(tmp_path / "out")[0], "Ana")
        review.edit(Edit(action="delete", cone=review.state()["revision"]), review.state()["revision"], None)

    monkeypatch.setattr("uvicorn.Server.run", grade)
    study = manifest((even.image.pixels, even.points.xy))
    marks = (tmp_path / "0_coords.csv").read_bytes()
    for sittings in (1, 2):
        assert run("review", study, "-o", tmp_path / "out", "--no-browser", "--grader", "Ana").status == 0
        assert pd.read_csv(tmp_path / "out/summary.csv")["count"][0] == len(even.points) - sittings
    assert (tmp_path / "0_coords.csv").read_bytes() == marks
    assert "--output" in run("review", study, "--no-browser").err


def test_changed_marks_are_read_again_and_bad_ones_fail_alone(manifest, even, tmp_path):
    xy, pixels = even.points.xy, even.image.pixels
    aocones.count_study(manifest((pixels, xy)), tmp_path / "out", use_points=True)
    study = manifest((pixels, xy[5:]), (np.pad(pixels, [(0, 0), (200, 0)]), xy), (pixels, xy))
    study.write_text(study.read_text().replace("2_coords.csv", ""))
    results = aocones.count_study(study, tmp_path / "out", use_points=True)
    assert results.summary["count"][0] == len(xy) - 5
    assert ("1_coords.csv" in results.errors[0], "on padding" in results.errors[0]) == (True, True)
    assert "2.tif: it has no points file" in results.errors[1]


@pytest.mark.parametrize("collection", COLLECTIONS, ids=lambda each: each.name)
def test_real_manual_marks_keep_their_count_and_their_whole_area(data, collection, tmp_path):
    entries = collection.entries(data / "cunefare2017", "Training")[::4]
    (tmp_path / "study.csv").write_text("\n".join(["image,points", *(f"{e.image},{e.points}" for e in entries)]))
    summary = aocones.count_study(tmp_path / "study.csv", tmp_path / "out", use_points=True, workers=1).summary
    assert list(summary["count"]) == [len(set(each.points.read_text().splitlines())) for each in entries]
    assert (set(summary["status"]), set(summary["gradable_fraction"])) == ({"ok"}, {1})


def test_padding_changes_no_density(even):
    padded = aocones.Image(np.pad(even.image.pixels.clip(1), 30), um_per_px=UM_PER_PX)
    found = from_marks(padded, even.points.xy + 30, no_progress)[0]
    assert found.density_per_mm2 == pytest.approx(per_mm2(len(even.points), 420 * 300), rel=0.001)


def test_the_lanes_between_marked_boxes_are_not_empty_retina(even):
    xy = even.points.xy[(even.points.xy % 150 < 110).all(axis=1)]
    found = from_marks(even.image.with_scale(UM_PER_PX), xy, no_progress)[0]
    assert found.density_per_mm2 == pytest.approx(per_mm2(len(even.points), 420 * 300), rel=0.05)


def test_a_small_marked_region_is_settled_by_its_grader_and_flagged_by_metrics(manifest, even, tmp_path):
    study = manifest((even.image.pixels, even.points.xy[aocones.Window.around((200, 150), 120).holds(even.points.xy)]))
    assert "has no marks" in aocones.count_study(study, tmp_path / "out", use_points=True).summary["message"][0]
    review = ImageReview(tmp_path / "out", read_records(tmp_path / "out")[0], "Ana")
    review.edit(Edit(action="accept", answer="hidden"), 0, None)
    assert aocones.open_results(tmp_path / "out").summary["status"][0] == "ok"
    measured = (aocones.measure_study(study, tmp_path / "metrics", window=each) for each in (None, (145, 95, 110, 110)))
    assert [each.table["status"][0] for each in measured] == ["loss_or_blur", "ok"]


@pytest.mark.parametrize("modality", ["confocal", "split", "flood"])
def test_marks_that_are_not_of_their_image_are_disputed(modality):
    own, other = (simulate(Retina(modality=modality, width=200, height=200), seed=seed) for seed in (1, 2))
    files = own.points.xy, other.points.xy, own.points.xy[:, ::-1], own.points.xy * (1, -1) + (0, 199)
    assert [from_marks(own.image, xy, no_progress)[0].status for xy in files] == ["ok", *["disputed"] * 3]


def test_new_marks_that_a_graders_edits_overrule_are_named(manifest, even, tmp_path):
    study = manifest((even.image.pixels, even.points.xy))
    aocones.count_study(study, tmp_path / "out", use_points=True)
    ImageReview(tmp_path / "out", read_records(tmp_path / "out")[0], "Ana").edit(Edit(action="accept"), 0, None)
    assert aocones.count_study(study, tmp_path / "out", use_points=True, axial_length=24).notes == ()
    notes = aocones.count_study(
        manifest((even.image.pixels, even.points.xy[9:])), tmp_path / "out", use_points=True
    ).notes
    assert notes == ("New marks are not used where a grader has edited the earlier ones: 0.tif.",)


def test_reviewing_a_manifest_leaves_the_results_that_are_there(manifest, even, tmp_path):
    study = manifest((even.image.pixels, even.points.xy))
    aocones.map_study(study, tmp_path / "out", use_points=True, fovea=(100, 150))
    assert not aocones.review_study(study, tmp_path / "out", browser=False).close().profiles.empty
    (tmp_path / "other.csv").write_text("image,points\nother.tif,0_coords.csv")
    with pytest.raises(aocones.AOConesError, match="holds other results"):
        aocones.review_study(tmp_path / "other.csv", tmp_path / "out", browser=False)
    assert (tmp_path / "out/maps/0-density.tif").exists()
