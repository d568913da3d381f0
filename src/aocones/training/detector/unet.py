"""The default detector's network."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import cast

from torch import Tensor, nn
from torch.nn import functional

from aocones.detection.prepare import CHANNELS
from aocones.training.detector.layers import BOUND, InTorch, Operations, RoundedConv

WIDTHS = 16, 32, 64, 96
"""The channels at a half of the image's resolution, a quarter, and so on."""
STRIDE = 2 ** len(WIDTHS)
TYPICAL_SIZE = 10.0
_SURVEY_SIDE = 7
"""In pixels of the coarsest level."""


def _listed[Module: nn.Module](modules: Iterable[Module]) -> Sequence[Module]:
    """A `ModuleList` whose items keep their type."""
    return cast(Sequence[Module], nn.ModuleList(modules))


class Residual(nn.Module):
    """`depth` convolutions whose result is added to their input."""

    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        self.convs = _listed(RoundedConv(channels, channels, gain=0.5) for _ in range(depth))

    def lay_out[Values](self, operations: Operations[Values], x: Values) -> Values:
        """Its result for `x`."""
        branch = x
        for layer in self.convs[:-1]:
            branch = operations.activate(layer, branch)
        return operations.add(x, operations.convolve(self.convs[-1], branch))


class ConeNet(nn.Module):
    """A U-Net that works from half resolution down, where convolutions are cheap.

    It has no normalisation layers, so a pixel's result depends on neither the batch nor the tile.
    """

    def __init__(self) -> None:
        super().__init__()
        coarsest = WIDTHS[-1]
        self.down = _listed(
            [RoundedConv(CHANNELS, WIDTHS[0], 4, 2, gain=0.7)]
            + [RoundedConv(finer, coarser, 3, 2) for finer, coarser in pairwise(WIDTHS)]
        )
        self.encode = _listed(map(Residual, WIDTHS, (1, 2, 2, 2), strict=True))
        self.judge = RoundedConv(coarsest, coarsest, 1)
        self.shift = RoundedConv(coarsest, coarsest, 1, gain=0.3)
        self.gates = _listed(RoundedConv(coarsest, gated, 1, gain=0.3, bias=1) for gated in WIDTHS[1:-1])
        self.narrow = _listed(RoundedConv(coarser, finer, 1, gain=0.5) for finer, coarser in pairwise(WIDTHS))
        self.decode = _listed(map(Residual, WIDTHS[:-1], (2, 2, 1), strict=True))
        self.heat_head = RoundedConv(WIDTHS[0], 4, 1, gain=0.4, bias=-2)
        self.cell_head = RoundedConv(WIDTHS[1], 2, 1, gain=0.3)
        self.direction_head = RoundedConv(coarsest, 2, 1, gain=0.2)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The logit of a cone centre; per 4 px, log size and the logit of ungradable; per 16, split direction.

        Nothing reads the direction. Learning it teaches the survey what to look for.
        """
        levels = self.lay_out(InTorch(), x.clamp(-BOUND, BOUND))
        heat = functional.pixel_shuffle(self.heat_head(levels[0]), 2)
        cells = self.cell_head(levels[1])
        return heat, cells[:, :1], cells[:, 1:], self.direction_head(levels[-1])

    def lay_out[Values](self, operations: Operations[Values], x: Values) -> list[Values]:
        """The finished levels, which the heads read."""
        levels = []
        for down, encode in zip(self.down, self.encode, strict=True):
            x = encode.lay_out(operations, operations.activate(down, x))
            levels.append(x)
        levels = self._survey(operations, levels)
        for level in reversed(range(len(self.decode))):
            context = operations.enlarge(operations.convolve(self.narrow[level], levels[level + 1]), 2)
            levels[level] = self.decode[level].lay_out(operations, operations.add(levels[level], context))
        return levels

    def _survey[Values](self, operations: Operations[Values], levels: list[Values]) -> list[Values]:
        """Average evidence over a wide area, and with it turn the finer levels' channels down.

        Which way the detector is split, and whether blobs are a mosaic or only noise, cannot be seen in one cone.
        """
        verdict = operations.activate(self.judge, operations.average(levels[-1], _SURVEY_SIDE))
        gated = [
            operations.gate(level, operations.convolve(gate, verdict), factor)
            for level, gate, factor in zip(levels[1:-1], self.gates, (4, 2), strict=True)
        ]
        return [levels[0], *gated, operations.add(levels[-1], operations.convolve(self.shift, verdict))]
