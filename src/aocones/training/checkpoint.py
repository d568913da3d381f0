"""Saving and restoring a run in one safetensors file, so that resuming never loads a pickle."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from aocones.core.errors import ModelError, SettingsError
from aocones.formats.files import write_bytes

FORMAT_VERSION = "1"
CHECKPOINTS = "checkpoints"
"""The subfolder of a model folder that holds its checkpoints."""


class OtherRunError(SettingsError):
    """A checkpoint was made with other data or settings."""


@dataclass
class StageProgress:
    """How far a stage has come."""

    step: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)
    """The weights with the least error so far, in a stage that checks."""


def checkpoint_path(folder: Path, stage: str) -> Path:
    """Where a model folder keeps the checkpoint of a stage."""
    return folder / CHECKPOINTS / f"{stage}.safetensors"


def save_checkpoint(
    path: Path, network: nn.Module, optimizers: Sequence[Optimizer], reached: StageProgress, run: str
) -> None:
    """Save all that a stage needs to resume. `run` identifies its data and settings."""
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    tensors |= {f"best/{name}": value for name, value in reached.best.items()}
    for number, optimizer in enumerate(optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": value for name, value in state.items()}
    plain = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    notes = {"format_version": FORMAT_VERSION, "step": str(reached.step), "run": run}
    write_bytes(path, save(plain, notes | {"curve": json.dumps(reached.curve)}))


def restore_checkpoint(path: Path, network: nn.Module, optimizers: Sequence[Optimizer], run: str) -> StageProgress:
    """Load the weights and the optimisers from `path` if it exists, and return how far the stage had come."""
    if not path.exists():
        return StageProgress()
    try:
        with safe_open(path, "pt") as file:
            notes = file.metadata()
        tensors = load_file(path)
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged ({error}); delete it to train from the start") from error
    if notes.get("run") != run:
        raise OtherRunError(
            f"{path} is from a run with other data or settings; repeat that run's command to resume it, "
            "or choose another output folder"
        )
    network.load_state_dict(_under("network/", tensors))
    for number, optimizer in enumerate(optimizers):
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in _under(f"{number}/", tensors).items():
            parameter, name = key.split("/")
            state.setdefault(int(parameter), {})[name] = value
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return StageProgress(int(notes["step"]), json.loads(notes.get("curve", "[]")), _under("best/", tensors))


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}
