"""The one training loop. A method describes a `Stage`; a `Trainer` runs it."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from aocones.core.errors import AOConesError, SettingsError
from aocones.core.types import Progress, no_progress
from aocones.detection.card import CARD_FILE
from aocones.formats.files import write_bytes
from aocones.formats.locks import locked
from aocones.formats.tables.writing import encode_table
from aocones.publish.pictures.training import CHECK, draw_curves
from aocones.training.checkpoint import CHECKPOINTS, StageProgress, checkpoint_path, restore_checkpoint, save_checkpoint
from aocones.training.hardware import Hardware
from aocones.training.workers import made_in_workers

TensorBatch = tuple[Tensor, ...]
_CHECKPOINT_SECONDS = 60
"""The time between checkpoints."""
_STEPS_WORTH_WORKERS = 500


def warm_then_decay(done: float) -> float:
    """The share of the learning rate to use: rising over the first 2% of a stage, and falling over the last 80%."""
    return min(done / 0.02, 1, (1 - done) / 0.8)


def constant(done: float) -> float:
    """The full learning rate, however much of the stage is done."""
    return 1


@dataclass(frozen=True)
class Stage:
    """All that a `Trainer` needs to train one network for a number of steps."""

    name: str
    network: nn.Module
    optimizers: Sequence[Optimizer]
    batches: Callable[[int], TensorBatch]
    """The batch of a number. It must depend on nothing but the number, or resuming changes the run."""
    loss: Callable[[nn.Module, TensorBatch], Mapping[str, Tensor]]
    """Named terms, already weighted, whose sum is minimised."""
    steps: int
    rate: Callable[[float], float]
    """The share of each optimiser's learning rate to use, from the share of the stage that is done."""
    check: Callable[[nn.Module], float] | None = None
    """An error on left-out data."""
    reports: int = 50
    """How often to record the losses and check."""
    workers: Literal["never", "gpu", "always"] = "gpu"
    """Where making batches is worth other processes, to which `batches` must then be sent."""
    settles_at: float = 1
    """The share of the stage after which batch normalisation keeps its statistics, and the weights adapt to them."""
    data: str = ""
    """Identifies any data that only this stage learns from, so that a change to it spares the stages before."""

    @property
    def keeps_best(self) -> bool:
        """Whether it ends with the weights whose `check` gave the least error.

        If the rate falls to nothing, the last weights have settled, and earlier ones do better only by luck.
        """
        return self.rate(1) > 0


class Trainer:
    """Runs stages with checkpoints in `folder`, if any. `run` identifies the data and settings that they belong to.

    With `locks`, no other run can train into the folder until that stack is closed.
    """

    def __init__(
        self, folder: Path | None, run: str, hardware: Hardware, progress: Progress, locks: ExitStack | None = None
    ) -> None:
        self._folder, self._run = folder, f"{run}×{hardware.devices}"
        if folder and (folder / CARD_FILE).exists() and not (folder / CHECKPOINTS).exists():
            raise SettingsError(f"{folder} already holds a model; choose another output folder")
        if folder and locks and hardware.leads:
            locks.enter_context(locked(folder / CHECKPOINTS))
        hardware.launch()
        self._hardware, self._fabric = hardware, hardware.fabric
        self._progress = progress if hardware.leads else no_progress
        self._curves: dict[str, list[dict[str, float]]] = {}

    def fit(self, stage: Stage) -> None:
        """Train in place, resuming from the stage's checkpoint if there is one."""
        checkpoint = self._folder and checkpoint_path(self._folder, stage.name)
        run = self._run + stage.data
        network, *optimizers = self._fabric.setup(stage.network, *stage.optimizers)
        full_rates = [[group["lr"] for group in optimizer.param_groups] for optimizer in stage.optimizers]
        reached = (
            restore_checkpoint(checkpoint, stage.network, stage.optimizers, run) if checkpoint else StageProgress()
        )
        losses: dict[str, list[float]] = defaultdict(list)
        saved = -math.inf
        for step, batch in enumerate(self._batches(stage, reached.step), reached.step + 1):
            stage.network.train(step <= stage.settles_at * stage.steps)
            terms = stage.loss(network, tuple(self._fabric.to_device(batch)))
            loss = torch.stack(list(terms.values())).sum()
            if not loss.isfinite():
                raise AOConesError(f"training diverged at step {step} of {stage.name}; try another `seed`")
            self._fabric.backward(loss)
            nn.utils.clip_grad_norm_(stage.network.parameters(), 1.0, foreach=True)
            for optimizer, rates in zip(optimizers, full_rates, strict=True):
                for group, rate in zip(optimizer.param_groups, rates, strict=True):
                    group["lr"] = rate * stage.rate((step - 0.5) / stage.steps)
                optimizer.step()
                optimizer.zero_grad()
            for name, term in terms.items():
                losses[name].append(term.item())
            reached.step = step
            if step * stage.reports % stage.steps < stage.reports:
                self._report(stage, reached, {name: fmean(values) for name, values in losses.items()})
                losses.clear()
            if (
                checkpoint
                and self._hardware.leads
                and (step == stage.steps or time.monotonic() - saved > _CHECKPOINT_SECONDS)
            ):
                save_checkpoint(checkpoint, stage.network, stage.optimizers, reached, run)
                saved = time.monotonic()
            self._progress(f"Training, {stage.name}", step, stage.steps)
        if stage.keeps_best and reached.best:
            stage.network.load_state_dict(reached.best)
        self._curves[stage.name] = reached.curve

    def write_curves(self) -> None:
        """Write the losses of all the stages so far, as a table and as a plot."""
        rows = [{"stage": name, **row} for name, curve in self._curves.items() for row in curve]
        if rows and self._folder:
            write_bytes(self._folder / "curves.csv", encode_table(rows))  # type: ignore[arg-type]
            write_bytes(self._folder / "curves.png", draw_curves(self._curves))

    def _report(self, stage: Stage, reached: StageProgress, row: dict[str, float]) -> None:
        if stage.check:
            with torch.no_grad(), self._fabric.autocast():
                row[CHECK] = stage.check(stage.network.eval())
            if stage.keeps_best and all(row[CHECK] <= earlier[CHECK] for earlier in reached.curve):
                reached.best = {name: value.cpu().clone() for name, value in stage.network.state_dict().items()}
        reached.curve.append({"step": reached.step, **row})

    def _batches(self, stage: Stage, first: int) -> Iterable[TensorBatch]:
        hardware = self._hardware
        numbers = range(
            first * hardware.devices + self._fabric.global_rank, stage.steps * hardware.devices, hardware.devices
        )
        worth_it = len(numbers) > _STEPS_WORTH_WORKERS and stage.workers in (
            "always",
            "gpu" if hardware.device == "cuda" else "",
        )
        workers = hardware.workers if worth_it else 0
        torch.set_num_threads(hardware.cores - workers)
        return made_in_workers(stage.batches, numbers, workers, hardware.device == "cuda")
