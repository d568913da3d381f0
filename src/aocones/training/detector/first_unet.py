"""The network of the first release. Users' models and checkpoints of that release go on training with it."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from aocones.detection.prepare import CHANNELS
from aocones.training.detector.layers import MatrixConv
from aocones.training.detector.unet import TYPICAL_SIZE, WIDTHS


class Residual(nn.Module):
    """`depth` convolutions whose result is added to their input."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(MatrixConv(width, width, gain=0.5) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        branch: Tensor = self.convs[0](x)
        for conv in self.convs[1:]:
            branch = conv(branch.relu_())
        return (branch + x).relu_()


class ContextGate(nn.Module):
    """Averages evidence over a wide area, and with it turns the finer levels' channels up or down.

    Which way the detector is split, and whether blobs are a mosaic or only noise, cannot be seen in one cone.
    """

    def __init__(self, width: int, gated_widths: tuple[int, ...]) -> None:
        super().__init__()
        self.judge = MatrixConv(width, width, 1)
        self.shift = MatrixConv(width, width, 1, gain=0.3)
        self.gates = nn.ModuleList(MatrixConv(width, gated, 1, gain=0.3) for gated in gated_widths)

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        average = functional.avg_pool2d(levels[-1], 7, stride=1, padding=3, count_include_pad=False)
        verdict = self.judge(average).relu_()
        halves = [gate(verdict).sigmoid() for gate in self.gates]
        # A product with 2 would make onnxruntime leave its fast memory layout for the rest of the level.
        gated = [
            level * functional.interpolate(half + half, scale_factor=factor)
            for level, half, factor in zip(levels[1:-1], halves, (4.0, 2.0), strict=True)
        ]
        return [levels[0], *gated, (levels[-1] + self.shift(verdict)).relu_()]


class FirstConeNet(nn.Module):
    """A U-Net that works from half resolution down, where convolutions are cheap.

    It has no normalisation layers, so a pixel's result depends on neither the batch nor the tile.
    """

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [MatrixConv(CHANNELS, WIDTHS[0], 4, 2, gain=0.7)]
            + [MatrixConv(finer, coarser, 3, 2) for finer, coarser in pairwise(WIDTHS)]
        )
        self.encode = nn.ModuleList(map(Residual, WIDTHS, (1, 2, 2, 2), strict=True))
        self.survey = ContextGate(WIDTHS[-1], WIDTHS[1:-1])
        self.narrow = nn.ModuleList(MatrixConv(coarser, finer, 1, gain=0.5) for finer, coarser in pairwise(WIDTHS))
        self.decode = nn.ModuleList(map(Residual, WIDTHS[:-1], (2, 2, 1), strict=True))
        self.heat_head = nn.Conv2d(WIDTHS[0], 4, 1)
        self.cell_head = nn.Conv2d(WIDTHS[1], 2, 1)
        self.direction_head = nn.Conv2d(WIDTHS[-1], 2, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The logit of a cone centre; per 4 px, log size and the logit of ungradable; per 16, split direction.

        Nothing reads the direction. Learning it teaches the context gate what to look for.
        """
        levels = []
        for down, encode in zip(self.down, self.encode, strict=True):
            x = encode(down(x).relu_())
            levels.append(x)
        levels = self.survey(levels)
        for level in reversed(range(len(self.decode))):
            context = functional.interpolate(self.narrow[level](levels[level + 1]), scale_factor=2.0)
            levels[level] = self.decode[level](levels[level] + context)
        cells = self.cell_head(levels[1])
        return _interleave(self.heat_head(levels[0])), cells[:, :1], cells[:, 1:], self.direction_head(levels[-1])


def _interleave(phases: Tensor) -> Tensor:
    """`pixel_shuffle` of four channels, in a form that onnxruntime runs faster."""
    rows = torch.unflatten(phases.permute(0, 2, 3, 1), 3, (2, 2)).transpose(2, 3)
    return rows.reshape(-1, 1, 2 * phases.shape[2], 2 * phases.shape[3])


class Predictor(nn.Module):
    """`FirstConeNet` with outputs in the units that detection reads."""

    def __init__(self, network: FirstConeNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        heat, log_size, ungradable, _ = self.network(image)
        return heat.sigmoid(), TYPICAL_SIZE * log_size.clamp(-1.5, 1.5).exp(), ungradable.sigmoid()
