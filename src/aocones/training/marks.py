"""What can be read from a set of marks and the pixels under them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import map_coordinates

from aocones.core.points import UNMARKED_BORDER
from aocones.core.types import Array, Mask
from aocones.mosaic.sizes import LONE_CONE_SIZE, sizes_from_spacing
from aocones.simulation.textures import blur, standardise
from aocones.training.examples import Example


def marked_example(pixels: Array, xy: Array, imaged: Mask, known: Mask, directional: bool | None) -> Example:
    """Make an example from an image and its marks. `directional` is read from the marks if it is None."""
    pixels = standardise(np.where(imaged, pixels, np.median(pixels[imaged])).astype(np.float32))
    sizes = sizes_from_spacing(xy)
    size = float(np.median(sizes)) if len(xy) else LONE_CONE_SIZE
    known = known & np.pad(imaged[(slice(UNMARKED_BORDER, -UNMARKED_BORDER),) * 2], UNMARKED_BORDER)
    hidden = np.broadcast_to(np.float32(0), pixels.shape)
    intact = bool(len(xy) * size**2 > 0.55 * known.sum())
    example = Example(pixels, xy, sizes, size, imaged, known, hidden, np.zeros(2), intact)
    slope = _mean_slope(example)
    if directional is None:
        directional = bool(np.hypot(*slope) * 0.25 * size > abs(_mean_under(_detail(example), xy)))
    return replace(example, direction=_unit(slope)) if directional else example


def centre_marks(examples: Sequence[Example]) -> list[Example]:
    """Slide each split image's marks, as one, to the steepest point between the cones' dark and bright sides.

    Graders lean towards the bright side, most of all in dense mosaics, and by different amounts in different
    images. The examples are one subject's, which together give the split direction.
    """
    slopes = [_mean_slope(example) for example in examples if example.directional]
    usual = np.mean(slopes, axis=0) if slopes else np.zeros(2)

    def centred(example: Example) -> Example:
        if not example.directional or len(example.xy) < 20:
            return example
        # Marks on the bright side lie on no slope; a steep one is the image's own direction.
        own = _mean_slope(example)
        direction = _unit(own if np.hypot(*own) > 0.7 * np.hypot(*usual) else usual)
        shifts = np.linspace(-0.4, 0.4, 33)[:, None] * example.size * direction
        detail = _detail(example)
        profile = [_mean_under(detail, example.xy + shift) for shift in shifts]
        return replace(example, xy=example.xy + shifts[np.argmax(np.gradient(profile))], direction=direction)

    return [centred(example) for example in examples]


def _unit(vector: Array) -> Array:
    unit: Array = vector / (np.hypot(*vector) or 1)
    return unit


def _detail(example: Example) -> Array:
    detail: Array = blur(example.pixels, 0.1 * example.size) - blur(example.pixels, 0.5 * example.size)
    return detail


def _mean_slope(example: Example) -> Array:
    """The x and y slope of brightness under the marks."""
    return np.array([_mean_under(slope, example.xy) for slope in np.gradient(_detail(example))[::-1]])


def _mean_under(plane: Array, xy: Array) -> float:
    return float(map_coordinates(plane, xy.T[::-1], order=1).sum() / max(len(xy), 1))
