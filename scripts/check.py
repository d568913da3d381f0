"""Set up an environment with nothing but Python, then lint, type-check and test. Arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv-dev"
TOOLS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
MYPY = "import gc, mypy.main; gc.disable(); gc.enable = gc.disable; mypy.main.main()"
"""mypy with Python's garbage collector kept off, which saves a fifth to a half of its time but takes 2.5 GB."""

if not ENVIRONMENT.exists():
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")


def start(tool: str, *arguments: str) -> subprocess.Popen[bytes]:
    print("$", tool, *arguments, flush=True)
    return subprocess.Popen([TOOLS / tool, *arguments], cwd=ROOT)


# Each core already runs tests of its own, and threads that wait for a core spin. onnxruntime follows OpenCV's limit.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
# Python then compiles only the modules that are used, and each of them once for all the tests' processes.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
for command in (
    # uv installs torch in a fraction of pip's time.
    ("python", "-m", "pip", "install", "--quiet", "uv"),
    ("python", "-m", "uv", "pip", "install", "--quiet", "--editable", ".[dev]"),
    ("ruff", "check"),
    ("ruff", "format", "--check"),
    ("lint-imports",),
):
    if status := start(*command).wait():
        sys.exit(status)
# With no cache, mypy keeps one core busy for minutes, so the tests start beside it.
types = start("python", "-c", MYPY)
tests = start("pytest", "--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile", *sys.argv[1:])
if max(statuses := (abs(types.wait()), abs(tests.wait()))):
    sys.exit("mypy exited with {}, and pytest with {}".format(*statuses))
