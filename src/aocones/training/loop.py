"""The one training loop. A method describes a `Stage`; a `Trainer` runs it."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import torch
from lightning_fabric import Fabric
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, Dataset

from aocones.core.errors import AOConesError, SettingsError
from aocones.core.types import Progress
from aocones.detection.card import CARD_FILE
from aocones.training.checkpoint import restore_checkpoint, save_checkpoint

Device = Literal["cpu", "cuda"]
Batch = tuple[Tensor, ...]
_CHECKPOINT_SECONDS = 60
_STEPS_WORTH_WORKERS = 500


@dataclass(frozen=True)
class Stage:
    name: str
    network: nn.Module
    optimizers: Sequence[Optimizer]
    batches: Callable[[int], Batch]
    """The batch for a step. It must depend on nothing but the step, or resuming changes the run."""
    loss: Callable[[nn.Module, Batch], Tensor]
    steps: int
    rate: Callable[[float], float]
    """The share of each optimiser's learning rate to use, from the share of the stage that is done."""


class _Steps(Dataset[Batch]):
    def __init__(self, batches: Callable[[int], Batch]) -> None:
        self.batches = batches

    def __getitem__(self, step: int) -> Batch:
        return self.batches(step)


class Trainer:
    """Runs stages with checkpoints in `folder`. `run` identifies the data and settings that they belong to."""

    def __init__(self, folder: Path, run: str, device: Device, progress: Progress) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise SettingsError("no CUDA device is available to torch; train with --device cpu")
        self._checkpoints, self._run, self._progress = folder / "checkpoints", run, progress
        if (folder / CARD_FILE).exists() and not self._checkpoints.exists():
            raise SettingsError(f"{folder} already holds a model; choose another output folder")
        if device == "cuda":
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        logging.getLogger("lightning_fabric.utilities.rank_zero").setLevel(logging.WARNING)
        self._fabric = Fabric(accelerator=device, devices=1, precision="bf16-mixed" if has_bfloat16 else "32-true")
        # Making a batch takes about half as long as a CPU takes to learn from it, and far longer than a GPU.
        cores = cv2.getNumberOfCPUs()
        self._workers = min(12, cores - 1 if device == "cuda" else (cores + 1) // 3)
        self._threads = cores - self._workers

    def fit(self, stage: Stage) -> None:
        """Train in place, resuming from the stage's checkpoint if there is one."""
        checkpoint = self._checkpoints / f"{stage.name}.safetensors"
        network, *optimizers = self._fabric.setup(stage.network, *stage.optimizers)
        full_rates = [[group["lr"] for group in optimizer.param_groups] for optimizer in stage.optimizers]
        first = restore_checkpoint(checkpoint, stage.network, stage.optimizers, self._run)
        torch.set_num_threads(self._threads)
        saved = -math.inf
        for step, batch in enumerate(self._batches(stage, first), first):
            loss = stage.loss(network, tuple(self._fabric.to_device(batch)))
            if not loss.isfinite():
                raise AOConesError(f"training diverged at step {step} of {stage.name}; try another --seed")
            self._fabric.backward(loss)
            nn.utils.clip_grad_norm_(stage.network.parameters(), 1.0, foreach=True)
            for optimizer, rates in zip(optimizers, full_rates, strict=True):
                for group, rate in zip(optimizer.param_groups, rates, strict=True):
                    group["lr"] = rate * stage.rate((step + 0.5) / stage.steps)
                optimizer.step()
                optimizer.zero_grad()
            if step + 1 == stage.steps or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                save_checkpoint(checkpoint, stage.network, stage.optimizers, step + 1, self._run)
                saved = time.monotonic()
            self._progress(f"Training, {stage.name}", step + 1, stage.steps)

    def _batches(self, stage: Stage, first: int) -> Iterable[Batch]:
        steps = range(first, stage.steps)
        workers = self._workers if len(steps) > _STEPS_WORTH_WORKERS else 0
        return DataLoader(
            _Steps(stage.batches),
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            worker_init_fn=_use_one_thread,
            # A forked worker can hang on thread pools that OpenCV and onnxruntime have already started.
            multiprocessing_context="spawn" if workers else None,
        )


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)
