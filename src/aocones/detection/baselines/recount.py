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

_DISPUTED_SHARE = 0.05
"""A share of the default count. That is about as far as the default count itself can be from a grader's."""
_DISPUTED_CONES = 3
"""A difference of so few cones is no dispute, however small the count."""
_PLACE_SIDE = 10
"""In cone sizes: a square that holds about a hundred cones."""
_DISPUTED_SHARE_OF_A_PLACE = 0.25
_DISPUTED_CONES_IN_A_PLACE = 8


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
    if default.status != Status.UNGRADABLE and (reason := _dispute(counted, default)):
        return replace(counted, status=Status.DISPUTED, reason=reason)
    return counted


def _dispute(counted: Detection, default: Detection) -> str:
    """Trained on healthy eyes, these methods draw a full mosaic over lost cones. A total can hide a small lesion."""
    words = "this method counts {:,} cones where the default detector counts {:,}"
    if abs(counted.count - default.count) > max(_DISPUTED_CONES, _DISPUTED_SHARE * default.count):
        return words.format(counted.count, default.count)
    if not default.count:
        return ""
    side = _PLACE_SIDE * float(np.median(default.sizes))
    edges = [np.linspace(-1, length, max(1, round(length / side)) + 1) for length in default.points.shape[::-1]]
    own, usual = (np.histogramdd(each.points.xy, edges)[0].astype(int) for each in (counted, default))
    excess = abs(own - usual) / np.maximum(_DISPUTED_CONES_IN_A_PLACE, _DISPUTED_SHARE_OF_A_PLACE * usual)
    worst = np.unravel_index(excess.argmax(), excess.shape)
    x, y = (along[at : at + 2].mean() for along, at in zip(edges, worst, strict=True))
    return f"round ({x:.0f}, {y:.0f}), {words.format(own[worst], usual[worst])}" if excess[worst] > 1 else ""
