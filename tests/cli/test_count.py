import json

import numpy as np
import pytest
import tifffile

import aocones
from aocones.detection.detect import read_candidates


@pytest.fixture
def save(tmp_path, scene):
    def write(name, **options):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, scene.image.pixels, **options)
        return path

    return write


@pytest.fixture
def count(run, table, tmp_path):
    def call(*arguments):
        outcome = run("count", *arguments, "-o", tmp_path / "out")
        return outcome, table(tmp_path / "out/summary.csv")

    return call


def test_the_command_writes_what_the_library_finds(save, count, tmp_path, scene):
    outcome, (row,) = count(save("ø µ [1].v2.tif"), "--um-per-px", 0.5)
    found = aocones.detect(scene.image)
    assert (outcome.status, row["image"], row["status"], int(row["count"])) == (0, "ø µ [1].v2.tif", "ok", found.count)
    assert float(row["density_per_mm2"]) == pytest.approx(found.count / (0.115 * 0.075))
    assert float(row["density_low_per_mm2"]) < float(row["density_per_mm2"]) < float(row["density_high_per_mm2"])
    points = np.genfromtxt(tmp_path / "out/points/ø µ [1].v2.csv", delimiter=",", names=True)
    assert points.dtype.names[:3] == ("x", "y", "score")
    np.testing.assert_allclose(np.column_stack([points["x"], points["y"]]), found.points.xy, atol=6e-4)
    assert (tmp_path / "out" / row["overlay_file"]).read_bytes().startswith(b"\x89PNG")
    record = json.loads((tmp_path / "out/run.json").read_text())["count"]
    assert (record["aocones_version"], record["settings"]["um_per_px"]) == (aocones.__version__, 0.5)
    assert record["model"]["onnx_sha256"] == aocones.load_model().card.onnx_sha256


def test_no_scale_is_no_failure(save, count):
    outcome, (row,) = count(save("a.tif"))
    assert (outcome.status, row["status"]) == (0, "ok")
    assert {value for name, value in row.items() if "mm2" in name or "um_" in name} == {""}
    assert "--um-per-px" in outcome.err


def test_each_source_of_scale(save, count, tmp_path):
    image = save("JC_7_od.tif")
    (tmp_path / "scales.csv").write_text("JC_7,24,582\n")
    (tmp_path / "manifest.csv").write_text("image,um_per_px\nin/JC_7_od.tif,0.5\n")
    for arguments in (
        [image, "--px-per-degree", 582, "--axial-length", 24],
        [image, "--scale-table", tmp_path / "scales.csv"],
        [tmp_path / "manifest.csv"],
        [save("b.tif", imagej=True, resolution=(2, 2), metadata={"unit": "um"})],
    ):
        assert count(*arguments)[1][0]["um_per_px"] == "0.5"


def test_scales_that_disagree_are_refused_until_the_user_chooses(save, count):
    image = save("a.tif", imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    outcome, (row,) = count(image, "--um-per-px", 0.4)
    assert (outcome.status, row["status"], row["count"]) == (1, "error", "")
    assert count(image, "--um-per-px", 0.4, "--ignore-metadata-scale")[1][0]["um_per_px"] == "0.4"


def test_an_unreadable_file_gets_a_row_and_the_rest_are_counted(save, count, tmp_path):
    save("a.tif"), save("c.tif")
    (tmp_path / "in/b[red].tif").write_text("not an image")
    outcome, rows = count(tmp_path / "in")
    assert (outcome.status, [row["status"] for row in rows]) == (1, ["ok", "error", "ok"])
    assert "b[red].tif: the file is damaged" in outcome.err
    assert rows[1]["message"] in outcome.err


def test_the_same_stem_never_collides(save, count, tmp_path):
    _outcome, rows = count(save("od/a.tif"), save("os/a.tif"), save("A.tiff"))
    assert len({row["image"] for row in rows}) == len({row["points_file"].lower() for row in rows}) == 3
    assert len(list((tmp_path / "out/points").iterdir())) == 3


def test_hidden_files_and_our_own_overlays_are_not_images(save, run, table, tmp_path):
    save("a.tif"), save("._a.tif")
    for _ in range(2):
        assert run("count", tmp_path / "in", "-o", tmp_path / "in/results").status == 0
    assert [row["image"] for row in table(tmp_path / "in/results/summary.csv")] == ["a.tif"]


def test_counting_again_keeps_a_graders_edits(save, count, tmp_path):
    count(image := save("a.tif"))
    (tmp_path / "out/points/a.csv").write_text("x,y\n1,2\n")
    outcome, _ = count(image)
    (kept,) = (tmp_path / "out/points").glob("a.kept-*.csv")
    assert kept.read_text() == "x,y\n1,2\n"
    assert kept.name in outcome.err


def test_a_manifests_own_columns_come_through_as_text(save, count, tmp_path):
    save("a.tif")
    (tmp_path / "study.csv").write_text("image,subject,count\nin/a.tif,=1+1,12\n")
    _, (row,) = count(tmp_path / "study.csv")
    assert (row["subject"], row["manifest_count"]) == ("'=1+1", "12")
    assert int(row["count"]) > 100


@pytest.mark.parametrize(
    "options",
    [
        ("--um-per-px", 0),
        ("--px-per-degree", 600),
        ("--um-per-px", 1, "--px-per-degree", 600, "--axial-length", 24),
        ("--model", "nowhere"),
    ],
)
def test_a_wrong_call_exits_with_2_and_writes_nothing(save, run, tmp_path, options):
    outcome = run("count", save("a.tif"), "-o", tmp_path / "out", *options)
    assert (outcome.status, outcome.err[:6]) == (2, "Error:")
    assert not (tmp_path / "out").exists()


def test_a_mistyped_input_leaves_earlier_results_alone(save, count, tmp_path):
    count(save("a.tif"))
    outcome, (row,) = count(tmp_path / "typo")
    assert (outcome.status, row["status"]) == (2, "ok")


def test_an_interrupted_run_leaves_a_summary_that_matches_its_points(save, count, monkeypatch):
    def stop_at_the_second(*arguments):
        monkeypatch.setattr("aocones.study.analyse.read_candidates", interrupt)
        return read_candidates(*arguments)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    count(*(images := [save("a.tif"), save("b.tif")]), "--um-per-px", 1)
    monkeypatch.setattr("aocones.study.analyse.read_candidates", stop_at_the_second)
    outcome, rows = count(*images)
    assert (outcome.status, [row["status"] for row in rows]) == (130, ["ok", "error"])


def test_a_folder_and_a_file_name_that_point_at_different_scales_are_refused(save, count, tmp_path):
    (tmp_path / "scales.csv").write_text("1002,0.45\n912,0.6\n")
    folder = [save("1002/912_b.tif"), save("1002/a.tif")][0].parent
    _, rows = count(folder, "--scale-table", tmp_path / "scales.csv")
    assert [(row["status"], row["um_per_px"]) for row in rows] == [("error", ""), ("ok", "0.45")]


def test_a_manifests_axial_length_is_not_overruled(save, count, tmp_path):
    save("a.tif")
    (tmp_path / "study.csv").write_text("image,axial_length_mm\nin/a.tif,27\n")
    assert "27 mm" in count(tmp_path / "study.csv", "--px-per-degree", 640, "--axial-length", 24)[0].err


def test_a_manifests_column_keeps_its_name_unless_the_table_needs_it(save, count, tmp_path):
    save("a.tif")
    (tmp_path / "study.csv").write_text("image,region,grader,density_per_mm2\nin/a.tif,macula,A,high\n")
    outcome, (row,) = count(tmp_path / "study.csv")
    assert (outcome.status, row["region"], row["grader"], row["manifest_density_per_mm2"]) == (0, "macula", "A", "high")
