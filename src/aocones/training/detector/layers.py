"""The default network's layers. They learn in floats, within limits that let them run in 8 bits."""

from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from aocones.training.detector.symmetry import Channels, set_means, shared_sets, taps, width

BOUND = 6.0
"""No value between layers is larger, so 256 levels serve a lesion as well as a mosaic."""
_WEIGHT_LEVELS = 63
"""With all 8 bits, sums overflow on processors that have AVX2 but not VNNI."""


class SharedConv(nn.Module):
    """A convolution that follows flips and turns. It holds its kernel as a matrix, the form that Muon optimises."""

    weight_sets: Tensor
    weight_set_sizes: Tensor
    bias_sets: Tensor
    bias_set_sizes: Tensor

    def __init__(
        self, inputs: Channels, outputs: Channels, kernel: int = 3, stride: int = 1, gain: float = 1, bias: float = 0
    ) -> None:
        super().__init__()
        self.kernel, self.stride, self.padding = kernel, stride, (kernel - 1) // 2
        for name, sets in (("weight", shared_sets(outputs, taps(kernel), inputs)), ("bias", shared_sets(outputs))):
            self.register_buffer(f"{name}_sets", sets, persistent=False)
            self.register_buffer(f"{name}_set_sizes", sets.bincount().float(), persistent=False)
        fan_in = kernel * kernel * width(inputs)
        drawn = torch.randn(len(self.weight_set_sizes)) * gain * (2 / fan_in) ** 0.5
        self.weight = nn.Parameter(drawn[self.weight_sets].view(width(outputs), fan_in))
        self.bias = nn.Parameter(torch.full((width(outputs),), float(bias)))

    def rounded(self) -> tuple[Tensor, Tensor, Tensor]:
        """The kernel, rounded to whole steps; the size of a step, for each output; and the bias."""
        matrix = set_means(self.weight, self.weight_sets, self.weight_set_sizes)
        steps = matrix.detach().abs().amax(1, keepdim=True) / _WEIGHT_LEVELS + 1e-12
        # The gradient passes as if nothing had been rounded.
        matrix = matrix + ((matrix.detach() / steps).round_().mul_(steps) - matrix.detach())
        kernel = matrix.view(len(matrix), self.kernel, self.kernel, -1).permute(0, 3, 1, 2)
        return kernel, steps[:, 0], set_means(self.bias, self.bias_sets, self.bias_set_sizes)

    def forward(self, x: Tensor) -> Tensor:
        kernel, _, bias = self.rounded()
        return functional.conv2d(x, kernel, bias, self.stride, self.padding)


class Operations[Values](Protocol):
    """What the network is built from. It is laid out once, and then run in torch or written out for onnxruntime."""

    def convolve(self, layer: SharedConv, x: Values) -> Values:
        """A layer's result, which may be negative."""

    def activate(self, layer: SharedConv, x: Values) -> Values:
        """A layer's result, cut to between 0 and `BOUND`."""

    def add(self, x: Values, change: Values) -> Values:
        """The sum, cut to between 0 and `BOUND`."""

    def gate(self, x: Values, logits: Values, factor: int) -> Values:
        """`x` times the sigmoid of `logits`, whose pixels are `factor` times as wide."""

    def enlarge(self, x: Values, factor: int) -> Values:
        """Each pixel as a square `factor` wide."""

    def average(self, x: Values, side: int) -> Values:
        """The mean of the image within a square round each pixel."""


class InTorch:
    """The `Operations` that the network learns with."""

    def convolve(self, layer: SharedConv, x: Tensor) -> Tensor:
        result: Tensor = layer(x)
        return result

    def activate(self, layer: SharedConv, x: Tensor) -> Tensor:
        return functional.hardtanh_(layer(x), 0, BOUND)

    def add(self, x: Tensor, change: Tensor) -> Tensor:
        return functional.hardtanh_(x + change, 0, BOUND)

    def gate(self, x: Tensor, logits: Tensor, factor: int) -> Tensor:
        return x * self.enlarge(logits.sigmoid(), factor)

    def enlarge(self, x: Tensor, factor: int) -> Tensor:
        larger: Tensor = functional.interpolate(x, scale_factor=float(factor))
        return larger

    def average(self, x: Tensor, side: int) -> Tensor:
        return functional.avg_pool2d(x, side, stride=1, padding=side // 2, count_include_pad=False)
