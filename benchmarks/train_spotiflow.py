"""Train the peer Spotiflow on the marked images that the bundled model learnt from.

python benchmarks/train_spotiflow.py CUNEFARE_CLONE FOLDER [CPU_MINUTES]
"""

import math
import os
import sys
import time
from pathlib import Path

import torch
from lightning.pytorch import Callback
from spotiflow.model import Spotiflow

import aocones
from aocones.formats.points.reading import read_points
from aocones.manifest import cunefare

LEARNING_RATE = 5e-4


class Budget(Callback):
    """Lowers the learning rate to zero as the CPU time runs out, so that none of the time is wasted."""

    def __init__(self, minutes):
        self.seconds = 60 * minutes

    def on_train_batch_start(self, trainer, *_):
        # Spotiflow's peak finder leaves OpenMP with half the cores.
        torch.set_num_threads(os.cpu_count())
        spent = min(time.process_time() / self.seconds, 1)
        trainer.optimizers[0].param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * spent)) / 2
        trainer.should_stop = spent == 1


def in_bfloat16(module):
    """More steps in the same time, as the bundled model had."""
    forward = module.to(memory_format=torch.channels_last).forward

    def quicker(batch):
        with torch.autocast("cpu"):
            return tuple(level.float() for level in forward(batch))

    module.forward = quicker


def train(clone, folder, minutes=120):
    entries = [entry for collection in cunefare.COLLECTIONS for entry in collection.entries(clone, "Training")]
    images = [aocones.read_image(entry.image).pixels for entry in entries]
    spots = [
        read_points(entry.points, image.shape)[:, ::-1].copy() for entry, image in zip(entries, images, strict=True)
    ]
    model = Spotiflow()
    if torch.cpu._is_avx512_bf16_supported():
        in_bfloat16(model._backbone)
    settings = {"crop_size": 64, "lr": LEARNING_RATE, "lr_reduce_patience": 0, "num_epochs": 10**6}
    # The last weights are the ones scored, so the few images watched on the way choose nothing.
    model.fit(
        images,
        spots,
        images[::96],
        spots[::96],
        save_dir=folder,
        train_config=settings | {"num_train_samples": 2000},
        device="cpu",
        callbacks=[Budget(float(minutes))],
        deterministic=False,
    )


if __name__ == "__main__":
    train(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
