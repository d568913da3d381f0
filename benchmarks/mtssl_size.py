"""The size of MTSSL's `paper` network."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from aocones.training.density.vgg import MultiTaskNet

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
