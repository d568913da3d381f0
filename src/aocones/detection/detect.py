"""The one way from an image to its cones."""

import os

import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.image import Image
from aocones.core.points import Points, values_at
from aocones.core.types import Progress, no_progress
from aocones.detection.imaged import find_imaged
from aocones.detection.interval import count_interval
from aocones.detection.model import Model, load_model
from aocones.detection.peaks import Peaks
from aocones.detection.pyramid import scan_pyramid
from aocones.detection.quality import find_areas, judge
from aocones.detection.scan import Scanner
from aocones.io.images import ImageLike, as_image


def detect(
    image: ImageLike,
    *,
    um_per_px: float | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Detection:
    """Find the cones in a confocal, split-detector or flood image.

    `image` is a 2-D array, a path or an `Image`. The scale is optional and moves no cone; without one,
    densities are None. `model` is a model folder or the result of `load_model`; the default is the bundled one.
    """
    image = as_image(image, um_per_px)
    model = model if isinstance(model, Model) else load_model(model)
    peaks, areas = find_candidates(image, model, progress)
    threshold, interval = model.card.threshold, model.card.interval
    cones = peaks[peaks.scores > threshold]
    status, reason = judge(areas, cones, image.um_per_px)
    return Detection(
        points=Points(cones.xy, image.shape, image.um_per_px),
        scores=cones.scores,
        sizes=cones.sizes,
        count_interval=count_interval(peaks.scores, threshold, interval) if interval and areas.gradable_px else None,
        areas=areas,
        status=status,
        reason=reason,
    )


def find_candidates(image: Image, model: Model, progress: Progress = no_progress) -> tuple[Peaks, Areas]:
    """Every peak in the gradable area, whatever its score, from the top row down."""
    imaged = find_imaged(image)
    scan = scan_pyramid(Scanner(image.pixels, imaged, model), progress)
    areas = find_areas(imaged, scan.ungradable)
    peaks = scan.peaks[values_at(areas.gradable, scan.peaks.xy)]
    return peaks[np.argsort(peaks.xy[:, 1], kind="stable")], areas
