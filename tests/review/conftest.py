import os
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile
from playwright.sync_api import sync_playwright

from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview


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
def grade():
    """Makes edits as the page does."""

    def edit_image(results, grader, *edits, image=0):
        desk = ImageReview(results, read_records(results)[image], grader)
        for edit in edits:
            desk.edit(Edit(**edit), desk.state()["revision"], None)
        return desk

    return edit_image


@pytest.fixture
def serve():
    """Starts the command, and gives its process and the address that it prints.

    The server chooses its own port and listens before it prints, so there is nothing more to wait for.
    `first` is Python code for its process to run before the command.
    """
    servers = []

    def start(folder, grader="first", first=""):
        program = f"{first}\nfrom aocones.cli.app import main\nmain()"
        command = [sys.executable, "-c", program, "review", folder, "--no-browser", "--grader", grader]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        for line in servers[-1].stdout:
            if address := re.search(r"http://\S+", line):
                return servers[-1], address[0]
        pytest.fail(f"the server ended with status {servers[-1].wait()} before it gave its address")

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("AOCONES_CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "google-chrome"))), None
    )
    if path is None:
        pytest.skip("needs Chromium on the PATH, or its path in AOCONES_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
