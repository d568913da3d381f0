"""What the default network should answer for an example."""

import numpy as np

from aocones.core.points import inside, values_at
from aocones.core.types import Array
from aocones.mosaic.rasters import nearest_cone
from aocones.simulation.textures import ramp
from aocones.training.examples import Example

SPOT_WIDTH = 0.18
"""The SD of a cone's Gaussian, as a share of its size."""
FINEST = 3.2
"""The smallest cone size, in pixels, that the network marks."""
COARSEST = 30.0
"""The largest size that it marks. Larger cones are left to a shrunken copy of the image."""
TOO_FINE = 2.6
"""A mosaic this fine is taught as ungradable."""
TOO_COARSE = 38.0
"""Cones larger than this are taught as no cones. From `COARSEST` to here, the heat map is left untaught."""


def targets(example: Example) -> Array:
    """Planes: heat and its weight, cone size, ungradable and its weight, the split direction in x and y."""
    # A cone centred outside must leave no tail inside, or its tail is counted as a cone on the edge.
    shown = inside(example.xy, example.shape) & values_at(example.imaged, example.xy)
    xy, sizes = example.xy[shown], example.sizes[shown].astype(np.float32)
    size = np.full(example.shape, example.size, np.float32)
    heat = np.zeros(example.shape, np.float32)
    if len(xy):
        nearest, distance = nearest_cone(xy, example.shape)
        size = sizes.take(nearest)
        heat = np.exp(-0.5 * np.minimum(distance / np.maximum(SPOT_WIDTH * size, 0.7), 8) ** 2)
    hidden = np.maximum(example.hidden, ramp(size, FINEST, TOO_FINE))
    no_cones = (hidden > 0.95) | (size > TOO_COARSE)
    heat[no_cones] = 0
    heat_weight = example.imaged & (no_cones | (example.known & (size < COARSEST)))
    hidden_weight = example.imaged & (size < COARSEST) & (example.known | (hidden > 0.95))
    direction = [np.broadcast_to(part, example.shape) for part in example.direction]
    return np.stack([heat, heat_weight, size, hidden, hidden_weight, *direction], dtype=np.float32)
