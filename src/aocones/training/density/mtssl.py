"""The systems of Bommanapally et al. 2025. They share one network, and differ in which tasks it learns when."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import nn

from aocones.core.errors import SettingsError
from aocones.core.points import UNMARKED_BORDER
from aocones.core.types import Array
from aocones.detection.card import Card, DensityReading
from aocones.formats.files import write_bytes
from aocones.publish.pictures.training import draw_samples
from aocones.training.calibrate import split_marked
from aocones.training.data import Item
from aocones.training.degrading import varied_copies
from aocones.training.density import models as shared
from aocones.training.density.edges import repeat_edges
from aocones.training.density.patches import ImagePatch, cut_patches, without_blurred
from aocones.training.density.pretext import TaskBatches, Tasks
from aocones.training.density.settings import MtsslSettings
from aocones.training.density.vgg import STRIDE, DensityPath, MultiTaskNet
from aocones.training.export import read_weights, write_model
from aocones.training.job import Job
from aocones.training.loop import Stage, constant, warm_then_decay

METHODS = ("supervised", "stssl-ip", "stssl-l2r", "mtssp", "mtssl")
_ABLATIONS = {
    "M1": ("dice", "inpainting", "ranking"),
    "M2": ("inpainting", "ranking"),
    "M3": ("ranking",),
    "M4": ("inpainting",),
    "M5": ("dice",),
}
"""The terms that each drops."""
_CHECKS_WITHOUT_EPOCHS = 6
_CHECKED_PX = 150
"""The side of the left-out patches. The counts of smaller ones are too rough to choose an epoch by."""
_MOST_ON_A_CPU = 16 * 150**2
"""A batch's pixels times the width: about 6 GB of activations."""


@dataclass(frozen=True)
class Phase:
    """One stage of a method: its tasks, its length and its learning rate."""

    name: str
    tasks: Tasks
    epochs: int
    rate: float
    frozen_encoder: bool = False


def phases(method: str, settings: MtsslSettings) -> list[Phase]:
    """The stages of `method`, in order, without the tasks that any ablation drops."""
    if settings.ablation and method != "mtssl":
        raise SettingsError("the ablations M1 to M5 belong to `method='mtssl'`")
    mapping = Tasks(
        density=1, dice=settings.dice_weight, count=settings.count_weight, is_relative=settings.relative_error
    )
    counting = Phase("density", mapping, 50, 1e-3)
    pretext = Tasks(inpainting=settings.inpainting_weight, ranking=settings.ranking_weight)
    joint = replace(mapping, inpainting=pretext.inpainting, ranking=pretext.ranking)
    dropped: dict[str, Any] = dict.fromkeys(_ABLATIONS.get(settings.ablation or "", ()), 0)
    joint = replace(joint, **dropped)
    plan = {
        "supervised": [counting],
        "stssl-ip": [
            Phase("inpainting", Tasks(inpainting=1, adversarial=settings.adversarial_weight), 150, 2e-4),
            counting,
        ],
        "stssl-l2r": [Phase("ranking", Tasks(ranking=1), 100, 5e-4), counting],
        "mtssp": [Phase("pretext", pretext, 150, 2e-4), replace(counting, frozen_encoder=True)],
        "mtssl": [Phase("inpainting", Tasks(inpainting=joint.inpainting), 50, 2e-4), Phase("joint", joint, 100, 1e-3)],
    }[method]
    return [phase for phase in plan if phase.tasks != Tasks()]


@dataclass(frozen=True)
class _Data:
    marked: list[ImagePatch]
    left_out: list[ImagePatch]
    pool: list[ImagePatch]
    """Every usable patch, marked or not."""


def train(job: Job, items: Sequence[Item], settings: MtsslSettings) -> Card:
    """Train, or resume, and write the model. Starting from another model skips the stage that uses no marks."""
    plan = phases(job.method, settings)
    network = MultiTaskNet(
        settings.width, settings.batch_norm, adversarial=any(phase.tasks.adversarial for phase in plan)
    )
    if settings.repeat_edges:
        repeat_edges(network)
    if job.start:
        read_weights(job.start, network, METHODS)
        plan = plan[-1:]
    items = shared.with_share_of_labels(items, settings.label_share, settings.seed)
    learnt, left_out = split_marked(items)
    data = _cut(items, learnt, left_out, settings)
    batch = max(2, min(settings.batch // job.hardware.devices, len(data.pool)))
    if job.hardware.device == "cpu" and batch * settings.patch_px**2 * settings.width > _MOST_ON_A_CPU:
        raise SettingsError(
            "batches this large need a GPU; use `device='cuda'` or `preset='cpu'`, or set batch=4 with `changes`"
        )

    trainer = job.trainer(items, settings)
    network.to(memory_format=torch.channels_last)
    for phase in plan:
        if phase.frozen_encoder:
            network.freeze_encoder()
        trainer.fit(_stage(phase, network, data, batch, job.hardware.devices, settings))
        if phase.tasks.inpainting and job.hardware.leads:
            write_bytes(job.folder / "reconstructions.png", draw_samples(_reconstructions(network, data, settings)))

    path, reading = DensityPath(network), DensityReading(sigma_px=settings.sigma_px, points=settings.points)
    onnx, model = shared.export_density_model(path, STRIDE, reading, job.folder, job.method)
    card = shared.finish_card(model, items, left_out, job.recorded(settings))
    if job.hardware.leads:
        write_bytes(
            job.folder / "samples.png", draw_samples(shared.sample_rows(path, STRIDE, data.left_out or data.marked))
        )
        trainer.write_curves()
        write_model(job.folder, card, onnx, network)
    return card


def _cut(items: Sequence[Item], learnt: Sequence[Item], left_out: Sequence[Item], settings: MtsslSettings) -> _Data:
    def cut(some: Sequence[Item], side: int = settings.patch_px) -> list[ImagePatch]:
        return [patch for item in some for patch in cut_patches(item, side, settings.sigma_px, UNMARKED_BORDER)]

    marked, copies = cut(learnt), cut(varied_copies(learnt, settings.copies, settings.seed))
    unmarked = without_blurred(cut([item for item in items if item.marks is None]), marked)
    checked = shared.spread_sample(cut(left_out, max(settings.patch_px, _CHECKED_PX)))
    return _Data(marked + copies, checked, marked + cut(left_out) + unmarked)


def _stage(
    phase: Phase, network: MultiTaskNet, data: _Data, batch: int, devices: int, settings: MtsslSettings
) -> Stage:
    if settings.steps:
        steps = settings.steps if phase.tasks.density else max(1, int(settings.steps * settings.pretext_ratio))
        reports = _CHECKS_WITHOUT_EPOCHS
    else:
        patches = data.marked if phase.tasks.density else data.pool
        steps, reports = phase.epochs * math.ceil(len(patches) / (batch * devices)), phase.epochs
    check: Callable[[nn.Module], float] | None = None
    if phase.tasks.density and shared.can_choose_epoch(data.left_out):
        check = partial(_count_error, data.left_out, settings.sigma_px)
    elif data.left_out and phase.tasks.adversarial:
        check = partial(_reconstruction_error, data, settings)
    learning = [value for value in network.parameters() if value.requires_grad]
    rate, path = phase.rate * settings.rate_factor, (*network.encoder.parameters(), *network.density.parameters())
    return Stage(
        phase.name,
        network,
        shared.with_muon(network, path, rate) if settings.muon else [torch.optim.Adam(learning, rate, fused=True)],
        TaskBatches(phase.tasks, data.marked, data.pool, batch, settings.mask_px, settings.seed),
        phase.tasks.loss,
        steps,
        warm_then_decay if settings.decay else constant,
        check,
        reports,
        settles_at=settings.settles_at if phase.tasks.density else 1,
    )


def _count_error(patches: Sequence[ImagePatch], sigma: float, network: nn.Module) -> float:
    assert isinstance(network, MultiTaskNet)
    drawn, marked = shared.patch_counts(DensityPath(network), STRIDE, patches, sigma)
    return math.sqrt(((drawn - marked) ** 2).mean())


def _inpaint(network: nn.Module, data: _Data, settings: MtsslSettings, count: int) -> list[Array]:
    """Masked patches that are the same each time, their masks' corners, what was hidden and what is drawn."""
    batches = TaskBatches(Tasks(inpainting=1), [], data.left_out or data.pool, count, settings.mask_px, settings.seed)
    images, _, corners, hidden = (part.to(next(network.parameters()).device) for part in batches(2**31))
    with torch.no_grad():
        drawn = network.eval()(images, 0, corners, hidden)["inpainted"].float()
    return [part.cpu().numpy() for part in (images[:, -1], corners, hidden[:, 0], drawn[:, 0])]


def _reconstruction_error(data: _Data, settings: MtsslSettings, network: nn.Module) -> float:
    *_, hidden, drawn = _inpaint(network, data, settings, 16)
    return float(abs(drawn - hidden).mean())


def _reconstructions(network: nn.Module, data: _Data, settings: MtsslSettings) -> dict[str, Sequence[Array]]:
    masked, corners, hidden, drawn = _inpaint(network, data, settings, 4)

    def filled(holes: Array) -> list[Array]:
        pictures = masked.copy()
        for picture, (top, left), hole in zip(pictures, corners, holes, strict=True):
            picture[top : top + len(hole), left : left + len(hole)] = hole
        return list(shared.as_grey(pictures))

    return {"Masked": filled(0 * hidden), "Inpainted": filled(drawn), "Original": filled(hidden)}
