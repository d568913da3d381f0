"""The whole job, on simulated eyes of four tiles."""

import os
import re
import shutil

import numpy as np
import pytest
from whole_runs import SMALL, killed_runs, tables_in, write_study

import aocones
from aocones.publish.changes.eye_tasks import EyeTask
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.study import batch
from aocones.study.stitch import counting
from aocones.study.stitch.job import StitchJob

GROWTH_PX = 30
HEALTHY, PATIENT = "simulated-0", "simulated-1"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A healthy eye and one with a growing lesion. The manifest lists three of their four visits."""
    folder = tmp_path_factory.mktemp("run")
    manifest = write_study(folder, ({}, {"lesion_growth_px": GROWTH_PX}), **SMALL, modality="confocal", visits=4)
    lines = manifest.read_text().splitlines(keepends=True)
    (folder / "four-visits.csv").write_text("".join(lines[:4] + lines[5:]))
    manifest.write_text("".join(lines[:4] + lines[5:8]))
    steps = []
    results = aocones.run_study(manifest, folder / "out", workers=1, progress=lambda *step: steps.append(step))
    return folder, results, steps


@pytest.fixture
def study(finished):
    """The finished study in its own place, since its records hold its path. It is put back afterwards."""
    folder = finished[0]
    copy = shutil.copytree(folder, folder.with_name("run-copy"))
    yield folder
    shutil.rmtree(folder)
    copy.rename(folder)


@pytest.fixture
def work_done(monkeypatch):
    """What is stitched, counted, mapped and compared in this process."""
    done = {"stitched": [], "tiles": [], "mapped": [], "compared": []}

    def watch(owner, name, kind, describe):
        original = getattr(owner, name)

        def watched(*arguments):
            done[kind].append(describe(*arguments))
            return original(*arguments)

        monkeypatch.setattr(owner, name, watched)

    watch(StitchJob, "stitch", "stitched", lambda job, *_: job.folder.name[-4:])
    watch(counting, "find_candidates", "tiles", lambda *_: 1)
    watch(batch, "attempt", "mapped", lambda *arguments: arguments[-1].images[0].entry.columns["date"][:4])
    watch(EyeTask, "follow", "compared", lambda task: task.eye.labels[0][:2])
    return done


def test_tiles_become_each_eyes_rate_of_loss(finished):
    folder, results, _ = finished
    last = results.changes.groupby("subject").last()
    assert (results.errors, list(results.changes["verdict"])) == ((), ["no_change"] * 2 + ["loss"] * 2)
    assert last.loc[HEALTHY, "rate_low"] < 0 < last.loc[HEALTHY, "rate_high"]
    assert last.loc[PATIENT, "lost_area_px"] == pytest.approx(np.pi * (2 * GROWTH_PX) ** 2, rel=0.15)
    first, _, third = results.summary.query("subject == @PATIENT")["true_count"].astype(int)
    true_rate = -100 * (first - third) / results.summary.query("subject == @PATIENT")["count"].iloc[0] / 2
    assert last.loc[PATIENT, "rate_low"] < true_rate < last.loc[PATIENT, "rate_high"] < 0
    assert list(results.lesions["subject"].unique()) == [PATIENT]
    assert len(list(folder.glob("out/maps/*-density.tif"))) == len(list(folder.glob("out/stitched/*/tiles.csv"))) == 6


def test_progress_is_one_total_that_only_rises(finished):
    _, done, totals = zip(*finished[2], strict=True)
    assert (list(done), len(set(totals)), done[-1]) == (sorted(done), 1, totals[0])
    assert max(np.diff(done)) < 0.2 * totals[0]


def test_a_finished_run_redoes_nothing_and_a_new_visit_only_its_own(study, work_done):
    before = tables_in(study / "out")
    aocones.run_study(study / "study.csv", study / "out", workers=1)
    assert (tables_in(study / "out"), any(work_done.values())) == (before, False)

    results = aocones.run_study(study / "four-visits.csv", study / "out", workers=1)
    assert work_done == {"stitched": ["2025"], "tiles": [1] * 4, "mapped": ["2025"], "compared": ["S1"]}
    assert results.changes["rate_visits"].max() == 4


def test_a_corrected_date_or_a_graders_edit_stitches_nothing(study, work_done):
    manifest = study / "study.csv"
    manifest.write_text(manifest.read_text().replace("2024-03-01", "2024-09-01", 1))
    square = [(30, 30), (130, 30), (130, 130), (30, 130)]
    ImageReview(study / "out", read_records(study / "out")[1], "ana").edit(
        Edit(action="clear", outline=square), 0, None
    )
    results = aocones.run_study(manifest, study / "out", workers=1)
    assert work_done == {"stitched": [], "tiles": [], "mapped": ["2024"], "compared": ["S0"]}
    assert results.changes["years"][1] == pytest.approx(2.5, abs=0.01)
    assert results.changes["lost_area_px"][0] == pytest.approx(100**2, rel=0.15)


def test_an_excluded_tile_is_left_out_of_its_visit_alone(study, work_done):
    table = sorted(study.glob("out/stitched/*/tiles.csv"))[0]
    table.write_text(table.read_text().replace(",joined,,", ",joined,yes,", 1))
    before = aocones.open_results(study / "out").summary["count"]
    after = aocones.run_study(study / "study.csv", study / "out", workers=1).summary["count"]
    assert (work_done["stitched"], work_done["tiles"]) == (["2022"], [])
    assert list(after < before) == [True] + [False] * 5


def test_a_visit_or_a_tile_that_fails_stops_nothing_else(study, run, table, work_done):
    broken = [*study.glob("S0/tiles/*/2023/*.tif"), tile := next(study.glob("S1/tiles/*/2024/*.tif"))]
    for path in broken:
        path.write_bytes(b"not an image")
    outcome = run("run", study / "study.csv", "-o", study / "out", "--workers", 1)
    assert (outcome.status, outcome.err.count("Error: ")) == (1, 2)
    assert "S0/tiles/simulated-0/2023: no tile can be used" in outcome.err
    rows = table(study / "out/summary.csv")
    assert [(row["subject"], row["date"]) for row in rows if row["status"] == "error"] == [(HEALTHY, "2023-03-01")]
    assert [row["verdict"] for row in table(study / "out/changes.csv")] == ["no_change", "loss", "loss"]
    assert tile.name in (study / "out/report.html").read_text()

    work_done["stitched"].clear()
    assert str(tile) in aocones.run_study(study / "study.csv", study / "out", workers=1).errors[0]
    assert work_done["stitched"] == ["2023"]


def test_an_eye_that_cannot_be_compared_is_tried_again(study, monkeypatch):
    (study / "out/comparisons.json").unlink()
    before = tables_in(study / "out")
    with monkeypatch.context() as patch:
        patch.setattr("aocones.publish.changes.following.EyeFollower.follow", lambda *_: bytearray(2**62))
        failed = aocones.run_study(study / "study.csv", study / "out", workers=1)
    assert set(failed.changes["verdict"]) == {"cannot_tell"}
    assert len([each for each in failed.errors if "too large for the memory" in each]) == 4
    aocones.run_study(study / "study.csv", study / "out", workers=1)
    assert tables_in(study / "out") == before


def test_every_problem_in_the_manifest_is_listed_before_any_work(finished, run, tmp_path):
    tiles = finished[0] / "S0/tiles" / HEALTHY
    (tmp_path / "empty").mkdir()
    rows = {
        f"{tiles}/2022,A,OD,2022-03-01,0.5,": "",
        "nowhere,A,OD,2023-03-01,0.5,": "no such folder",
        "empty,A,OD,2024-03-01,0.5,": "holds no TIFF",
        f"{tiles}/2023,,XX,2023-13-45,0.5,": "XX.*no subject.*not a date",
        f"{tiles}/2024,A,,2025-03-01,fine,": "fine.*no eye",
        f"{tiles}/2022,B,OD,,0.5,": "same images.*no date",
        f"{tiles}/2025,B,OD,2025-03-01,0.5,places.xlsx": "places.xlsx",
    }
    (tmp_path / "study.csv").write_text("\n".join(["Tile folder,Patient ID,Eye,Date,um_per_px,Positions", *rows]))
    outcome = run("run", tmp_path / "study.csv", "-o", tmp_path / "out")
    assert (outcome.status, (tmp_path / "out").exists()) == (2, False)
    for line, pattern in enumerate(rows.values(), 2):
        said = " ".join(re.findall(rf"line {line}: (.*)", outcome.err))
        assert re.search(pattern, said) if pattern else not said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("folder,subject\n{0}/2022,A\n{0}/2023,A", "give each its subject, eye and date"),
        ("folder,subject,date\n{0}/2022,A,01/02/2022\n{0}/2023,A,01/03/2023", "ambiguous"),
    ],
)
def test_visits_in_no_clear_order_are_refused(finished, tmp_path, text, cause):
    (tmp_path / "study.csv").write_text(text.format(finished[0] / "S0/tiles" / HEALTHY))
    with pytest.raises(aocones.AOConesError, match=cause):
        aocones.run_study(tmp_path / "study.csv", tmp_path / "out")


def test_modalities_in_folders_of_their_own_are_one_visit(tmp_path):
    aocones.simulate_study(tmp_path, modality="pair", dark_cones=0.2, **SMALL)
    for modality in ("confocal", "split"):
        (folder := tmp_path / "day 1" / modality.title()).mkdir(parents=True)
        for path in tmp_path.glob(f"tiles/*_{modality}_*"):
            path.rename(folder / path.name[-8:])
    (tmp_path / "study.csv").write_text("folder\nday 1/Confocal\nday 1\\Split")
    results = aocones.run_study(tmp_path / "study.csv", tmp_path / "out")
    assert (results.errors, results.images) == ((), [f"day_1_piece-1_{each}.ome.tif" for each in ("confocal", "split")])
    assert results.summary["dark_fraction"][0] == pytest.approx(0.2, abs=0.05)


def test_the_real_tiles_give_one_montage_of_pairs(data, tmp_path):
    (tmp_path / "study.csv").write_text(f"folder,subject,eye,date\n{data}/chen2016/aoslo,CS_13213,OS,2015-03-02")
    results = aocones.run_study(tmp_path / "study.csv", tmp_path / "out")
    alone = sum(aocones.detect(path).count for path in data.glob("chen2016/aoslo/*confocal*.tif"))
    assert (results.errors, list(results.summary["piece"])) == ((), ["1", "1"])
    assert 0.5 * alone < results.summary["count"][0] < alone


@pytest.mark.skipif(os.name == "nt", reason="kills a process group")
def test_killed_at_ten_random_moments_it_ends_with_the_same_tables(finished, tmp_path):
    folder = finished[0]
    for results in killed_runs(folder / "study.csv", tmp_path, 10, 5, "--workers", 2):
        assert tables_in(results) == tables_in(folder / "out")
        assert not list(results.rglob("*.kept-*"))


def test_a_folder_of_dark_field_tiles_is_given_no_count(data, tmp_path):
    (tmp_path / "darkfield").mkdir()
    shutil.copy(min(data.glob("chen2016/darkfield/*.tif")), tmp_path / "darkfield")
    (tmp_path / "study.csv").write_text("folder\ndarkfield")
    for results in (
        aocones.run_study(tmp_path / "study.csv", tmp_path / "run"),
        aocones.count_study(tmp_path / "darkfield", tmp_path / "count"),
    ):
        assert (results.errors, results.images, list(results.summary["status"])) == ((), [], ["ungradable"])
