"""The default network's layers. They learn in floats, within limits that let them run in 8 bits."""

from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

BOUND = 6.0
"""No value between layers is larger, so 256 levels serve a lesion as well as a mosaic."""
_WEIGHT_LEVELS = 63
"""With all 8 bits, sums overflow on processors that have AVX2 but not VNNI."""


class MatrixConv(nn.Module):
    """A convolution that holds its kernel as a matrix, the form that the Muon optimiser takes."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gain: float = 1, bias: float = 0
    ) -> None:
        super().__init__()
        self.kernel, self.stride, self.padding = kernel, stride, (kernel - 1) // 2
        fan_in = kernel * kernel * inputs
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * gain * (2 / fan_in) ** 0.5)
        self.bias = nn.Parameter(torch.full((outputs,), float(bias)))

    def matrix(self) -> Tensor:
        """The weights that it convolves with, a row for each output."""
        return self.weight

    def as_kernel(self) -> Tensor:
        """The same weights by output, input, row and column."""
        return self.matrix().view(len(self.weight), self.kernel, self.kernel, -1).permute(0, 3, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(x, self.as_kernel(), self.bias, self.stride, self.padding)


class RoundedConv(MatrixConv):
    """A convolution whose weights are whole steps."""

    def steps(self) -> Tensor:
        """The size of a step, for each output."""
        return self.weight.detach().abs().amax(1) / _WEIGHT_LEVELS + 1e-12

    def matrix(self) -> Tensor:
        """The gradient passes as if nothing had been rounded."""
        exact, steps = self.weight.detach(), self.steps()[:, None]
        return self.weight + ((exact / steps).round_().mul_(steps) - exact)


class Operations[Values](Protocol):
    """What the network is built from. It is laid out once, and then run in torch or written out for onnxruntime."""

    def convolve(self, layer: RoundedConv, x: Values) -> Values:
        """A layer's result, which may be negative."""

    def activate(self, layer: RoundedConv, x: Values) -> Values:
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

    def convolve(self, layer: RoundedConv, x: Tensor) -> Tensor:
        result: Tensor = layer(x)
        return result

    def activate(self, layer: RoundedConv, x: Tensor) -> Tensor:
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
