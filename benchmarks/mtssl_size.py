"""The size of MTSSL's `paper` network, and the time and memory of its optimal transport on a simulated map."""

import time
import tracemalloc

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from aocones.detection.card import DensityReading
from aocones.detection.density import place_points
from aocones.mosaic.rasters import density_target
from aocones.simulation.packing import Topography, pack
from aocones.training.networks.vgg import MultiTaskNet

network = MultiTaskNet(1, batch_norm=True).eval()
print(f"Parameters: {sum(value.numel() for value in network.parameters()) / 1e6:.1f} M")
for name, masked, nested in (("Counting", 0, 0), ("One pass of each task", 1, 1)):
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(
            torch.zeros(1 + masked + nested, 2, 150, 150),
            1,
            torch.zeros(masked, 2, dtype=int),
            torch.zeros(masked, 1, 64, 64),
        )
    print(f"{name}: {counter.get_total_flops() / 2e9:.1f} G multiply-adds")

xy = pack(np.random.default_rng(0), Topography((1500, 1500), (-2000, 0), 8, 10), 0.3)
density = density_target(xy[((xy > 0) & (xy < 1499)).all(axis=1)], (1500, 1500), 2)
tracemalloc.start()
started = time.perf_counter()
points, _ = place_points(density, DensityReading(sigma_px=2), 0.2)
seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
print(f"Transport: {len(points):,} points, {seconds:.1f} s, {peak / 1e9:.2f} GB")
