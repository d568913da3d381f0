"""MTSSL's pretext tasks as a way to fine-tune the default detector, for `tuning.py --pretext`."""

import torch
from torch import nn
from torch.nn import functional

from aocones.detection.card import WEIGHTS_FILE
from aocones.detection.model import load_model
from aocones.training.data import manual_examples
from aocones.training.density.patches import cut_patches
from aocones.training.density.pretext import TaskBatches, Tasks
from aocones.training.density.settings import MTSSL_PRESETS
from aocones.training.detector import objective, tuning
from aocones.training.detector.batches import Batches
from aocones.training.detector.networks import export, network_for
from aocones.training.export import read_weights, write_model
from aocones.training.hardware import Hardware
from aocones.training.loop import Stage, Trainer, warm_then_decay

MTSSL = MTSSL_PRESETS["mtssl"]["cpu"]
TASKS = Tasks(inpainting=MTSSL.inpainting_weight, ranking=MTSSL.ranking_weight)


class WithPretextHeads(nn.Module):
    """Both heads read the features from which the detector draws its heat map."""

    def __init__(self, detector):
        super().__init__()
        self.detector, self.inpainting_head, self.ranking_head = detector, nn.Conv2d(16, 4, 1), nn.Conv2d(16, 1, 1)

    def forward(self, images, marked=None, corners=None, hidden=None, judge=False):
        if marked is None:
            return self.detector(images)
        seen = []
        with self.detector.heat_head.register_forward_pre_hook(lambda head, inputs: seen.extend(inputs)):
            self.detector(images)
        masked, nested = seen[0].tensor_split([len(corners)])
        drawn, side = functional.pixel_shuffle(self.inpainting_head(masked), 2), hidden.shape[-1]
        holes = [each[:, top:, left:][:, :side, :side] for each, (top, left) in zip(drawn, corners, strict=True)]
        return {"inpainted": torch.stack(holes), "amounts": self.ranking_head(nested).mean(dim=(1, 2, 3))}


def loss(network, batch):
    return objective.loss(network, batch[:2]) | TASKS.loss(network, batch[2:])


def tuned_with_pretext(folder, start, marked, unmarked, settings):
    """`start` has learnt from the `marked` images. It goes on with them, while it inpaints and ranks the others."""
    if (folder / "card.json").exists():
        return folder
    torch.manual_seed(settings.seed)
    detector, earlier = network_for(start / WEIGHTS_FILE), load_model(start).card
    read_weights(start, detector, ["default"])
    pools = [*tuning.marked_pools(manual_examples(marked)), tuning.simulated_pool(settings)]
    counting = Batches(pools, settings.pixels_per_batch, settings.seed + 1)
    patches = [patch for item in unmarked for patch in cut_patches(item, MTSSL.patch_px, MTSSL.sigma_px, 0)]
    pretext = TaskBatches(TASKS, [], patches, MTSSL.batch, MTSSL.mask_px, settings.seed)

    def batches(step):
        return *counting(step), *pretext(step)

    network = WithPretextHeads(detector)
    stage = network, objective.optimizers(network, settings.learning_rate), batches, loss, settings.steps
    Trainer(None, "", Hardware(), lambda *progress: None).fit(Stage("pretext", *stage, warm_then_decay))
    onnx, card = export(detector, folder.name, earlier.threshold)
    write_model(folder, card.model_copy(update={"limits": earlier.limits}), onnx, detector)
    return folder
