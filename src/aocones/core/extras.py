"""The optional parts of the package."""

import sys
from importlib.util import find_spec

from aocones.core.errors import SettingsError

_MODULES = {
    "train": ("torch", "lightning_fabric", "onnxscript", "safetensors"),
    "diagnose": ("torch", "timm", "lightning_fabric", "safetensors"),
    "review": ("starlette", "uvicorn"),
    "cluster": ("distributed",),
}


def require_extra(extra: str, needed_by: str) -> None:
    """Raise a `SettingsError` with the command that installs the optional part `extra`, if it is missing."""
    if not all(map(find_spec, _MODULES[extra])):
        command = f'"{sys.executable}" -m pip install ".[{extra}]"'
        raise SettingsError(f"{needed_by} needs the {extra} extra; in the aocones folder, run: {command}")
