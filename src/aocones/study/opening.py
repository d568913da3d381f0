"""An entry's pixels and cones, whether it is one file or layers."""

from dataclasses import dataclass

import cv2
import numpy as np

from aocones.core.detection import Detection
from aocones.core.errors import InputError, naming
from aocones.core.image import Image
from aocones.core.scale import Scale, agreed_scale
from aocones.core.types import Array, Progress
from aocones.detection.detect import conclude, detect, find_candidates
from aocones.detection.layers import merge_layers
from aocones.detection.model import Model
from aocones.detection.peaks import CELL
from aocones.io.images import open_image
from aocones.io.manifests import Entry
from aocones.io.montages import Montage
from aocones.study.executors import Runner
from aocones.study.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Reading:
    found: Detection
    scale: Scale | None
    picture: Array
    """The pixels, on the grid of the detection's areas."""
    source: Image | Montage | None
    """None for layers."""


def read_and_detect(entry: Entry, scaling: Scaling, model: Model, bands: Runner | None, progress: Progress) -> Reading:
    if entry.layers:
        return _read_layers(entry, scaling, model, progress)
    image, scale = scaling.open(entry)
    if isinstance(image, Montage) and bands and model.grades:
        found = conclude(*find_candidates(image, model, progress, bands.map), image.shape, image.um_per_px, model)
    else:
        found = detect(image, model=model, progress=progress)
    return Reading(found, scale, image.preview(CELL) if isinstance(image, Montage) else image.pixels, image)


def _read_layers(entry: Entry, scaling: Scaling, model: Model, progress: Progress) -> Reading:
    if not model.grades:
        raise InputError(f"{entry.image}: a {model.card.method} model cannot choose among layers; use the default one")
    shapes, scales = [], []

    def layer(number: int) -> Montage:
        opened = open_image(entry.layers[number], entry.plane)
        shapes.append(opened.shape)
        scales.append(scaling.scale_of(entry, opened))
        if opened.shape != shapes[0]:
            raise InputError(f"{entry.layers[number]}: layers must be one size, and {entry.layers[0].name} has another")
        progress("Layers", number + 1, len(entry.layers))
        return opened if isinstance(opened, Montage) else Montage.of(opened)

    peaks, areas, owners = merge_layers(find_candidates(layer(at), model) for at in range(len(entry.layers)))
    with naming(entry.image):
        scale = agreed_scale(*scales)
    picture = np.zeros(owners.shape, np.float32)
    for number in np.unique(owners[areas.imaged]).tolist():
        own = (owners == number) & areas.imaged
        picture[own] = cv2.resize(layer(number).preview(CELL), owners.shape[::-1])[own]
    return Reading(conclude(peaks, areas, shapes[0], scale.um_per_px if scale else None, model), scale, picture, None)
