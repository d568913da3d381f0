"""The manual's examples, as they are written, in a folder of simulated files with the names that they use."""

import re
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tifffile

import aocones
from aocones.cli.app import app
from aocones.formats.points.reading import encode_points
from aocones.formats.tables.workbooks import encode_workbook
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))}
BENCHMARK = "CNN-Cone-Detection"


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)


def commands(page):
    lines = re.findall(r"^(?:\.venv/bin/)?aocones (.*)", "".join(blocks(page, "sh")), re.MULTILINE)
    # The public benchmark has tests of its own.
    return [shlex.split(line, comments=True) for line in lines if BENCHMARK not in line]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")

    def write(name, seed, side=128, **settings):
        scene = simulate(Retina(width=side, height=side, **settings), seed=seed)
        (folder / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(folder / name, scene.image.pixels)
        return scene

    rows = []
    for number in range(14):
        scene = write(f"cases/{number}.tif", number, diffuse_loss=0.4 * (number % 2))
        (folder / f"cases/{number}.csv").write_bytes(encode_points(scene.points.xy))
        rows.append(f"cases/{number}.tif,cases/{number}.csv,S{number},{('healthy', 'patient')[number % 2]},0.45")
    for name, some in {"manifest": rows[:4], "other-modality": rows[:4], "cohort": rows[:10], "new": rows[10:]}.items():
        (folder / f"{name}.csv").write_text("\n".join(["image,points,subject,diagnosis,um_per_px", *some]))
    for name in ("my-images", "images", "new-images", "marked-images", "marks"):
        shutil.copytree(folder / "cases", folder / name, ignore=shutil.ignore_patterns("[2-9].*", "1?.*"))
    (folder / "LUT.csv").write_text("marks,0.45\n")
    np.savetxt(folder / "a_coords.csv", scene.points.xy + 1, delimiter=",")

    write("2024.tif", 1, 200)
    write("2026.tif", 1, 200, diffuse_loss=0.1)
    about = {"subject": "S", "eye": "OD", "group": "healthy", "um_per_px": 0.45, "axial_length_mm": 24}
    about |= {"fovea_x": 100, "fovea_y": 100}
    visits = [{"image": f"{year}.tif", "date": f"{year}-03-25", **about} for year in (2024, 2026)]
    (folder / "study.xlsx").write_bytes(encode_workbook({"Study": visits}))
    eye = {"width": 300, "height": 300, "tile_px": 150, "visits": 2, "um_per_px": 0.45}
    aocones.simulate_study(folder / "simulated-eye", **eye)
    for year, visit in enumerate(sorted(folder.glob("simulated-eye/tiles/*/*")), 2024):
        shutil.copytree(visit, folder / f"tiles/P01/{year}")
    (folder / "study.csv").write_text(blocks("README.md", "csv")[0])
    for name in ("montage.tif", "layers/1.tif", "layers/2.tif"):
        write(name, 2, 700, fovea=True, spacing_px=7.5, spacing_growth=1.7)
    return folder


@pytest.fixture
def follow(files, run, tmp_path, monkeypatch):
    """Runs a command. The grader accepts every image, and training is cut to two steps."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setattr("webbrowser.open", lambda address: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: None)

    def call(command, *arguments):
        if command == "review" and "-o" not in arguments:
            for record in read_records(results := Path(arguments[0])):
                ImageReview(results, record, arguments[-1]).edit(Edit(action="accept"), 0, None)
        outcome = run(command, *arguments, *(("--preset", "smoke", "--steps", 2) if command == "train" else ()))
        assert outcome.status == 0, (command, arguments, outcome.err)
        return outcome.out

    return call


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_examples_run(page, follow):
    if page in ("evaluating.md", "metrics.md", "reviewing.md", "fine-tuning.md"):
        follow("count", "manifest.csv", "-o", "results")
    if page == "fine-tuning.md":
        follow("review", "results", "--grader", "ana")
    if page == "evaluating.md":
        for name in "ab":
            shutil.copytree(aocones.load_model().folder, name)
            follow("review", "results", "--grader", name)
    printed = "".join(follow(*command) for command in commands(page))
    exec("\n".join(blocks(page, "python")), names := {})
    if page == "README.md":
        assert (names["found"].status, list(names["results"].changes["verdict"])) == ("ok", ["no_change"])
        assert re.search(r"loss, .*% a year .*\n  lesion 1 ", printed)
    if page == "first-study.md":
        assert list(names["lesion"]["area_mm2"]) == pytest.approx([0, 0.00096, 0.0038], rel=0.15)
        assert Path("study/figures/eye-changes.svg").is_file()


def test_the_python_page_runs(follow):
    follow("demo", "-o", "demo")
    exec("\n".join(blocks("python.md", "python")), names := {})
    assert names["found"].status == "ok"


def test_the_slurm_example_submits_its_jobs(tmp_path, monkeypatch):
    """Scripts stand in for SLURM's commands, so no job starts. The scheduler listens on this machine alone."""
    (submitted := tmp_path / "submitted").touch()
    for name, script in {"sbatch": f'cat "$1" >> "{submitted}"; echo Submitted batch job $$', "scancel": ":"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS", "{'host': '127.0.0.1', 'dashboard_address': None}")
    call, deadline = [sys.executable, "-c", *blocks("batches.md", "python")], time.monotonic() + 60
    with subprocess.Popen(call, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as example:
        while submitted.read_text().count("tcp://") < 4 and example.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
        prompt = example.communicate("\n")[0]
    address = re.fullmatch(r"Run: aocones count .* --scheduler (tcp://127.0.0.1:\d+)", prompt)[1]
    assert (example.returncode, submitted.read_text().count(address)) == (0, 4)


def test_no_page_has_python_that_is_not_run():
    assert [page for page in PAGES if blocks(page, "python") and not commands(page)] == ["batches.md", "python.md"]


def test_a_whole_study_takes_ten_lines(follow, table):
    script = blocks("python.md", "python")[0]
    assert len(script.splitlines()) <= 10
    exec(script, names := {})
    rows = [row for row in table(Path("results/summary.csv")) if row["meridian"] == "nasal" and row["status"] == "ok"]
    assert len(rows) == 2
    assert list(names["density"].loc["nasal"]) == pytest.approx([float(row["density_per_mm2"]) for row in rows])
    assert Path("density.png").read_bytes().startswith(b"\x89PNG")


def test_the_example_manifest_gives_a_place_against_the_norm(follow, table):
    Path("visit1").mkdir()
    shutil.copy("2024.tif", "visit1/JC_101_OD.tif")
    Path("study.csv").write_text(blocks("studies.md", "csv")[0])
    follow("count", "study.csv", "-o", "results")
    assert float(table(Path("results/summary.csv"))[0]["percent_of_norm"]) > 0


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", text(page))):
        path = PAGES[page].parent / (target or page)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_page_command_and_public_name_is_listed():
    assert [page for page in PAGES if f"{page})" not in text("README.md")] == ["README.md"]
    names = [each.name for each in (*app.registered_commands, *app.registered_groups)]
    assert [name for name in names if f"`{name}`" not in text("commands.md")] == []
    assert [name for name in aocones.__all__ if f"`{name}" not in text("python.md")] == []


def test_the_changelog_and_the_citation_name_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert f"## {version}" in text("CHANGELOG.md")
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
