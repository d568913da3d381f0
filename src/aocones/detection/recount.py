"""Counting by a method that cannot tell retina from noise, within what the default detector can grade."""

import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.image import Image
from aocones.core.points import Points, values_at
from aocones.core.types import Progress
from aocones.detection.delaunay import find_by_triangulation
from aocones.detection.density import density_map, place_points
from aocones.detection.model import Model
from aocones.mosaic.sizes import sizes_from_spacing

_DISPUTED_SHARE, _DISPUTED_CONES = 0.2, 3


def recount(image: Image, default: Detection, model: Model, progress: Progress) -> Detection:
    """`default` is the bundled model's reading. It gives the areas, and a check on the count."""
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
    kept = np.flatnonzero(values_at(areas.gradable, xy))
    kept = kept[np.argsort(xy[kept, 1], kind="stable")]
    points = Points(xy[kept], image.shape, image.um_per_px)

    def found(status: Status, reason: str) -> Detection:
        return Detection(points, scores[kept], sizes, None, areas, status, reason, density)

    sizes = sizes_from_spacing(points.xy)
    counted = found(default.status, default.reason)
    # Trained on healthy eyes, these methods draw a full mosaic over lost cones.
    disputed = abs(counted.count - default.count) > max(_DISPUTED_CONES, _DISPUTED_SHARE * default.count)
    if disputed and default.status != Status.UNGRADABLE:
        reason = f"this method counts {counted.count:,} cones where the default detector counts {default.count:,}"
        return found(Status.DISPUTED, reason)
    return counted
