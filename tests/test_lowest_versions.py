"""The main job, in a new environment that holds the lowest version of each dependency that pyproject.toml allows."""

import json
import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import tifffile
import xlsxwriter
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = ("review", "cluster")
"""The others need torch, which takes minutes to install."""


def call(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lowest")
    venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    call(python, "-m", "pip", "install", "uv")
    install = (python, "-m", "uv", "pip", "install", "--python", folder)
    lowest = ("--resolution", "lowest-direct", "--only-binary", ":all:")
    call(*install, *lowest, "-r", ROOT / "pyproject.toml", *(f"--extra={extra}" for extra in EXTRAS))
    call(*install, "--no-deps", "--reinstall", ROOT)
    return python


@pytest.fixture
def lowest(python):
    """The command, in that environment."""
    return lambda *arguments: call(python, "-m", "aocones", *arguments)


def test_each_lowest_version_is_the_one_installed(python):
    """Otherwise another dependency rules it out, and the declared one is never run."""
    if Version(PROJECT["requires-python"].removeprefix(">=")).release != sys.version_info[:2]:
        pytest.skip("old releases have no wheels for a newer Python")
    lines = PROJECT["dependencies"] + [line for extra in EXTRAS for line in PROJECT["optional-dependencies"][extra]]
    declared = {
        requirement.name: Version(next(each.version for each in requirement.specifier if each.operator == ">="))
        for requirement in map(Requirement, lines)
        if requirement.marker is None or requirement.marker.evaluate()
    }
    program = "import sys; from importlib.metadata import version; print(*map(version, sys.argv[1:]))"
    versions = zip(declared, map(Version, call(python, "-c", program, *declared).split()), strict=True)
    assert {name: found.release[: len(declared[name].release)] for name, found in versions} == {
        name: version.release for name, version in declared.items()
    }


def test_count_review_report_export_and_metrics(python, lowest, run, table, tmp_path, scene):
    image, results = tmp_path / "a.tif", tmp_path / "results"
    tifffile.imwrite(image, scene.image.pixels, compression="lzw", tile=(64, 64))
    run("count", image, "-o", tmp_path / "newest", "--um-per-px", 0.5)
    lowest("count", image, "-o", results, "--um-per-px", 0.5)
    (counted,), (expected,) = table(results / "summary.csv"), table(tmp_path / "newest/summary.csv")
    assert (counted["status"], counted["count"]) == ("ok", expected["count"])
    assert float(counted["bound_icd_um"]) == pytest.approx(float(expected["bound_icd_um"]), rel=1e-3)

    command = [python, "-m", "aocones", "review", results, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))

            def ask(path, body=None):
                with build_opener(ProxyHandler({})).open(address + path, body and json.dumps(body).encode()) as answer:
                    return answer.read()

            assert b"<canvas" in ask("")
            assert b"import" in ask("review.js")
            image = f"api/{json.loads(ask('api/news'))['images'][0]['code']}"
            assert ask(f"{image}/square").startswith(b"\x89PNG")
            assert json.loads(ask(f"{image}/cones?right=99&bottom=99&cells=true"))["edges"]
            edit = {"action": "ungradable", "outline": [(-7.3, 9.6), (120.4, 31.2), (60.7, 170.1)], "reason": "blur"}
            ask(f"{image}/edit", {"revision": 0, "edit": edit})
        finally:
            server.kill()

    lowest("report", results)
    (corrected,) = table(results / "summary.csv")
    assert int(corrected["count"]) < int(counted["count"])
    assert (results / "report.html").is_file()
    lowest("export", results)
    assert list(results.rglob("*_coords.csv"))
    lowest("metrics", results, "-o", tmp_path / "metrics")
    assert table(tmp_path / "metrics/metrics.csv")[0]["bound_icd_um"] == corrected["bound_icd_um"]

    assert run("report", results).status == 0
    (replayed,) = table(results / "summary.csv")
    for column in ("count", "gradable_fraction", "density_per_mm2"):
        assert replayed[column] == corrected[column]


def test_map(lowest, run, table, tmp_path):
    fovea = ("--fovea", "--spacing-px", 6, "--spacing-growth", 2.5)
    run("simulate", "-o", tmp_path / "in", "--width", 500, "--height", 500, *fovea)
    job = ("map", tmp_path / "in", "--eye", "OD", "--eccentricities", "0.05mm", "--window-um", 40, "-o")
    run(*job, tmp_path / "newest")
    lowest(*job, tmp_path / "results")
    found, expected = (
        [float(row["density_per_mm2"]) for row in table(tmp_path / name / "summary.csv")]
        for name in ("results", "newest")
    )
    assert len(found) > 1
    np.testing.assert_allclose(found, expected, rtol=0.01)


def test_compare_from_a_workbook_in_two_processes(lowest, table, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "study.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["image", "subject", "date"])
        for row, loss in enumerate((0, 0.2), 1):
            lowest("simulate", "-o", tmp_path / f"visit-{row}", "--seed", 5, "--diffuse-loss", loss)
            (image,) = (tmp_path / f"visit-{row}").glob("*.tif")
            sheet.write_row(row, 0, [str(image), "ana", f"202{row}-03-15"])
    lowest("compare", tmp_path / "study.xlsx", "-o", tmp_path / "results", "--workers", 2)
    (change,) = table(tmp_path / "results/changes.csv")
    assert (change["verdict"], float(change["density_change_percent"])) == ("loss", pytest.approx(-20, abs=5))


COUNT_ON_A_CLUSTER = """
import subprocess, sys
from distributed import LocalCluster

with LocalCluster(n_workers=1, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0") as cluster:
    command = [sys.executable, "-m", "aocones", "count", *sys.argv[1:], "--scheduler", cluster.scheduler_address]
    subprocess.run(command, check=True)
"""


def test_count_on_a_cluster(python, table, tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    call(python, "-c", COUNT_ON_A_CLUSTER, tmp_path / "a.tif", "-o", tmp_path / "results")
    assert int(table(tmp_path / "results/summary.csv")[0]["count"]) == pytest.approx(len(scene.points), rel=0.05)
