import numpy as np
import pytest
import tifffile


def test_the_demo_finds_the_cones_that_it_planted(run, table, tmp_path):
    outcome = run("demo", "-o", tmp_path)
    (row,) = table(tmp_path / "summary.csv")
    assert (outcome.status, row["status"], row["source"]) == (0, "ok", "simulated")
    assert int(row["count"]) == pytest.approx(int(row["true_count"]), rel=0.02)


def test_simulate_then_evaluate_live_and_from_saved_points(run, table, tmp_path):
    run("simulate", "-o", tmp_path / "in", "--images", 3, "--modality", "split", "--spacing-px", 14, "--width", 200)
    run("count", tmp_path / "in", "-o", tmp_path / "counted")
    assert run("evaluate", tmp_path / "in/manifest.csv", "-o", tmp_path / "live").status == 0
    assert run("evaluate", tmp_path / "in", "--detections", tmp_path / "counted", "-o", tmp_path / "saved").status == 0
    (live,), (saved,) = (table(tmp_path / name / "scores.csv") for name in ("live", "saved"))
    assert float(live["dice"]) == pytest.approx(float(saved["dice"]))
    assert float(live["dice"]) > 0.95
    assert (live["images"], live["unit"]) == ("3", "cones/mm²")
    assert len(list((tmp_path / "live").glob("bland-altman-*.png"))) == 1


def test_evaluate_takes_metricks_files_and_names_an_image_without_marks(run, table, tmp_path, scene):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", scene.image.pixels)
    np.savetxt(tmp_path / "a_coords.csv", scene.points.xy + 1, delimiter=",")
    outcome = run("evaluate", tmp_path, "-o", tmp_path / "out")
    assert outcome.status == 1
    assert "b.tif: no manual marks" in outcome.err
    assert float(table(tmp_path / "out/scores.csv")[0]["position_error_px"]) < 0.6


def test_a_bad_simulation_setting_is_named(run, tmp_path):
    outcome = run("simulate", "-o", tmp_path, "--diffuse-loss", 40)
    assert outcome.status == 2
    assert "--diffuse-loss" in outcome.err


def test_evaluate_takes_padding_for_no_area_and_its_own_plot_for_no_image(run, table, tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", np.pad(scene.image.pixels, 100))
    np.savetxt(tmp_path / "a_coords.csv", scene.points.xy + 101, delimiter=",")
    for _ in range(2):
        assert run("evaluate", tmp_path, "-o", tmp_path / "out", "--um-per-px", 0.5).status == 0
    (row,) = table(tmp_path / "out/scores-per-image.csv")
    assert float(row["area_mm2"]) == pytest.approx(0.115 * 0.075, rel=0.05)
