"""The package as a user gets it: outside the checkout, in a new environment, without torch."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    return folder / ("Scripts" if os.name == "nt" else "bin")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_without_torch(tools, tmp_path, table, source):
    def call(tool, *arguments):
        return subprocess.run(
            [tools / tool, *arguments], cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )

    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
        requirement = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists():
        requirement = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    call("python", "-m", "pip", "uninstall", "--yes", "aocones")
    installed = call("python", "-m", "pip", "install", "--no-compile", requirement)
    assert installed.returncode == 0, installed.stderr
    assert call("python", "-c", "import torch").returncode == 1

    assert call("aocones", "demo", "-o", "demo").returncode == 0
    assert call("aocones", "count", "demo", "-o", "results").returncode == 0
    assert table(tmp_path / "results/summary.csv")[0]["count"] == table(tmp_path / "demo/summary.csv")[0]["count"]
    eye = "--width", "380", "--height", "380", "--tile-px", "200", "--visits", "2", "--lesion-growth-px", "50"
    assert call("aocones", "simulate", "-o", "eye", *eye).returncode == 0
    assert call("aocones", "run", "eye/manifest.csv", "-o", "followed").returncode == 0
    assert [row["verdict"] for row in table(tmp_path / "followed/changes.csv")] == ["loss"]
    assert "[train]" in call("aocones", "train", "demo", "-o", "model").stderr
