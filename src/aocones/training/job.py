"""One run of training: what to train, where, and from what."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, JsonValue

from aocones.core.types import Progress, no_progress
from aocones.detection.model import load_model
from aocones.training.data import Item, fingerprint
from aocones.training.hardware import Hardware
from aocones.training.loop import Trainer


@dataclass(frozen=True)
class Job:
    """The method to train, the folder to write, and where to run."""

    method: str
    folder: Path
    start: Path | None = None
    """A model folder whose weights to go on from."""
    hardware: Hardware = field(default_factory=Hardware)
    progress: Progress = no_progress
    locks: ExitStack = field(default_factory=ExitStack, compare=False, repr=False)
    """Holds the folder from when the inputs are known to be good until the model is written."""

    def recorded(self, settings: BaseModel) -> dict[str, JsonValue]:
        """The settings as a card holds them."""
        origin = {"started_from": load_model(self.start).card.onnx_sha256} if self.start else {}
        return settings.model_dump() | origin

    def trainer(self, items: Sequence[Item], settings: BaseModel) -> Trainer:
        """A trainer whose checkpoints belong to these images and settings alone."""
        # A setting that was added later counts only once it is changed, so that earlier checkpoints still match.
        unused = set(getattr(settings, "ADDED", ())) - settings.model_dump(exclude_defaults=True).keys()
        named = {name: value for name, value in self.recorded(settings).items() if name not in unused}
        run = fingerprint(items, f"{self.method} {named}")
        return Trainer(self.folder, run, self.hardware, self.progress, self.locks)
