"""A results folder holds one run's figures, and loses nothing silently."""

import json
import shutil

import pytest

from aocones.results.writer import ResultsWriter
from aocones.study import batch


class Killed(BaseException):
    pass


def count_until_killed(study, images, **settings):
    """Ends a count as SIGKILL would, with nothing more written, once it has stored so many images."""
    store, stored = batch._store, []

    def die(*arguments):
        raise Killed

    def store_some(*arguments):
        if len(stored) == images:
            patches.setattr(batch, "publish", die)
            patches.setattr(ResultsWriter, "save", lambda results: None)
            die()
        stored.append(store(*arguments))
        return stored[-1]

    with pytest.MonkeyPatch.context() as patches:
        patches.setattr(batch, "_store", store_some)
        with pytest.raises(Killed):
            study.count(**settings)


@pytest.mark.parametrize(
    ("again", "figures"),
    [({"scale": 1}, ("1", "default")), ({"options": ("--model", "delaunay")}, ("0.5", "delaunay"))],
)
def test_a_killed_recount_never_mixes_two_runs(study, run, table, again, figures):
    for at, name in enumerate("abcd"):
        study.save(f"{name}.tif", at)
    study.count()
    run("export", study.out)
    count_until_killed(study, 2, **again)
    assert not [*study.out.glob("*.csv"), *study.out.glob("metricks/*")]
    assert "Measured 2 of 4" in run("metrics", study.out, "-o", study.out.parent / "metrics").out
    outcome, rows = study.report(), table(study.out / "summary.csv")
    assert [(row["um_per_px"], row["model_name"]) for row in rows] == [figures] * 2 + [("", "")] * 2
    assert (outcome.status, "the run was stopped" in outcome.err) == (1, True)
    assert "in 2 adaptive-optics images" in study.page()
    assert (study.count(**again).status, list(study.out.rglob("*.kept*"))) == (0, [])
    assert json.loads((study.out / "run.json").read_text())["count"]["already_finished"] == 2


def test_a_format_1_folder_whose_recount_was_killed_is_not_mixed_either(study, tmp_path):
    study.save("a.tif"), study.save("b.tif", 1)
    study.count()
    old = shutil.copytree(study.out, tmp_path / "old")
    study.count(scale=1)
    shutil.copy(old / "records/b.json", study.out / "records")
    record = json.loads((study.out / "run.json").read_text())
    del record["pending"]
    record["count"]["finished"], record["format_version"] = False, 1
    (study.out / "run.json").write_text(json.dumps(record))
    study.report()
    assert {name: row["status"] for name, row in study.rows().items()} == {"a.tif": "ok", "b.tif": "error"}


def test_other_images_counted_into_a_used_folder_lose_nothing_and_leave_nothing_stale(study, run, table, tmp_path):
    study.save("a.tif"), study.save("b.tif", 1)
    run("map", study.images, "-o", study.out, "--um-per-px", 0.5)
    run("export", study.out)
    before = {name: (study.out / name).read_bytes() for name in ("summary.csv", "points/a.csv", "maps/b-density.tif")}
    outcome = study.count(study.save("a.tif", 2, tmp_path / "other"), study.save("c.tif", 3, tmp_path / "other"))

    (earlier,) = (study.out / "earlier").iterdir()
    assert {name: (earlier / name).read_bytes() for name in before} == before
    assert all(text in outcome.err for text in ("a.tif", "b.tif", str(earlier)))
    assert list((study.out / "maps").iterdir()) == []
    for folder in ("points", "overlays", "records", "imagej"):
        assert sorted(path.stem for path in (study.out / folder).iterdir()) == ["a", "c"]
    assert len((study.out / "metricks/a_coords.csv").read_text().split()) == int(study.rows()["a.tif"]["count"])


def test_the_same_images_counted_again_drop_their_old_maps_and_say_so(study, run):
    study.save("a.tif")
    run("map", study.images, "-o", study.out, "--um-per-px", 0.5)
    outcome = study.count()
    assert (list((study.out / "maps").iterdir()), "6 files in" in outcome.err) == ([], True)
    assert not (study.out / "earlier").exists()


def test_earlier_pictures_are_not_taken_for_images(study, run, table):
    image, out = study.save("a.tif"), study.images / "results"
    run("count", study.images, "-o", out)
    image.rename(study.images / "b.tif")
    for _ in range(2):
        run("count", study.images, "-o", out)
    assert [row["image"] for row in table(out / "summary.csv")] == ["b.tif"]
