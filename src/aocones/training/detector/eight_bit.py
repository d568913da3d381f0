"""The default network as an ONNX graph whose values and weights are bytes.

Each operator stands between a conversion from bytes and one back to them. onnxruntime joins the three into one 8-bit
operator on a processor, and runs them as they stand on a GPU.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from aocones.core.types import Array
from aocones.detection.prepare import CHANNELS
from aocones.training.detector.layers import BOUND, RoundedConv
from aocones.training.detector.unet import TYPICAL_SIZE, ConeNet
from aocones.training.export import OPSET


@dataclass(frozen=True)
class _Grid:
    """The step between 256 levels, and which of them is zero. Values beyond the levels are cut to them."""

    step: float
    zero: int


_POSITIVE = _Grid(BOUND / 255, 0)
_SIGNED = _Grid(BOUND / 127, 128)
_SHARE = _Grid(1 / 255, 0)
_LARGEST_LOG_SIZE = 1.5


@dataclass(frozen=True)
class _Values:
    """A tensor in the graph. One with no grid is in floats."""

    name: str
    channels: int
    grid: _Grid | None


def to_eight_bit_onnx(network: ConeNet) -> bytes:
    """ONNX for inputs whose sides are any multiple of the stride, with outputs in the units that detection reads."""
    graph = _Graph()
    levels = network.lay_out(graph, graph.to_bytes("image", CHANNELS, _SIGNED))
    corners, bias = graph.read_head(network.heat_head, levels[0])
    # The four corners of each half-resolution pixel are dealt into two rows.
    rows = graph.node("Transpose", graph.node("Reshape", corners, np.array([1, 0, 0, 2, 2])), perm=[0, 1, 3, 2, 4])
    shape = graph.node("Concat", np.array([1, 1]), graph.node("Shape", "image", start=2), axis=0)
    # Adding the four biases as two whole rows is several times as fast as adding them pixel by pixel.
    repeats = graph.node("Concat", np.array([1]), graph.node("Shape", corners, start=2, end=3), axis=0)
    row_pairs = graph.node("Reshape", rows, np.array([1, 0, 2, -1]))
    heat = graph.node("Reshape", graph.node("Add", row_pairs, graph.node("Tile", bias.reshape(2, 2), repeats)), shape)
    cells, bias = graph.read_head(network.cell_head, levels[1])
    cells = graph.node("Transpose", cells, perm=[0, 3, 1, 2])
    log_size, ungradable = (
        graph.node("Add", graph.node("Gather", cells, np.array([at]), axis=1), bias[at]) for at in (0, 1)
    )
    relative_size = graph.node(
        "Exp", graph.node("Clip", log_size, np.float32(-_LARGEST_LOG_SIZE), np.float32(_LARGEST_LOG_SIZE))
    )
    graph.node("Sigmoid", heat, result="heat")
    graph.node("Mul", relative_size, np.float32(TYPICAL_SIZE), result="size")
    graph.node("Sigmoid", ungradable, result="ungradable")

    def planes(name: str, channels: int = 1) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, None, None])

    outputs = [planes(name) for name in ("heat", "size", "ungradable")]
    whole = helper.make_graph(graph.nodes, "cones", [planes("image", CHANNELS)], outputs, graph.constants)
    return bytes(
        helper.make_model_gen_version(whole, opset_imports=[helper.make_opsetid("", OPSET)]).SerializeToString()
    )


class _Graph:
    """The `Operations` that write the network out."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: str | Array | np.generic, result: str = "", **attributes: Any) -> str:
        """Add an operator, and return the name of its result. An input is a name or a constant."""
        result = result or f"{kind}{len(self.nodes)}"
        names = [each if isinstance(each, str) else f"{result}/{at}" for at, each in enumerate(inputs)]
        for name, each in zip(names, inputs, strict=True):
            if not isinstance(each, str):
                self.constants.append(numpy_helper.from_array(np.asarray(each), name))
        self.nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def to_bytes(self, name: str, channels: int, grid: _Grid) -> _Values:
        return _Values(self.node("QuantizeLinear", name, np.float32(grid.step), np.uint8(grid.zero)), channels, grid)

    def to_floats(self, x: _Values) -> str:
        if x.grid is None:
            return x.name
        return self.node("DequantizeLinear", x.name, np.float32(x.grid.step), np.uint8(x.grid.zero))

    def convolve(self, layer: RoundedConv, x: _Values, grid: _Grid = _SIGNED) -> _Values:
        (kernel, steps, bias), strides = _arrays(layer), [layer.stride] * 2
        if x.channels == CHANNELS:
            x, kernel, strides = self._in_pairs(x), _for_pairs(kernel), [layer.stride, 1]
        weights: list[str | Array] = [kernel, bias]
        if x.grid:
            bias_steps = steps * np.float32(x.grid.step)
            weights = [self._whole_steps(kernel, steps, np.int8), self._whole_steps(bias, bias_steps, np.int32)]
        result = self.node("Conv", self.to_floats(x), *weights, strides=strides, pads=[layer.padding] * 4)
        return self.to_bytes(result, len(bias), grid)

    def activate(self, layer: RoundedConv, x: _Values) -> _Values:
        return self.convolve(layer, x, _POSITIVE)

    def add(self, x: _Values, change: _Values) -> _Values:
        return self.to_bytes(self.node("Add", self.to_floats(x), self.to_floats(change)), x.channels, _POSITIVE)

    def gate(self, x: _Values, logits: _Values, factor: int) -> _Values:
        shares = self.enlarge(self.to_bytes(self.node("Sigmoid", self.to_floats(logits)), x.channels, _SHARE), factor)
        return self.to_bytes(self.node("Mul", self.to_floats(x), self.to_floats(shares)), x.channels, _POSITIVE)

    def enlarge(self, x: _Values, factor: int) -> _Values:
        """With channels last, this is copying whole runs of bytes, which is several times as fast as `Resize`."""
        tiled = self.node("Tile", self._channels_last(x).name, np.array([1, 1, factor, factor]))
        rows = self.node("Reshape", tiled, np.array([1, -1, 0, x.channels]))
        return replace(x, name=self.node("Transpose", rows, perm=[0, 3, 1, 2]))

    def average(self, x: _Values, side: int) -> _Values:
        """It stays in floats, where pooling is faster."""
        pooled = self.node("AveragePool", self.to_floats(x), kernel_shape=[side] * 2, pads=[side // 2] * 4)
        return _Values(pooled, x.channels, None)

    def read_head(self, head: RoundedConv, x: _Values) -> tuple[str, Array]:
        """A head's sums, channels last, and its bias. They are floats: 256 levels would give each peak a flat top."""
        kernel, steps, bias = _arrays(head)
        matrix = self._whole_steps(kernel[:, :, 0, 0].T, steps, np.int8, axis=1)
        return self.node("MatMul", self.to_floats(self._channels_last(x)), matrix), bias

    def _in_pairs(self, x: _Values) -> _Values:
        """Each two pixels of a row as one, since onnxruntime's fast convolution takes channels in fours."""
        pairs = self.node("Reshape", self._channels_last(x).name, np.array([1, 0, -1, 2 * x.channels]))
        return _Values(self.node("Transpose", pairs, perm=[0, 3, 1, 2]), 2 * x.channels, x.grid)

    def _channels_last(self, x: _Values) -> _Values:
        return replace(x, name=self.node("Transpose", x.name, perm=[0, 2, 3, 1]))

    def _whole_steps(self, values: Array, steps: Array, kind: type[np.integer], axis: int = 0) -> str:
        whole = np.rint(np.moveaxis(np.moveaxis(values, axis, -1) / steps, -1, axis)).astype(kind)
        return self.node("DequantizeLinear", whole, steps, np.zeros(len(steps), kind), axis=axis)


def _for_pairs(kernel: Array) -> Array:
    """A kernel 4 px wide with a stride of 2, as one that is three pairs of pixels wide."""
    outputs, channels, rows, _ = kernel.shape
    pairs = np.pad(kernel, [(0, 0)] * 3 + [(1, 1)]).reshape(outputs, channels, rows, 3, 2)
    return pairs.transpose(0, 4, 1, 2, 3).reshape(outputs, 2 * channels, rows, 3)


def _arrays(layer: RoundedConv) -> tuple[Array, ...]:
    return tuple(each.detach().float().cpu().numpy() for each in (layer.as_kernel(), layer.steps(), layer.bias))
