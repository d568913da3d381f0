"""CoDE (Toledo-Cortés et al. 2023): a density map, and a straight line from its sum to the count."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from aocones.core.types import Array
from aocones.detection.baselines.density import density_map
from aocones.detection.card import Card, Correction, DensityReading
from aocones.detection.model import Model
from aocones.detection.prepare import CHANNELS
from aocones.formats.files import write_bytes
from aocones.publish.pictures.training import draw_samples
from aocones.training.calibrate import split_marked
from aocones.training.data import Item
from aocones.training.degrading import varied_copies
from aocones.training.density import models as shared
from aocones.training.density.edges import repeat_edges
from aocones.training.density.patches import ImagePatch, cut_patches
from aocones.training.density.pretext import Tasks
from aocones.training.density.settings import CODE_INPUT_PX, CodeSettings
from aocones.training.density.xception import STRIDE, XceptionUNet
from aocones.training.export import read_weights, write_model
from aocones.training.job import Job
from aocones.training.loop import Stage, TensorBatch, constant, warm_then_decay

_TURN_DEGREES = 20
"""The largest turn in augmentation. The paper gives no range."""
_SHIFT = 0.1
"""The largest shift in augmentation, as a share of the side."""
_EPOCHS = 200
"""How many epochs training takes, unless the settings give `steps`."""
_CHECKS_WITHOUT_EPOCHS = 10
"""With `steps`, how often the count of the left-out subjects is checked."""
_FEWEST_FOR_A_LINE = 8


def augmented(rng: np.random.Generator, planes: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    """The paper's flips, turns and shifts, of square planes."""
    side = planes.shape[-1]
    matrix = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, rng.uniform(-_TURN_DEGREES, _TURN_DEGREES), 1)
    matrix[:, 2] += rng.uniform(-_SHIFT, _SHIFT, 2) * side
    flipped = planes[:, :: rng.choice((-1, 1)), :: rng.choice((-1, 1))]
    return np.stack([cv2.warpAffine(plane, matrix, (side, side), borderMode=border) for plane in flipped])


@dataclass(frozen=True)
class _Batches:
    patches: Sequence[ImagePatch]
    size: int
    seed: int

    def __call__(self, number: int) -> TensorBatch:
        rng = np.random.default_rng([self.seed, number])
        chosen = rng.integers(len(self.patches), size=self.size).tolist()
        planes = torch.from_numpy(np.stack([augmented(rng, self.patches[index].cut()) for index in chosen]))
        return planes[:, :CHANNELS].contiguous(memory_format=torch.channels_last), planes[:, CHANNELS]


def _loss(weights: Tasks, network: nn.Module, batch: TensorBatch) -> dict[str, Tensor]:
    return weights.map_loss(network(batch[0])[:, 0], batch[1])


def train(job: Job, items: Sequence[Item], settings: CodeSettings) -> Card:
    """Train CoDE, or resume, then fit the correction of its count and write the model folder."""
    network = XceptionUNet(settings.width)
    if settings.repeat_edges:
        repeat_edges(network)
    if job.start:
        read_weights(job.start, network, ["code"])
    learnt, left_out = split_marked(items)
    marked = learnt + left_out
    if not settings.leave_out:
        learnt, left_out = marked, []
    # The paper resizes each crop to 256 px. One zoom for all does nearly that, and holds for an image of any size.
    side = float(np.median([math.sqrt(item.image.pixels.size) for item in marked]))
    zoom = float(np.clip(round(8 * CODE_INPUT_PX / side) / 8, 1, 2))
    shown = learnt + varied_copies(learnt, settings.copies, settings.seed)
    patches = [patch for item in shown for patch in cut_patches(item, settings.patch_px, settings.sigma_px, 0, zoom)]
    checked = shared.spread_sample(
        [patch for item in left_out for patch in cut_patches(item, CODE_INPUT_PX, settings.sigma_px, 0, zoom)]
    )

    trainer, batch = job.trainer(marked, settings), max(2, settings.batch // job.hardware.devices)
    network.to(memory_format=torch.channels_last)
    stage = Stage(
        "density",
        network,
        shared.with_muon(network, network.parameters(), settings.learning_rate)
        if settings.muon
        else [torch.optim.RMSprop(network.parameters(), settings.learning_rate, alpha=0.9, eps=1e-7, foreach=True)],
        _Batches(patches, batch, settings.seed),
        partial(_loss, Tasks(density=1, dice=settings.dice_weight, count=settings.count_weight)),
        settings.steps or _EPOCHS * math.ceil(len(patches) / settings.batch),
        warm_then_decay if settings.decay else constant,
        partial(_error_after_correction, checked, settings.sigma_px) if shared.can_choose_epoch(checked) else None,
        _CHECKS_WITHOUT_EPOCHS if settings.steps else _EPOCHS,
        settles_at=settings.settles_at,
    )
    trainer.fit(stage)

    reading = DensityReading(sigma_px=settings.sigma_px, zoom=zoom, points=settings.points)
    onnx, model = shared.export_density_model(network, STRIDE, reading, job.folder, job.method)
    reading = reading.model_copy(update={"correction": _fit_correction(model, marked, side**2)})
    model = Model(model.card.model_copy(update={"density": reading}), model.network)
    card = shared.finish_card(model, marked, left_out, job.recorded(settings))
    if job.hardware.leads:
        write_bytes(job.folder / "samples.png", draw_samples(shared.sample_rows(network, STRIDE, checked or patches)))
        trainer.write_curves()
        write_model(job.folder, card, onnx, network)
    return card


def fit_line(sums: Array, counts: Array) -> tuple[float, float]:
    """Slope and intercept. Through the origin, if the images are too few or too alike to show a slope."""
    if len(sums) >= _FEWEST_FOR_A_LINE and sums.std() > 0.1 * abs(sums.mean()):
        slope, intercept = np.polyfit(sums, counts, 1).tolist()
        if slope > 0:
            return slope, intercept
    return float(counts.sum() / max(sums.sum(), 1)), 0


def _error_after_correction(patches: Sequence[ImagePatch], sigma: float, network: nn.Module) -> float:
    sums, counts = shared.patch_counts(network, STRIDE, patches, sigma)
    return float(np.sqrt(np.mean((np.polyval(fit_line(sums, counts), sums) - counts) ** 2)))


def _fit_correction(model: Model, marked: Sequence[Item], crop_px: float) -> Correction:
    totals = [(density_map(item.image.pixels, item.imaged, model).sum(), len(item.marks or ())) for item in marked]
    sums, counts = np.transpose(totals) * crop_px / [item.imaged.sum() for item in marked]
    slope, intercept = fit_line(sums, counts)
    return Correction(
        slope=slope, intercept=intercept, crop_px=crop_px, lowest=max(sums.min(), 1), highest=max(sums.max(), 1)
    )
