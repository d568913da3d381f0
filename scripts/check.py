"""Set up an environment with nothing but Python, then lint, type-check and test. Arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv-dev"
TOOLS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

if not ENVIRONMENT.exists():
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
for tool, *arguments in (
    # uv installs torch in a fraction of pip's time.
    ("python", "-m", "pip", "install", "--quiet", "uv"),
    ("python", "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode", "--editable", ".[dev]"),
    ("ruff", "check"),
    ("ruff", "format", "--check"),
    ("mypy",),
    ("lint-imports",),
    ("pytest", "--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile", *sys.argv[1:]),
):
    print("$", tool, *arguments, flush=True)
    if status := subprocess.call([TOOLS / tool, *arguments], cwd=ROOT):
        sys.exit(status)
