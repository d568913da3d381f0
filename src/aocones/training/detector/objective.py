"""The default method's loss and optimisers."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from aocones.core.image import CELL
from aocones.training.detector.unet import STRIDE, TYPICAL_SIZE
from aocones.training.loop import TensorBatch
from aocones.training.muon import Muon

_WEIGHT_DECAY = 0.1
"""With less, a long run doubles each layer's gain, and values gather at their bounds."""


def loss(network: nn.Module, batch: TensorBatch) -> dict[str, Tensor]:
    """The weighted terms of the loss, one for each output of the network."""
    inputs, answers = (each.float() for each in batch)
    heat, log_size, ungradable, direction = (output.float().squeeze(1) for output in network(inputs))
    heat_loss = functional.binary_cross_entropy_with_logits(heat, answers[:, 0], weight=answers[:, 1])
    cells = functional.avg_pool2d(answers[:, :5], CELL)
    cone, cone_weight, size, hidden, hidden_weight = cells.unbind(1)
    # Size is only defined at a cone.
    size_loss = (cone * cone_weight * (log_size - (size / TYPICAL_SIZE).log()).abs()).mean()
    hidden = torch.maximum(hidden, unreadable(heat.detach().sigmoid(), answers[:, 0], answers[:, 1]))
    hidden_loss = functional.binary_cross_entropy_with_logits(ungradable, hidden, weight=hidden_weight)
    cones_near = functional.avg_pool2d(cells[:, :1], STRIDE // CELL)
    direction_loss = (cones_near * (direction - answers[:, 5:, ::STRIDE, ::STRIDE]).square()).mean()
    return {
        "heat": heat_loss,
        "size": 0.15 * size_loss,
        "ungradable": 0.2 * hidden_loss,
        "direction": 0.5 * direction_loss,
    }


def unreadable(heat: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Per cell, from 0 to 1, how far the network fails to follow a mosaic that is there.

    Teaching it to foresee this makes "ungradable" mean "I could not count here", whatever the cause.
    """
    weighted_heat, weighted_target = weight * heat, weight * target
    products = (
        weight,
        weighted_heat,
        weighted_target,
        weighted_heat * heat,
        weighted_target * target,
        weighted_heat * target,
    )
    sums = functional.avg_pool2d(torch.stack([functional.avg_pool2d(each, 2 * CELL) for each in products], 1), 7, 1, 3)
    ours, true, ours_squared, true_squared, both = (sums[:, 1:] / (sums[:, :1] + 1e-4)).unbind(1)
    spreads = (ours_squared - ours**2).clamp(min=2e-3) * (true_squared - true**2).clamp(min=2e-3)
    correlation = (both - ours * true) / spreads.sqrt()
    # A full mosaic's target has a mean near 0.2; one missed cone in a sparse field says nothing.
    failure = ((0.65 - correlation) / 0.25).clamp(0, 1) * ((true - 0.08) / 0.06).clamp(0, 1)
    return functional.interpolate(failure[:, None], scale_factor=2.0)[:, 0]


def optimizers(network: nn.Module, rate: float) -> list[Optimizer]:
    """Muon for the kernels and AdamW for the rest."""
    kernels = [value for name, value in network.named_parameters() if value.ndim == 2 and "_head." not in name]
    others = [value for value in network.parameters() if all(value is not kernel for kernel in kernels)]
    return [
        Muon(kernels, rate, _WEIGHT_DECAY),
        torch.optim.AdamW(others, lr=rate, weight_decay=0, fused=True),
    ]
