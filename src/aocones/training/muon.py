"""Muon (Jordan et al., 2024) in 32-bit floats, for kernels of any shape.

torch's own takes only matrices, and works in bfloat16. On a processor without that type, its step takes three times
as long as the rest of training.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

_POLYNOMIAL = 3.4445, -4.775, 2.0315
"""The paper's coefficients. Each round draws all the singular values of a matrix towards 1."""
_SIZE_OF_ADAMS_STEP = 0.2
"""As a root mean square (Liu et al., 2025). Matching it lets the two optimisers share a learning rate."""


class Muon(Optimizer):
    """Momentum whose step is made nearly orthogonal, so that rare directions are learnt as fast as common ones."""

    def __init__(
        self, kernels: Iterable[Tensor], rate: float, weight_decay: float = 0, momentum: float = 0.95, rounds: int = 5
    ) -> None:
        super().__init__(kernels, {"lr": rate})
        self._weight_decay, self._momentum, self._rounds = weight_decay, momentum, rounds

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Move each kernel that has a gradient."""
        (group,) = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            if not (state := self.state[kernel]):
                state["momentum_buffer"] = torch.zeros_like(kernel)
            ahead = kernel.grad.lerp(state["momentum_buffer"].lerp_(kernel.grad, 1 - self._momentum), self._momentum)
            matrix = _nearly_orthogonal(ahead.flatten(1), self._rounds)
            size = _SIZE_OF_ADAMS_STEP * max(matrix.shape) ** 0.5
            kernel.mul_(1 - group["lr"] * self._weight_decay).sub_(matrix.reshape_as(kernel), alpha=group["lr"] * size)


def _nearly_orthogonal(matrix: Tensor, rounds: int) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _nearly_orthogonal(matrix.T, rounds).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(rounds):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
