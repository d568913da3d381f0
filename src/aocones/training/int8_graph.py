"""The default detector's ONNX graph, written again with 8-bit operators."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from aocones.core.types import Array

WEIGHT_LEVELS = 63
"""With all 8 bits, sums overflow on processors that have AVX2 but not VNNI."""
Grid = tuple[float, int]
"""The step between a tensor's 256 levels, and which of them is zero."""


@dataclass(frozen=True, eq=False)
class Step:
    node: NodeProto
    output: str
    """After any ReLU that follows the node."""
    in_floats: bool
    """The survey is small, and its pooling is slow in 8 bits."""

    @property
    def rectified(self) -> bool:
        return bool(self.output != self.node.output[0])

    @property
    def settings(self) -> dict[str, Any]:
        return {each.name: helper.get_attribute_value(each) for each in self.node.attribute}


class Graph:
    def __init__(self, content: bytes) -> None:
        self._model = onnx.load_from_string(content)
        nodes = self._model.graph.node
        self.constants = {each.name: numpy_helper.to_array(each) for each in self._model.graph.initializer}
        makers = {name: node for node in nodes for name in node.output}

        def head(name: str) -> str:
            return name if makers[name].op_type == "Conv" else head(makers[name].input[0])

        self.heads = [head(output.name) for output in self._model.graph.output]
        """The last convolution before each output."""
        needed = set(self.heads)
        for node in reversed(nodes):
            needed.update(node.input if node.output[0] in needed else ())
        self._tail = [node for node in nodes if node.output[0] not in needed]

        self.steps: list[Step] = []
        relus, floats = {node.input[0]: node.output[0] for node in nodes if node.op_type == "Relu"}, set[str]()
        for node in (node for node in nodes if node.output[0] in needed and node.op_type != "Relu"):
            follows = node.op_type != "Resize" and floats.issuperset(self.sources(node))
            step = Step(node, relus.get(node.output[0], node.output[0]), follows or node.op_type == "AveragePool")
            floats.update([step.output] if step.in_floats else [])
            self.steps.append(step)

    def sources(self, node: NodeProto) -> list[str]:
        return [name for name in node.input if name and name not in self.constants]

    def encode(self, weights: Mapping[str, Array], grids: Mapping[str, Grid], widths: Mapping[str, int]) -> bytes:
        """`grids` and `widths`, in channels, are of every tensor that passes in 8 bits."""
        writer = _Writer(self.constants | dict(weights), grids)
        for step in self.steps:
            if step.in_floats:
                writer.copy(step.node)
                if step.rectified:
                    writer.add("Relu", step.node.output, step.output)
            elif step.node.op_type == "Conv":
                writer.convolve(step)
            elif step.node.op_type == "Resize":
                writer.enlarge(step, widths[step.output])
            else:
                writer.combine(step)
        for node in self._tail:
            writer.copy(node)
        model, read = copy.deepcopy(self._model), {name for node in writer.nodes for name in node.input}
        constants = [numpy_helper.from_array(value, name) for name, value in writer.constants.items() if name in read]
        model.graph.CopyFrom(helper.make_graph(writer.nodes, "int8", model.graph.input, model.graph.output, constants))
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        return bytes(model.SerializeToString())


def weight_steps(kernel: Array) -> Array:
    return np.asarray(np.abs(kernel).max(axis=(1, 2, 3), keepdims=True) / WEIGHT_LEVELS + 1e-12)


class _Writer:
    """Converts each tensor between floats and bytes when an operator first needs the other form."""

    def __init__(self, constants: dict[str, Array], grids: Mapping[str, Grid]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants, self._grids, self._made = constants, grids, {"image"}

    def add(self, kind: str, inputs: Sequence[str | Array], output: str, **settings: Any) -> str:
        names = [each if isinstance(each, str) else f"{output}/{at}" for at, each in enumerate(inputs)]
        self.constants |= {name: each for name, each in zip(names, inputs, strict=True) if not isinstance(each, str)}
        self.nodes.append(helper.make_node(kind, names, [output], **settings))
        self._made.add(output)
        return output

    def copy(self, node: NodeProto) -> None:
        for name in node.input:
            if name not in self._made and f"{name}/8" in self._made:
                self.add("DequantizeLinear", self._in_bytes(name), name)
        self.nodes.append(node)
        self._made.update(node.output)

    def convolve(self, step: Step) -> None:
        source, (kernel, bias) = step.node.input[0], (self.constants[name] for name in step.node.input[1:])
        steps = weight_steps(kernel)
        rounded = np.rint(kernel / steps).astype(np.int8), steps.ravel(), np.zeros(len(kernel), np.int8)
        sums = np.rint(bias / (steps.ravel() * self._grids[source][0])).astype(np.int32)
        inputs = [*self._in_bytes(source), *rounded, *self._grid(step.output), sums]
        self.add("QLinearConv", inputs, f"{step.output}/8", **step.settings)

    def combine(self, step: Step) -> None:
        inputs = [part for name in step.node.input for part in self._in_bytes(name)] + self._grid(step.output)
        self.add(f"QLinear{step.node.op_type}", inputs, f"{step.output}/8", domain="com.microsoft")

    def enlarge(self, step: Step, width: int) -> None:
        """With channels last, this is copying whole runs of bytes, which is several times as fast as `Resize`."""
        name, factor = step.output, int(self.constants[step.node.input[2]][-1])
        last = self.add("Transpose", self._in_bytes(step.node.input[0])[:1], f"{name}/last", perm=[0, 2, 3, 1])
        tiled = self.add("Tile", [last, np.array([1, 1, factor, factor], np.int64)], f"{name}/tiled")
        rows = self.add("Reshape", [tiled, np.array([1, -1, 0, width], np.int64)], f"{name}/rows")
        self.add("Transpose", [rows], f"{name}/8", perm=[0, 3, 1, 2])

    def _in_bytes(self, name: str) -> list[str | Array]:
        if f"{name}/8" not in self._made:
            self.add("QuantizeLinear", [name, *self._grid(name)], f"{name}/8")
        return [f"{name}/8", *self._grid(name)]

    def _grid(self, name: str) -> list[str | Array]:
        return [np.array(self._grids[name][0], np.float32), np.array(self._grids[name][1], np.uint8)]
