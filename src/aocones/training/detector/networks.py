"""The default method's two networks: today's, and that of the first release, which stored weights may call for."""

from pathlib import Path

from safetensors import SafetensorError, safe_open

from aocones.detection.card import Card
from aocones.training.detector.eight_bit import to_eight_bit_onnx
from aocones.training.detector.first_unet import FirstConeNet, Predictor
from aocones.training.detector.unet import STRIDE, ConeNet
from aocones.training.export import draft_card, measure_reach, to_onnx

DetectorNet = ConeNet | FirstConeNet


def network_for(weights: Path) -> DetectorNet:
    """An untrained network of the kind that a file of weights or a checkpoint holds; today's if there is no file."""
    try:
        with safe_open(weights, "pt") as file:
            names = file.keys()
    # Reading the weights will say what is wrong with them.
    except OSError, SafetensorError:
        return ConeNet()
    return FirstConeNet() if any("survey.judge." in name for name in names) else ConeNet()


def export(network: DetectorNet, name: str, threshold: float) -> tuple[bytes, Card]:
    """The network as ONNX, and a card with enough to run it."""
    onnx = to_eight_bit_onnx(network) if isinstance(network, ConeNet) else to_onnx(Predictor(network), STRIDE)
    return onnx, draft_card(name, "default", onnx, STRIDE, measure_reach(network, STRIDE), threshold)
