import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile
from interrupts import heed_signals

import aocones
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.review.worklist import Role, Worklist
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

from . import browsers


@pytest.fixture
def results(run, tmp_path, scene):
    """One image, which is not square, counted."""
    tifffile.imwrite(tmp_path / "a_confocal.tif", scene.image.pixels)
    run("count", tmp_path / "a_confocal.tif", "-o", tmp_path / "out", "--um-per-px", 0.5)
    return tmp_path / "out"


@pytest.fixture
def tinted(run, tmp_path, scene):
    """The same image, counted with its right third blurred, which the model calls ungradable."""
    blurred = np.where(np.arange(230) < 155, scene.image.pixels, cv2.GaussianBlur(scene.image.pixels, (0, 0), 7))
    tifffile.imwrite(tmp_path / "tinted.tif", blurred)
    run("count", tmp_path / "tinted.tif", "-o", tmp_path / "tinted", "--um-per-px", 0.5)
    return tmp_path / "tinted"


@pytest.fixture
def two_images(tmp_path, scene):
    """The same image and its mirror image, counted."""
    (folder := tmp_path / "two").mkdir()
    tifffile.imwrite(folder / "a.tif", scene.image.pixels)
    tifffile.imwrite(folder / "b.tif", scene.image.pixels[::-1])
    return aocones.count_study(folder, tmp_path / "out", um_per_px=0.5).folder


@pytest.fixture(scope="session")
def mapped_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    retina = Retina(width=520, height=520, fovea=True, spacing_px=7.5, spacing_growth=1.7)
    tifffile.imwrite(folder / "eye.tif", simulate(retina, seed=2).image.pixels)
    aocones.map_study(
        folder / "eye.tif", folder / "out", um_per_px=0.45, eye="OD", eccentricities="0.08mm", window_um=45
    )
    return folder


@pytest.fixture
def montage(mapped_once, tmp_path):
    """A right eye whose foveal centre was found, with four windows 100 px wide."""
    return shutil.copytree(mapped_once, tmp_path / "mapped") / "out"


@pytest.fixture
def grade():
    """Makes edits as the page does."""

    def edit_image(results, grader, *edits, image=0, adjudicate=False):
        record = read_records(results)[image]
        between = Worklist(results, Role(grader, is_adjudicator=True)).to_adjudicate[record.code] if adjudicate else ()
        desk = ImageReview(results, record, grader, between)
        for edit in edits:
            desk.edit(Edit(**edit), desk.revision)
        return desk

    return edit_image


@pytest.fixture
def host():
    """Starts a review in this process, which is quicker than the command."""
    sessions = []

    def start(folder, grader="first", **options):
        sessions.append(aocones.review_study(folder, grader=grader, browser=False, **options))
        return sessions[-1]

    yield start
    for session in sessions:
        # Closing would write the tables, which takes longer than most tests.
        session._server.should_exit = True
    for session in sessions:
        session.wait()


@pytest.fixture
def serve():
    """Starts the command, and gives its process and the address that it prints.

    The server chooses its own port and listens before it prints, so there is nothing more to wait for.
    """
    servers = []

    def start(folder, *options):
        command = [sys.executable, "-m", "aocones", "review", folder, "--no-browser", "--grader", "first", *options]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed_signals))
        for line in servers[-1].stdout:
            if address := re.search(r"http://\S+", line):
                return servers[-1], address[0]
        pytest.fail(f"the server ended with status {servers[-1].wait()} before it gave its address")

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture(scope="module")
def chromium(browser):
    return browsers.Chromium(browser)


@pytest.fixture(scope="session")
def firefox():
    with browsers.firefox() as started:
        yield started


@pytest.fixture
def engine(request):
    """Chromium, unless the test is marked `in_both_browsers`. No page may raise an error or reach another host."""
    started = request.getfixturevalue(getattr(request, "param", "chromium"))
    started.faults.clear()
    yield started
    started.close_tabs()
    assert started.faults == []


@pytest.fixture
def visit(host, engine):
    """Opens a tab at an address, or on a new review of a folder."""

    def open_tab(where, **options):
        tab = engine.open(where if isinstance(where, str) else host(where, **options).address)
        tab.settle()
        return tab

    return open_tab
