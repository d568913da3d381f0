"""The public benchmark, through the command."""

import csv
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def scores(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    subprocess.run([sys.executable, "-m", "aocones", "evaluate", data / "cunefare2017", "-o", folder], check=True)
    rows = csv.DictReader((folder / "scores.csv").read_text(encoding="utf-8").splitlines())
    names = ("images", "dice", "bias", "limits", "count_rmse")
    return {(row["set"], row["method"]): {name: float(row[name]) for name in names} for row in rows}


@pytest.mark.parametrize(
    ("images", "method", "expected"),
    [
        ("split", "CNN", (80, 0.9553, -1045, 4851, 20.77)),
        ("split", "Mixed-modality CNN", (80, 0.9560, -708, 3455, 15.02)),
        ("split", "AFLD", (80, 0.9523, -119, 1690, 7.56)),
        ("confocal", "CNN", (640, 0.9904, -16, 2423, 3.83)),
        ("confocal", "Mixed-modality CNN", (640, 0.9857, -1450, 4068, 7.87)),
        ("confocal", "GTDP", (640, 0.9876, 300, 2764, 4.55)),
    ],
)
def test_saved_detections_give_the_published_figures(scores, images, method, expected):
    count, dice, *errors = scores[images, method].values()
    assert (count, *map(round, errors, (0, 0, 2), strict=True)) == (expected[0], *expected[2:])
    # Rounding, and 0.00003 for how ties between whole-pixel detections are broken, which the protocol leaves open.
    assert dice == pytest.approx(expected[1], abs=0.00005 + 0.00003)


@pytest.mark.parametrize("images", ["split", "confocal"])
def test_the_bundled_model_beats_every_published_method(scores, images):
    ours = scores[images, "default"]
    published = [row for (name, method), row in scores.items() if name == images and method != "default"]
    assert ours["dice"] > max(row["dice"] for row in published)
    assert ours["limits"] < min(row["limits"] for row in published)
    assert ours["count_rmse"] < min(row["count_rmse"] for row in published)


NOT_MET = pytest.mark.xfail(reason="Dice 0.9917, against 0.992; see docs/benchmarks.md")


@pytest.mark.parametrize(("images", "target"), [("split", 0.970), pytest.param("confocal", 0.992, marks=NOT_MET)])
def test_dice_meets_its_target(scores, images, target):
    assert scores[images, "default"]["dice"] >= target


@pytest.mark.parametrize(("images", "target"), [("split", 1200), ("confocal", 1900)])
def test_the_limits_meet_their_target(scores, images, target):
    assert scores[images, "default"]["limits"] <= target
