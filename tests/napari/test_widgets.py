"""Runs `in_viewer.py` in a process of its own, so that Qt and OpenGL cannot disturb any other test."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_widgets_in_a_real_viewer(tmp_path):
    tests = Path(__file__).with_name("in_viewer.py")
    command = [sys.executable, "-m", "pytest", tests, "--basetemp", tmp_path / "qt", "--tb", "short"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    if shutil.which("xvfb-run"):
        command = ["xvfb-run", "--auto-servernum", "--server-args", "-screen 0 1280x900x24", *command]
        environment["QT_QPA_PLATFORM"] = "xcb"
    elif sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & environment.keys():
        pytest.skip("needs a display, or xvfb-run on the PATH")
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
