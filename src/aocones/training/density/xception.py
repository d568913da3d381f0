"""CoDE's network: a U-Net of Xception's separable, residual blocks."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from aocones.detection.prepare import CHANNELS

STRIDE = 16
_DOWN = (32, 64, 128, 256)
"""The channels at each level of the encoder, at full width."""
_UP = (256, 256, 128, 64, 32)
"""The channels that enter the decoder, and then those of each of its levels."""


def _separable(inputs: int, outputs: int) -> list[nn.Module]:
    depthwise = nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False)
    return [nn.ReLU(), depthwise, nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs)]


def _transposed(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs)]


class _Down(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*_separable(inputs, outputs), *_separable(outputs, outputs), nn.MaxPool2d(3, 2, 1))
        self.shortcut = nn.Conv2d(inputs, outputs, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.branch(x) + self.shortcut(x)
        return total


class _Up(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*_transposed(inputs, outputs), *_transposed(outputs, outputs))
        self.shortcut = nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        enlarged: Tensor = functional.interpolate(self.branch(x) + self.shortcut(x), scale_factor=2.0)
        return enlarged


class XceptionUNet(nn.Module):
    """Draws density in units of a cone's peak. `width` scales every layer's channels; 1 is the paper's."""

    def __init__(self, width: float) -> None:
        super().__init__()
        down, up = ([round(channels * width) for channels in plan] for plan in (_DOWN, _UP))
        self.entry = nn.Sequential(
            nn.Conv2d(CHANNELS, down[0], 3, 2, 1, bias=False), nn.BatchNorm2d(down[0]), nn.ReLU()
        )
        self.blocks = nn.Sequential(*(_Down(*pair) for pair in pairwise(down)), *(_Up(*pair) for pair in pairwise(up)))
        last = nn.Conv2d(3, 1, 1, bias=False)
        nn.init.orthogonal_(last.weight, gain=0.1)
        self.head = nn.Sequential(nn.Conv2d(up[-1], 3, 5, padding=2), nn.BatchNorm2d(3), last)

    def forward(self, image: Tensor) -> Tensor:
        density: Tensor = self.head(self.blocks(self.entry(image))).float()
        return density
