import csv
import os
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from aocones.cli.app import main
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Each process of a parallel run trains on its share of the cores. Threads that wait for each other would stall."""
    if hardware := sys.modules.get("aocones.training.hardware"):
        share = max(1, hardware.core_count() // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
        hardware.core_count = lambda: share
        hardware.torch.set_num_threads(share)


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    """Where a review keeps its address, in place of the home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder := tmp_path_factory.mktemp("state")))
        yield folder


@pytest.fixture(scope="session")
def data():
    if "AOCONES_DATA" not in os.environ:
        pytest.skip("needs the public images: set AOCONES_DATA as docs/development.md describes")
    return Path(os.environ["AOCONES_DATA"])


@pytest.fixture(scope="session")
def scene():
    """Healthy, confocal and not square."""
    return simulate(Retina(width=230, height=150), seed=1)


@pytest.fixture(scope="module")
def browser():
    # The shell opens a page in half the time that the whole browser takes.
    names = "chromium-headless-shell", "chromium", "google-chrome"
    path = os.environ.get("AOCONES_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("needs Chromium on the PATH, or its path in AOCONES_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def run(monkeypatch, capsys):
    """The command, as a user calls it."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["aocones", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def table():
    return lambda path: list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="session")
def without_marks():
    """A detection less its marks within `radius` of `centre`."""

    def call(found, centre, radius):
        kept = np.hypot(*(found.points.xy - centre).T) > radius
        points = replace(found.points, xy=found.points.xy[kept])
        return replace(found, points=points, scores=found.scores[kept], sizes=found.sizes[kept])

    return call
