"""MTSSL's network: the first ten convolutions of VGG16, shared by three decoders."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from aocones.detection.prepare import CHANNELS

STRIDE = 8
_BLOCKS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512))
_MAP_DECODER = ((512, 1), (512, 1), (512, 1), (128, 2), (64, 2), (1, 2))
_INPAINTING_DECODER = ((512, 2), (256, 2), (128, 2), (64, 1), (1, 1))
"""Each layer's channels, and how much it enlarges."""
_BOTTLENECK = 4000
_MOSAIC_MEAN = 0.3
_DISCRIMINATOR = ((64, 2), (128, 2), (256, 2), (512, 1))


@dataclass(frozen=True)
class _Layers:
    width: float
    batch_norm: bool

    def narrowed(self, channels: int) -> int:
        return max(1, round(channels * self.width))

    def activated(self, layer: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
        """Layers that keep their size start near the identity, which lets so deep a plain stack learn at once."""
        taps = layer.in_channels * (layer.kernel_size[0] / layer.stride[0]) ** 2
        weight = layer.weight.data.normal_(0, (1.9 / taps) ** 0.5)
        if layer.in_channels == layer.out_channels and layer.kernel_size[0] == 3:
            weight.mul_(0.5)[:, :, 1, 1] += torch.eye(layer.in_channels)
        assert layer.bias is not None
        layer.bias.data.zero_()
        normalised = [nn.BatchNorm2d(layer.out_channels)] if self.batch_norm else []
        return [layer, *normalised, nn.LeakyReLU(0.2, inplace=True)]

    def encoder(self) -> nn.Sequential:
        layers: list[nn.Module] = []
        inputs = CHANNELS
        for block in _BLOCKS:
            layers += [nn.MaxPool2d(2)] if layers else []
            for outputs in map(self.narrowed, block):
                layers += self.activated(nn.Conv2d(inputs, outputs, 3, padding=1))
                inputs = outputs
        return nn.Sequential(*layers)

    def decoder(self, inputs: int, plan: Sequence[tuple[int, int]]) -> nn.Sequential:
        layers: list[nn.Module] = []
        for channels, stride in plan:
            layer = nn.ConvTranspose2d(inputs, self.narrowed(channels), 2 + stride, stride, 1)
            layers += [layer] if channels == 1 else self.activated(layer)
            inputs = layer.out_channels
        for value in layers[-1].parameters():
            value.data *= 0.02
        return nn.Sequential(*layers)

    def discriminator(self) -> nn.Sequential:
        layers: list[nn.Module] = []
        inputs = 1
        for channels, stride in _DISCRIMINATOR:
            layers += [nn.Conv2d(inputs, self.narrowed(channels), 3, stride, 1), nn.ReLU(inplace=True)]
            inputs = self.narrowed(channels)
        return nn.Sequential(*layers, nn.Conv2d(inputs, 1, 3, padding=1))


class MultiTaskNet(nn.Module):
    """One encoder with decoders for density, ranking and inpainting. `width` scales the channels; 1 is the paper's."""

    def __init__(self, width: float, batch_norm: bool, adversarial: bool = False) -> None:
        super().__init__()
        layers = _Layers(width, batch_norm)
        features, bottleneck = layers.narrowed(_BLOCKS[-1][-1]), layers.narrowed(_BOTTLENECK)
        # Made first, so that every method starts these two from the same weights for a seed.
        self.encoder = layers.encoder()
        self.density = layers.decoder(features, _MAP_DECODER)
        self.ranking = layers.decoder(features, _MAP_DECODER)
        self.inpainting = nn.Sequential(
            nn.Conv2d(features, bottleneck, 1), *layers.decoder(bottleneck, _INPAINTING_DECODER)
        )
        self.discriminator = layers.discriminator() if adversarial else None
        self.frozen = False

    def freeze_encoder(self) -> None:
        """Stop the encoder from learning, and its running statistics from changing."""
        self.frozen = True
        self.encoder.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.train(mode and not self.frozen)
        return self

    def forward(
        self, images: Tensor, marked: int, corners: Tensor, hidden: Tensor, judge: bool = False
    ) -> dict[str, Tensor]:
        """`images` holds `marked` patches, then a masked one per corner, then nested crops.

        They share one pass, so that batch normalisation gathers the statistics that it later applies.
        """
        side = images.shape[-1]
        features = self.encoder(functional.pad(images, (0, -side % STRIDE) * 2))
        counted, masked, nested = features.tensor_split((marked, marked + len(corners)))
        outputs = {}
        if len(counted):
            outputs["density"] = self.draw_density(counted)[:, 0, :side, :side]
        if len(masked):
            cells = hidden.shape[-1] // STRIDE
            under = [
                each[:, top : top + cells, left : left + cells]
                for each, (top, left) in zip(masked, (corners // STRIDE).tolist(), strict=True)
            ]
            outputs["inpainted"] = self.inpainting(torch.stack(under).contiguous(memory_format=torch.channels_last))
            outputs |= self._judge(outputs["inpainted"], hidden) if judge else {}
        if len(nested):
            outputs["amounts"] = self.ranking(nested).float().mean(dim=(1, 2, 3))
        return outputs

    def draw_density(self, features: Tensor) -> Tensor:
        """In units of a cone's peak. It is linear: a map held above zero can die there and stop learning."""
        drawn: Tensor = self.density(features).float() + _MOSAIC_MEAN
        return drawn

    def _judge(self, inpainted: Tensor, hidden: Tensor) -> dict[str, Tensor]:
        """Wired so that one backward pass gives the generator and the discriminator each its own gradient."""
        assert self.discriminator is not None
        fixed = {name: value.detach() for name, value in self.discriminator.named_parameters()}
        real, fake = self.discriminator(torch.cat([hidden, inpainted.detach()])).chunk(2)
        return {"real": real, "fake": fake, "fooled": functional_call(self.discriminator, fixed, inpainted)}


class DensityPath(nn.Module):
    """The part of a `MultiTaskNet` that counts: its encoder and its density decoder."""

    def __init__(self, network: MultiTaskNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return self.network.draw_density(self.network.encoder(image))
