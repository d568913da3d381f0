"""Teaching an 8-bit copy of the default detector to answer as the original does.

Rounding the original is not enough. Where there are no cones its values grow a hundredfold, and when they are cut
to a range that suits retina it marks cones in noise. The copy learns with the cut and the rounding in place.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aocones.training.int8_graph import Graph, Grid, Step, weight_steps
from aocones.training.loop import Batch, Stage, Trainer, warm_then_decay

_RATE = 4e-5
_MEASURING_BATCHES = 12
_KEPT_SHARE = 0.99997
"""Of the values near cones, which a tensor's range must hold."""
_HEAD_RANGES = (-8, 5), (-1.5, 1.5), (-7, 7)
Rounding = Callable[[str, Tensor], Tensor]


class Copy(nn.Module):
    """Runs a graph in torch, up to its heads: in floats, and as if in 8 bits once it has `grids`."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph, self.grids, self.widths = graph, dict[str, Grid](), dict[str, int]()
        self._names = [name for step in graph.steps if step.node.op_type == "Conv" for name in step.node.input[1:]]
        self.weights = nn.ParameterList(torch.tensor(graph.constants[name]) for name in self._names)

    def forward(self, image: Tensor, rounding: Rounding | None = None) -> list[Tensor]:
        rounding = rounding or self._round
        values = {"image": rounding("image", image)}
        for step in self.graph.steps:
            # bfloat16 would add a rounding of its own, which the stored network does not have.
            with torch.autocast(image.device.type, enabled=False):
                value = self._apply_step(step, [values[name].float() for name in self.graph.sources(step.node)])
            value = value.relu() if step.rectified else value
            values[step.output] = value if step.node.op_type == "Resize" else rounding(step.output, value)
        return [values[name].float() for name in self.graph.heads]

    def choose_grids(self, images: Sequence[Tensor]) -> None:
        samples, shares = self._near_cones(images), (1 - _KEPT_SHARE, _KEPT_SHARE)
        self.widths = {name: values.shape[1] for name, values in samples.items()}
        ranges = {name: np.quantile(values.numpy(), shares).tolist() for name, values in samples.items()}
        ranges |= dict(zip(self.graph.heads, _HEAD_RANGES, strict=True))
        rounded = [step for step in self.graph.steps if not step.in_floats]
        for name in {name for step in rounded for name in (*self.graph.sources(step.node), step.output)} & {*ranges}:
            low, high = min(ranges[name][0], 0), max(ranges[name][1], 1e-3)
            self.grids[name] = (high - low) / 255, round(-255 * low / (high - low))
        for step in (step for step in rounded if step.node.op_type == "Resize"):
            source = step.node.input[0]
            self.grids[step.output], self.widths[step.output] = self.grids[source], self.widths[source]

    def encode(self) -> bytes:
        weights = {name: value.detach().cpu().numpy() for name, value in zip(self._names, self.weights, strict=True)}
        return self.graph.encode(weights, self.grids, self.widths)

    @torch.no_grad()
    def _near_cones(self, images: Sequence[Tensor]) -> dict[str, Tensor]:
        """Each tensor's values, with a column per channel."""
        samples: dict[str, list[Tensor]] = {}

        def keep(heat: Tensor, name: str, value: Tensor) -> Tensor:
            places = functional.adaptive_max_pool2d(heat, value.shape[2:])[:, 0] > 0
            samples.setdefault(name, []).append(value.movedim(1, -1)[places])
            return value

        for image in images:
            self(image, partial(keep, functional.max_pool2d(self(image)[0].amax(1, True), 5, 1, 2)))
        return {name: torch.cat(parts) for name, parts in samples.items()}

    def _parameters_of(self, step: Step) -> list[Tensor]:
        return [self.weights[self._names.index(name)] for name in step.node.input[1:]]

    def _round(self, name: str, value: Tensor) -> Tensor:
        return torch.fake_quantize_per_tensor_affine(value, *self.grids[name], 0, 255) if name in self.grids else value

    def _apply_step(self, step: Step, inputs: list[Tensor]) -> Tensor:
        settings = step.settings
        match step.node.op_type:
            case "Conv":
                kernel, bias = self._parameters_of(step)
                if self.grids and not step.in_floats:
                    steps = kernel.new_tensor(weight_steps(kernel.detach().cpu().numpy()))
                    kernel = kernel + ((kernel / steps).round() * steps - kernel).detach()
                return functional.conv2d(inputs[0], kernel, bias, settings["strides"], settings["pads"][0])
            case "AveragePool":
                side = settings["kernel_shape"][0]
                return functional.avg_pool2d(inputs[0], side, 1, side // 2, count_include_pad=False)
            case "Resize":
                factor = float(self.graph.constants[step.node.input[2]][-1])
                return functional.interpolate(inputs[0], scale_factor=factor)
        plain: dict[str, Callable[..., Tensor]] = {"Add": torch.add, "Mul": torch.mul, "Sigmoid": torch.sigmoid}
        return plain[step.node.op_type](*inputs)


def to_int8(onnx: bytes, batches: Callable[[int], Batch], steps: int, trainer: Trainer) -> bytes:
    original, copy = Copy(Graph(onnx)), Copy(Graph(onnx))
    images = [batches(number)[0] for number in range(_MEASURING_BATCHES)]
    copy.choose_grids(images)
    optimizer = torch.optim.Adam(copy.parameters(), _RATE, fused=True)
    loss = partial(_loss, original)
    trainer.fit(Stage("int8", copy, [optimizer], batches, loss, steps, warm_then_decay, workers="always"))
    return copy.encode()


def _loss(original: Copy, copy: nn.Module, batch: Batch) -> dict[str, Tensor]:
    with torch.no_grad():
        wanted = original.to(batch[0].device)(batch[0])
    heat, log_size, ungradable = copy(batch[0])
    cones = functional.avg_pool2d(wanted[0].sigmoid().mean(1, True), 2)
    return {
        "heat": _divergence(heat, wanted[0]),
        "size": 0.1 * (cones * (log_size - wanted[1]).abs()).mean(),
        "ungradable": 0.3 * _divergence(ungradable, wanted[2]),
    }


def _divergence(logits: Tensor, wanted: Tensor) -> Tensor:
    own, least = (functional.binary_cross_entropy_with_logits(each, wanted.sigmoid()) for each in (logits, wanted))
    return own - least
