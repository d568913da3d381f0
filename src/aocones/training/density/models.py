"""What the methods that draw density maps share: choosing the labels, checking the count, and export."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from pydantic import JsonValue
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from aocones.core.types import Array
from aocones.detection.card import Card, DensityReading
from aocones.detection.model import Model
from aocones.detection.prepare import CHANNELS
from aocones.detection.runtime import Network
from aocones.evaluation.agreement import agreement
from aocones.mosaic.rasters import peak_of_one_cone
from aocones.training.calibrate import match_item
from aocones.training.data import Item
from aocones.training.density.patches import ImagePatch
from aocones.training.export import draft_card, measure_reach, to_onnx
from aocones.training.muon import Muon
from aocones.training.provenance import describe_data

_MAXIMUM_FLOOR = 0.2
"""A maximum of the map is no cone under this share of a clear cone's peak."""
_MOST_CHECKED = 48
"""The most left-out patches whose counts are checked during training."""
_CHECKED_AT_ONCE = 8
"""How many of them go through the network together."""
_FEWEST_CHECKED = 8
"""The fewest patches by which the best epoch may be chosen."""
_MOST_THIN_CHANNELS = 3
"""A kernel with so few inputs or outputs has nothing to gain from Muon."""
_LEAST_VARIATION = 0.05
"""The SD of their counts must also be over this share of the mean."""


def with_share_of_labels(items: Sequence[Item], share: float, seed: int) -> list[Item]:
    """All the images, with marks left on only this share of the marked ones, spread evenly over the subjects."""
    rng = np.random.default_rng(seed)
    marked = [item for item in items if item.marks is not None]
    order = sorted(rng.permutation(len(marked)), key=lambda index: marked[index].subject)
    count = max(1, round(share * len(marked)))
    kept = {id(marked[order[int((turn + 0.5) * len(marked) / count)]]) for turn in range(count)}
    return [item if id(item) in kept else replace(item, marks=None) for item in items]


def spread_sample(patches: Sequence[ImagePatch], most: int = _MOST_CHECKED) -> list[ImagePatch]:
    """At most `most` of the patches, evenly spaced through the list."""
    return list(patches[:: max(1, -(-len(patches) // most))])


def can_choose_epoch(patches: Sequence[ImagePatch]) -> bool:
    """Whether the patches are many and varied enough to choose an epoch by, so that a flat map cannot win by luck."""
    counts = np.array([(planes[-2] * planes[-1]).sum() for planes in map(ImagePatch.cut, patches)])
    return len(counts) >= _FEWEST_CHECKED and bool(counts.std() > _LEAST_VARIATION * counts.mean())


def draw_maps(path: nn.Module, stride: int, patches: Sequence[ImagePatch]) -> tuple[Array, Array]:
    """The patches' planes, and the maps that `path` draws for them in units of a cone's peak."""
    planes, device = np.stack([patch.cut() for patch in patches]), next(path.parameters()).device
    side = planes.shape[-1]
    inputs = functional.pad(torch.from_numpy(planes[:, :CHANNELS]), (0, -side % stride) * 2)
    parts = torch.split(inputs.contiguous(memory_format=torch.channels_last), _CHECKED_AT_ONCE)
    with torch.no_grad():
        return planes, torch.cat([path(part.to(device))[:, 0, :side, :side].float().cpu() for part in parts]).numpy()


def patch_counts(path: nn.Module, stride: int, patches: Sequence[ImagePatch], sigma: float) -> tuple[Array, Array]:
    """The drawn and the marked count of each patch."""
    planes, maps = draw_maps(path, stride, patches)
    drawn, marked = (
        (each * planes[:, -1]).sum(axis=(1, 2)) * peak_of_one_cone(sigma) for each in (maps, planes[:, -2])
    )
    return drawn, marked


def sample_rows(path: nn.Module, stride: int, patches: Sequence[ImagePatch]) -> dict[str, Sequence[Array]]:
    """A few patches with their marked and drawn maps, as captioned rows for `draw_samples`."""
    planes, maps = draw_maps(path.eval(), stride, spread_sample(patches, 4))
    return {"Patch": list(as_grey(planes[:, 1])), "Marked density": list(planes[:, -2]), "Drawn density": list(maps)}


def as_grey(contrast: Array) -> Array:
    """Turn local contrast into grey levels of about 0 to 1, for a picture."""
    return 0.45 + contrast / 6


class _InCones(nn.Module):
    def __init__(self, path: nn.Module, sigma: float) -> None:
        super().__init__()
        self.path, self.peak = path, peak_of_one_cone(sigma)

    def forward(self, image: Tensor) -> tuple[Tensor]:
        return (self.path(image) * self.peak,)


def with_muon(network: nn.Module, path: Iterable[Tensor], rate: float) -> list[Optimizer]:
    """Muon for the kernels among `path`, the weights that count, and Adam for all else that still learns."""
    kernels = {value for value in path if value.ndim == 4 and min(value.shape[:2]) > _MOST_THIN_CHANNELS}
    learning = [value for value in network.parameters() if value.requires_grad]
    return [
        Muon([value for value in learning if value in kernels], rate, momentum=0.9, rounds=4),
        torch.optim.Adam([value for value in learning if value not in kernels], rate, fused=True),
    ]


def export_density_model(
    path: nn.Module, stride: int, reading: DensityReading, folder: Path, method: str
) -> tuple[bytes, Model]:
    """The ONNX file of `path`, scaled to draw cones per pixel, and a model that runs it with a draft card."""
    predictor = _InCones(path, reading.sigma_px)
    onnx = to_onnx(predictor, stride, ("density",))
    card = draft_card(folder.resolve().name, method, onnx, stride, measure_reach(predictor, stride), _MAXIMUM_FLOOR)
    return onnx, Model(card.model_copy(update={"density": reading}), Network(onnx))


def finish_card(model: Model, items: Sequence[Item], left_out: Sequence[Item], settings: dict[str, JsonValue]) -> Card:
    """The model's card with its training data, its settings, and its scores on any images left out."""
    update: dict[str, object] = {"training_data": describe_data(items, "unlabelled"), "settings": settings}
    if left_out:
        update["left_out_subjects"] = sorted({item.entry.subject for item in left_out})
        update["scores"] = agreement([match_item(item, model) for item in left_out]).headline
    return model.card.model_copy(update=update)
