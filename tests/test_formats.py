"""What each format version stored still opens. The fixtures are simulated, and are never made again."""

import json
import shutil
from pathlib import Path

import pytest

import aocones
from aocones.results.run import read_records
from aocones.review.pictures.gallery import Gallery


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "formats/1", tmp_path / "stored")


def test_a_results_folder_with_its_edit_log(run, table, stored):
    (before,) = table(stored / "results/summary.csv")
    (stored / "results/summary.csv").unlink()
    assert run("report", stored / "results").status == 0
    (after,) = table(stored / "results/summary.csv")
    assert before.items() <= after.items()
    assert (after["review"], after["cones_added"], float(after["gradable_fraction"]) < 1) == ("accepted", "1", True)


def test_an_edit_log_that_was_begun_in_format_1_and_goes_on_in_format_2(run, table, tmp_path):
    results = shutil.copytree(Path(__file__).parent / "formats/2", tmp_path / "stored") / "results"
    assert run("report", results).status == 0
    (row,) = table(results / "summary.csv")
    # Of the model's 78 cones, three were marked again and one of those deleted. The last 20 of 130 columns are hidden.
    assert (row["status"], row["review"], row["count"], row["cones_added"]) == ("ok", "accepted", "77", "2")
    assert float(row["density_per_mm2"]) == pytest.approx(77 / (110 * 80 * 0.0005**2))


def test_a_model_folder_counts_and_fine_tunes(run, stored):
    assert (
        aocones.detect(stored / "image.tif", model=stored / "model").count
        == json.loads((stored / "counts.json").read_text())["model"]
    )
    assert (
        run(
            "train",
            stored / "results",
            "--from",
            stored / "model",
            "-o",
            stored / "tuned",
            "--preset",
            "smoke",
            "--steps",
            2,
        ).status
        == 0
    )


def test_a_classifier(run, table, stored):
    (stored / "new.csv").write_text("image,um_per_px,eccentricity_mm\nimage.tif,0.5,0.5\n")
    run("diagnose", "predict", stored / "new.csv", "--model", stored / "classifier", "-o", stored / "out")
    assert table(stored / "out/predictions.csv")[0]["prediction"] == "control"


def test_a_newer_edit_log_is_refused_and_left_alone(run, table, stored):
    (log,) = (stored / "results/edits").glob("*/*.jsonl")
    log.write_text(newer := log.read_text().replace('"format_version": 1', '"format_version": 4'))
    run("report", stored / "results")
    assert ("newer aocones" in table(stored / "results/summary.csv")[0]["message"], log.read_text()) == (True, newer)


def test_a_results_folder_of_format_2(run, table, tmp_path):
    results = shutil.copytree(Path(__file__).parent / "formats/2", tmp_path / "stored") / "counted"
    (before,) = table(results / "summary.csv")
    (results / "summary.csv").unlink()
    assert run("report", results).status == 0
    assert before.items() <= table(results / "summary.csv")[0].items()


def test_a_results_folder_of_format_3_with_existing_marks_on_layers(run, table, tmp_path):
    results = shutil.copytree(Path(__file__).parent / "formats/3", tmp_path / "stored") / "results"
    before = [table(results / name) for name in ("summary.csv", "profiles.csv")]
    (results / "summary.csv").unlink()
    assert run("report", results).status == 0
    for stored_rows, name in zip(before, ("summary.csv", "profiles.csv"), strict=True):
        assert all(old.items() <= new.items() for old, new in zip(stored_rows, table(results / name), strict=True))
    # The spectrum needs the layers put together as they were counted.
    measured = aocones.measure_study(results, tmp_path / "metrics").table
    assert measured["fourier_icd_um"][0] == pytest.approx(measured["bound_icd_um"][0], rel=0.05)


def test_edit_logs_of_format_3_with_an_adjudication_on_a_stitched_montage(run, table, tmp_path):
    results = shutil.copytree(Path(__file__).parent / "formats/log-3", tmp_path / "stored") / "results"
    before = table(results / "summary.csv")
    (results / "summary.csv").unlink()
    assert run("report", results).status == 0
    after = table(results / "summary.csv")
    assert all(old.items() <= new.items() for old, new in zip(before, after, strict=True))
    assert [row["review"] for row in after] == ["edited", "accepted", "edited", "rejected", "edited"]
    assert (after[0]["fovea_x"], after[1]["count"], after[1]["adjudicated_between"]) == ("113", "31", "ana; ben")
    gallery = Gallery(results, read_records(results)[0])
    (other_tile,) = gallery.covers_at(115, 65)
    assert gallery.square(other_tile, 0, 0, 0).startswith(b"\x89PNG")
