"""Convolutions that continue a map past its edge, where the usual ones put zeros.

On a small patch, every place of a deep network is in reach of those zeros. The network comes to rely on them, and
then miscounts in the middle of a larger image.
"""

from torch import Tensor, nn
from torch.nn import functional


def repeat_edges(network: nn.Module) -> None:
    """Have each convolution of `network` repeat its input's outer pixels as padding. The weights keep their names."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.padding_mode = "replicate" if any(layer.padding) else "zeros"
        elif isinstance(layer, nn.ConvTranspose2d):
            # Its padding is what it cuts from its result, which the wider input has made wider.
            layer.padding = (int(layer.padding[0]) + layer.stride[0],) * 2
            layer.register_forward_pre_hook(_one_pixel_wider)


def _one_pixel_wider(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return functional.pad(inputs[0], (1,) * 4, "replicate")
