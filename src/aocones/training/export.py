"""Between a torch network and a model folder."""

import copy
import logging
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path

import torch
from onnxscript.optimizer import optimize
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from aocones.core.errors import ModelError
from aocones.core.version import VERSION
from aocones.detection.card import CARD_FILE, NETWORK_FILE, WEIGHTS_FILE, Card
from aocones.detection.model import load_model
from aocones.detection.prepare import CHANNELS
from aocones.formats.files import sha256, write_bytes, write_text

OPSET = 18
"""Runs on onnxruntime 1.23, the last release for Intel Macs."""
_LARGEST_KERNEL = 100_000


def to_onnx(predictor: nn.Module, stride: int, outputs: Sequence[str] = ("heat", "size", "ungradable")) -> bytes:
    """ONNX for inputs whose sides are any multiple of `stride`."""
    sides = {2: stride * torch.export.Dim("rows"), 3: stride * torch.export.Dim("columns")}
    # The exporter complains about torch's own internals and about packages that we do not use.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _plain_copy(predictor),
            (torch.zeros(1, CHANNELS, 4 * stride, 6 * stride),),
            input_names=["image"],
            output_names=list(outputs),
            dynamic_shapes=(sides,),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    # Kernels are held as matrices, and the exporter folds only small constants.
    optimize(program.model, input_size_limit=_LARGEST_KERNEL, output_size_limit=_LARGEST_KERNEL)
    proto = program.model_proto
    # Each node carries a stack trace, with the paths of the machine that trained it.
    for node in proto.graph.node:
        node.ClearField("metadata_props")
    return bytes(proto.SerializeToString())


def measure_reach(predictor: nn.Module, stride: int, side: int = 512) -> int:
    """How far one input pixel reaches in any output, at any place on the grid: plant a NaN and look."""
    predictor, reach = _plain_copy(predictor), 0
    for planted in range(side // 2, side // 2 + stride):
        probe = torch.zeros(1, CHANNELS, stride, side)
        probe[..., planted] = torch.nan
        with torch.no_grad():
            outputs = predictor(probe)
        for output in outputs:
            cell = side // output.shape[-1]
            touched = output.isnan().flatten(0, 2).any(0).nonzero()
            reach = max(reach, planted - int(touched.min()) * cell, (int(touched.max()) + 1) * cell - 1 - planted)
    return reach


def _plain_copy(network: nn.Module) -> nn.Module:
    plain = copy.deepcopy(network).cpu().eval()
    for value in plain.parameters():
        value.data = value.data.contiguous()
    return plain


def draft_card(name: str, method: str, onnx: bytes, stride: int, reach: int, threshold: float) -> Card:
    """A card with enough to run a new network, before it is calibrated or scored."""
    return Card(
        name=name,
        method=method,
        aocones_version=VERSION,
        onnx_sha256=sha256(onnx),
        stride=stride,
        reach=reach,
        threshold=threshold,
    )


def write_model(folder: Path, card: Card, onnx: bytes, network: nn.Module) -> None:
    """Write a model folder. The card comes last, so a folder that has one is complete."""
    weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    write_bytes(folder / WEIGHTS_FILE, save(weights))
    write_bytes(folder / NETWORK_FILE, onnx)
    write_text(folder / CARD_FILE, card.model_dump_json(indent=2) + "\n")


def read_weights(folder: Path, network: nn.Module, methods: Collection[str]) -> None:
    """Start `network` from a model made by one of `methods`. A part that only one of the two has is left alone."""
    if (method := load_model(folder).card.method) not in methods:
        raise ModelError(f"{folder} is a {method} model; this method starts only from: {', '.join(methods)}")
    try:
        network.load_state_dict(load_file(folder / WEIGHTS_FILE), strict=False)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{folder / WEIGHTS_FILE} is missing, damaged or of another size of network") from error
