"""Counting by a method that cannot tell retina from noise, within what the default detector can grade."""

from dataclasses import replace

import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.image import Image
from aocones.core.types import Array, Progress
from aocones.detection.baselines.delaunay import find_by_triangulation
from aocones.detection.baselines.density import density_map, place_points
from aocones.detection.model import Model
from aocones.detection.peaks import Peaks
from aocones.mosaic.sizes import sizes_from_spacing

_DISPUTED_SHARE = 0.2
"""A share of the default count. A judgement: several times what the methods differ by on healthy crops."""
_DISPUTED_CONES = 3
"""A difference of so few cones is no dispute, however small the count."""


def recount(image: Image, default: Detection, model: Model, progress: Progress) -> Detection:
    """Count again with `model`. `default`, the bundled model's detection, gives the areas and a check on the count."""
    areas, density = default.areas, None
    if not areas.gradable_px:
        return default
    if reading := model.card.density:
        density = density_map(image.pixels, areas.imaged, model, progress)
        density *= areas.gradable
        if reading.correction:
            density *= reading.correction.factor(float(density.sum(dtype=np.float64)) / areas.gradable_px)
        xy, scores = place_points(density, reading, model.card.threshold)
    else:
        xy, scores = find_by_triangulation(image.pixels, areas.imaged)
    return checked_against(default, Peaks(xy, scores, np.zeros(len(xy))), density)


def checked_against(default: Detection, cones: Peaks, density: Array | None = None) -> Detection:
    """Another method's cones within the areas of `default`, and `disputed` if the two counts are far apart."""
    cones = cones[default.areas.gradable_at(cones.xy)].from_the_top()
    points, sizes = replace(default.points, xy=cones.xy), sizes_from_spacing(cones.xy)
    counted = replace(
        default,
        points=points,
        scores=cones.scores,
        sizes=sizes,
        count_interval=None,
        density_map=density,
        known_traits=None,
    )
    # Trained on healthy eyes, these methods draw a full mosaic over lost cones.
    disputed = abs(counted.count - default.count) > max(_DISPUTED_CONES, _DISPUTED_SHARE * default.count)
    if disputed and default.status != Status.UNGRADABLE:
        reason = f"this method counts {counted.count:,} cones where the default detector counts {default.count:,}"
        return replace(counted, status=Status.DISPUTED, reason=reason)
    return counted
