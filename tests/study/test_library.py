"""A study from Python: the same results as the command gives, as objects."""

import asyncio
import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile

import aocones
from aocones.formats.tables.writing import data_frame
from aocones.publish.changes import eye_tasks
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview

MAPPING = {"eye": "OD", "fovea": (60, 100), "eccentricities": ["0.05", "0.1 mm"], "window_um": 30}
MAP_OPTIONS = "--eye", "OD", "--fovea", "60,100", "--eccentricities", "0.05,0.1mm", "--window-um", 30


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """One eye, which has lost a tenth of its cones at the second visit, and a row whose image is missing."""
    folder = tmp_path_factory.mktemp("visits")
    for year, loss in ((2024, 0), (2026, 0.1)):
        made = aocones.simulate_study(folder / str(year), width=330, height=200, seed=1, diffuse_loss=loss)
        shutil.copy(made.folder / "simulated-confocal-1.tif", folder / f"{year}.tif")
    rows = [f"{name}.tif,007,{year}-03-25,=1+1" for name, year in ((2024, 2024), (2026, 2026), ("gone", 2027))]
    (folder / "study.csv").write_text("\n".join(["image,subject,date,remark", *rows]))
    return folder / "study.csv"


def edit(folder, image, *edits):
    review = ImageReview(folder, read_records(folder)[image], "Ana")
    for each in edits:
        review.edit(Edit(**each), review.state()["revision"], None)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_is_table(frame, path):
    stored = pd.read_csv(path, dtype={"subject": str}).replace("'=1+1", "=1+1")
    pd.testing.assert_frame_equal(frame, stored, check_dtype=False, rtol=1e-6)


@pytest.mark.parametrize(
    ("command", "keywords", "options", "tables"),
    [
        ("count", {}, (), ["summary"]),
        ("map", MAPPING, MAP_OPTIONS, ["summary", "profiles"]),
        ("compare", {"repeatability": 3}, ("--repeatability", 3), ["summary", "changes"]),
    ],
)
def test_a_function_gives_the_tables_of_its_command_and_prints_nothing(
    visits, tmp_path, capfd, command, keywords, options, tables
):
    results = getattr(aocones, f"{command}_study")(str(visits), str(tmp_path / "own"), um_per_px=0.5, **keywords)
    assert tuple(capfd.readouterr()) == ("", "")
    subprocess.run(
        [
            sys.executable,
            "-m",
            "aocones",
            command,
            visits,
            "-o",
            tmp_path / "cli",
            "--um-per-px",
            "0.5",
            *map(str, options),
        ],
        capture_output=True,
    )
    for name in tables:
        assert (tmp_path / f"own/{name}.csv").read_bytes() == (tmp_path / f"cli/{name}.csv").read_bytes()
        assert_is_table(getattr(results, name), tmp_path / f"cli/{name}.csv")
        assert_is_table(getattr(aocones.open_results(tmp_path / "cli"), name), tmp_path / f"cli/{name}.csv")
    assert ["gone.tif" in message for message in results.errors] == [True]
    assert results.images == ["2024.tif", "2026.tif"]


def test_open_results_has_edits_that_the_tables_lack_and_writes_nothing(visits, tmp_path):
    counted = aocones.compare_study(visits, tmp_path, um_per_px=0.5)
    deleted = counted.cones("2026.tif").iloc[200:260]
    edit(tmp_path, 1, *({"action": "delete", "cone": number} for number in deleted.index))
    before, results = contents(tmp_path), aocones.open_results(tmp_path)

    assert results.summary["count"][1] == counted.summary["count"][1] - 60 == results.detection(1).count
    assert results.cones("2026.tif").merge(deleted).empty
    assert results.changes["density_change_percent"][0] < counted.changes["density_change_percent"][0] - 3
    assert contents(tmp_path) == before
    aocones.report_study(tmp_path)
    assert_is_table(results.summary, tmp_path / "summary.csv")
    assert_is_table(results.changes, tmp_path / "changes.csv")


def test_opening_a_folder_whose_cones_are_unchanged_compares_nothing_again(visits, tmp_path, monkeypatch):
    aocones.compare_study(visits, tmp_path)
    monkeypatch.delattr(eye_tasks, "EyeFollower")
    assert list(aocones.open_results(tmp_path).changes["verdict"]) == ["loss"]


def test_stored_detections_can_be_measured_and_compared(visits, tmp_path):
    results = aocones.count_study(visits, tmp_path, um_per_px=0.5)
    before, after = map(results.detection, results.images)
    assert aocones.measure(before).bound_icd_um == pytest.approx(results.summary["bound_icd_um"][0], rel=1e-4)
    from_files = aocones.compare_visits(visits.parent / "2024.tif", visits.parent / "2026.tif")
    assert aocones.compare_visits(before, after).change_interval_percent == pytest.approx(
        from_files.change_interval_percent, abs=0.1
    )
    with pytest.raises(aocones.AOConesError, match=r"gone\.tif.*No such file"):
        results.cones("gone.tif")
    with pytest.raises(aocones.AOConesError, match=r"it holds 2024\.tif, 2026\.tif"):
        results.cones("2025.tif")


def test_an_images_cones_never_disagree_with_its_row(visits, tmp_path):
    results = aocones.map_study(visits, tmp_path, um_per_px=0.5, **MAPPING)
    row = results.summary.query("image == '2026.tif' and region == 'image'").iloc[0]
    assert len(results.cones(row.name)) == row["count"]
    edit(tmp_path, 1, {"action": "delete", "cone": 3})
    with pytest.raises(aocones.AOConesError, match="call open_results again"):
        results.cones("2026.tif")
    assert len(aocones.open_results(results).cones("2026.tif")) == row["count"] - 1


def test_a_tilde_is_the_home_folder(visits, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(shutil.copytree(visits.parent, tmp_path / "home", dirs_exist_ok=True)))
    monkeypatch.chdir(tmp_path)
    summary = aocones.count_study("~/2024.tif", "~/out").summary
    assert aocones.open_results("~/out").summary["count"][0] == aocones.detect("~/2024.tif").count
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert not summary["message"].str.contains("blur", na=False).any()


@pytest.mark.parametrize("folder", ["1/results", "2/results", "2/counted"])
def test_an_earlier_format_opens_whole_and_unchanged(tmp_path, folder):
    stored = shutil.copytree(Path(__file__).parents[1] / "formats" / folder[0], tmp_path / "stored")
    before, results = contents(stored), aocones.open_results(stored / folder[2:])
    assert len(results.cones(0)) == results.summary["count"][0] > 70
    assert contents(stored) == before
    assert_is_table(results.summary, aocones.report_study(results.folder).folder / "summary.csv")


def test_a_notebook_shows_a_detections_overlay_and_a_studys_table(scene, tmp_path):
    found = aocones.detect(scene.image)
    picture = cv2.imdecode(np.frombuffer(found._repr_png_(), np.uint8), cv2.IMREAD_COLOR)
    coloured = (np.ptp(picture, axis=2) > 100).astype(np.uint8)
    assert cv2.connectedComponents(coloured)[0] - 1 == found.count
    assert f"{found.count} cones" in found._repr_html_()

    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    (tmp_path / "study.csv").write_text("image,subject\na.tif,<b>one</b>")
    page = aocones.count_study(tmp_path / "study.csv", tmp_path / "out")._repr_html_()
    assert all(text in page for text in (f"<td>{found.count}</td>", "&lt;b&gt;one", "No scale for 1 of 1"))


@pytest.mark.parametrize(
    ("function", "keywords", "complaint"),
    [
        ("count", {"workers": 0}, "`workers`"),
        ("count", {"device": "gpu"}, "`device`"),
        ("count", {"um_per_px": "fine"}, "`um_per_px`"),
        ("count", {"um_per_px": float("nan")}, "above zero"),
        ("count", {"px_per_degree": 600}, "needs `axial_length`"),
        ("count", {"scale_table": "none.csv"}, "none.csv"),
        ("count", {"channel": "purple"}, "`channel`"),
        ("count", {"page": 0}, "from 1"),
        ("count", {"origin": 2}, "`origin`"),
        ("count", {"use_points": True}, "no marks found"),
        ("count", {"controls": "young"}, "`controls`"),
        ("map", {"fovea": (1, 2, 3)}, "`fovea`"),
        ("map", {"eccentricities": [0.5, 1]}, "no unit"),
        ("map", {"window_um": 0}, "`window_um`"),
        ("compare", {"repeatability": 100}, "`repeatability`"),
        ("measure", {"unit": "inch"}, "`unit`"),
        ("measure", {"window": (0, 0, -5, 5)}, "a width and a height"),
        ("evaluate", {"detections": "nowhere"}, "`detections`"),
    ],
)
def test_a_wrong_keyword_is_named_and_nothing_is_written(visits, tmp_path, function, keywords, complaint):
    with pytest.raises(aocones.AOConesError, match=complaint):
        getattr(aocones, f"{function}_study")(visits, tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("inputs", [[], np.ones((40, 40)), None, pd.DataFrame({"image": ["a.tif"]}), "nowhere"])
def test_inputs_that_are_no_files_are_refused(inputs, tmp_path):
    with pytest.raises(aocones.AOConesError, match=r"paths of images|no such file|must be a file"):
        aocones.count_study(inputs, tmp_path / "out")


def test_a_plain_script_can_count_on_several_workers(visits, tmp_path):
    """It has no `if __name__ == "__main__"`, and must run once."""
    script = f"import aocones\nprint(aocones.count_study({str(visits)!r}, 'out', workers=2).images)"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("['2024.tif', '2026.tif']\n", "")


def test_the_command_never_loads_pandas(visits, tmp_path):
    program = "import sys, atexit; atexit.register(lambda: print('pandas' in sys.modules))\n"
    command = [
        sys.executable,
        "-c",
        program + "from aocones.cli.app import main; main()",
        "count",
        visits,
        "-o",
        tmp_path,
    ]
    assert subprocess.run(command, capture_output=True, text=True).stdout.endswith("False\n")


def test_a_review_runs_beside_a_notebooks_event_loop_and_closing_it_updates_the_tables(visits, tmp_path):
    count = aocones.count_study(visits, tmp_path).summary["count"].sum()

    async def in_a_notebook():
        with aocones.review_study(tmp_path, grader="Ana", browser=False) as session:
            change = json.dumps({"revision": 0, "edit": {"action": "delete", "cone": 3}}).encode()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(f"{session.address}api/{read_records(tmp_path)[0].code}/edit", change).close()

    asyncio.run(in_a_notebook())
    assert pd.read_csv(tmp_path / "summary.csv")["count"].sum() == count - 1


def test_the_other_commands_give_their_tables(tmp_path):
    made = aocones.simulate_study(tmp_path / "made", images=2, width=150, height=120)
    metrics = aocones.measure_study(made.manifest, tmp_path / "metrics")
    assert list(metrics.table["n_unbound"]) == list(made.true_counts)
    evaluation = aocones.evaluate_study(made.manifest, tmp_path / "scores", model=["default", "delaunay"])
    assert_is_table(evaluation.scores, tmp_path / "scores/scores.csv")
    assert list(evaluation.scores["dice"] > 0.9) == [True, True]
    exported = aocones.export_study(aocones.count_study(made.manifest, tmp_path / "out").folder, to="imagej")
    assert (len(exported.images), len(list(exported.folder.glob("imagej/*.roi")))) == (2, 2)


def test_a_status_is_plain_text_and_an_empty_cell_is_missing():
    frame = data_frame([{"status": aocones.Status.OK, "count": 0, "note": ""}, {"status": "error", "count": None}])
    assert frame.isna().values.tolist() == [[False, False, True], [False, True, True]]
    assert type(frame["status"][0]) is str
