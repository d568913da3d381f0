"""CoDED's classifier: an ImageNet backbone under a perceptron."""

import os

# Weights are the only thing fetched, and nothing is reported back.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from aocones.core.errors import ModelError
from aocones.core.types import Array

BACKBONES = {
    "xception": "legacy_xception.tf_in1k",
    "resnet": "resnet50.a1_in1k",
    "inception": "inception_v3.tv_in1k",
    "mobilenet": "mobilenetv2_100.ra_in1k",
}
_HIDDEN = 1024
"""The width of the head's second dense layer, as in the CoDE paper."""
_DROPOUT = 0.5
"""The share of that layer that is dropped in training."""
_AT_ONCE = 8
"""How many pictures are run together outside training."""


class Backbone(nn.Module):
    """From grey pictures of about 0 to 1 to pooled features. Its normalisation statistics stay ImageNet's."""

    def __init__(self, name: str, pretrained: bool = True, weights: Path | None = None) -> None:
        super().__init__()
        if weights and weights.suffix != ".safetensors":
            raise ModelError(f"{weights}: backbone weights must be a .safetensors file")
        full_name = BACKBONES.get(name, name)
        # timm fetches some older models, Xception among them, as pickles from elsewhere than its hub.
        source = {"file": str(weights)} if weights else {"url": ""}
        source |= {"hf_hub_id": f"timm/{full_name}"} if name in BACKBONES and not weights else {}
        try:
            self.model = timm.create_model(full_name, pretrained, pretrained_cfg_overlay=source, num_classes=0)
        # The hub's client raises errors of several libraries.
        except Exception as error:
            raise ModelError(
                f"the ImageNet weights of {name} could not be had ({str(error).splitlines()[0]}). Choose another "
                "`backbone`, or fetch its model.safetensors from huggingface.co/timm and give that as `weights`"
            ) from error
        config = timm.data.resolve_model_data_config(self.model)  # type: ignore[attr-defined, no-untyped-call]
        self.mean, self.std = (nn.Buffer(torch.tensor(config[key]).view(1, 3, 1, 1)) for key in ("mean", "std"))
        self.width = int(self.model.head_hidden_size)  # type: ignore[arg-type]
        self.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, pictures: Tensor) -> Tensor:
        colour = (pictures[:, None] - self.mean) / self.std
        features: Tensor = self.model(colour.contiguous(memory_format=torch.channels_last)).float()
        return features


class Head(nn.Module):
    """The perceptron from a backbone's features to a logit for each class."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        # Density maps are so unlike photographs that their features vary little about a large mean.
        self.centre, self.spread = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(()))
        dense = nn.Linear(width, width), nn.ReLU(), nn.Linear(width, _HIDDEN), nn.ReLU()
        self.layers = nn.Sequential(*dense, nn.Dropout(_DROPOUT), nn.Linear(_HIDDEN, classes))

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.layers((features - self.centre) / self.spread).float()
        return logits


class ImageClassifier(nn.Sequential):
    """A backbone and its head, from grey pictures to a logit for each class."""

    def __init__(self, backbone: Backbone, head: Head) -> None:
        super().__init__(backbone, head)
        self.classes = int(head.layers[-1].out_features)  # type: ignore[arg-type]

    @classmethod
    def decode(cls, backbone: str, classes: int, path: Path) -> Self:
        """Rebuild a classifier from the file that `encode` gave. Raises a `ModelError` if it is missing or damaged."""
        body = Backbone(backbone, pretrained=False)
        network = cls(body, Head(body.width, classes))
        try:
            network.load_state_dict(load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise ModelError(f"{path} is missing or damaged") from error
        return network

    def encode(self) -> bytes:
        """All its weights, as a safetensors file."""
        return save({name: value.cpu().contiguous() for name, value in self.state_dict().items()})

    def classify(self, pictures: Sequence[Array]) -> Array:
        """Each picture's logits, as a mean over its flips."""
        return over_flips(self.eval(), pictures).mean(dim=0).numpy() if pictures else np.empty((0, self.classes))


def over_flips(network: nn.Module, pictures: Sequence[Array]) -> Tensor:
    """The network's outputs for each picture as it is and upside down, along the first axis."""
    parts = torch.split(torch.from_numpy(np.stack(pictures)).to(next(network.parameters()).device), _AT_ONCE)
    with torch.no_grad():
        return torch.stack([torch.cat([network(part.flip(axes)).cpu() for part in parts]) for axes in ((), (1,))])
