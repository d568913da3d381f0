"""Reading any image with one function. This is the only part of detection that knows how an image is kept."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import Image, PixelSource
from aocones.core.types import Progress, Spread, no_progress, one_by_one
from aocones.detection.blocks import Reader, read_in_blocks
from aocones.detection.imaged import FRINGE, find_imaged
from aocones.detection.layers import merge_layers
from aocones.detection.peaks import Peaks
from aocones.formats.images.layers import NO_LAYER, LayeredImage
from aocones.formats.images.reading import is_read_in_bands


@dataclass(frozen=True, eq=False)
class Reading:
    """What a `Reader` found in a whole image."""

    peaks: Peaks
    areas: Areas
    image: PixelSource
    """The image that was read. One in layers now knows which layer each place is taken from."""


def read_source(
    image: PixelSource, read: Reader, progress: Progress = no_progress, spread: Spread = one_by_one
) -> Reading:
    """Applies `read` to a small image whole, to a huge one in blocks, and to each layer of one in layers."""
    if not isinstance(image, LayeredImage):
        found = read(image.whole()) if image.cell == 1 else read_in_blocks(image, read, progress, spread=spread)
        return Reading(*found, image)

    def read_layer(number: int) -> tuple[Peaks, Areas]:
        """A cluster is sent the bands of a huge layer, and the whole of any other."""
        progress("Layers", number + 1, len(image.paths))
        if is_read_in_bands(image.paths[number]):
            return read_in_blocks(image.layer(number), read, spread=spread)
        (found,) = spread(partial(_read_layer, image, read), [number])
        return found

    peaks, areas, owners = merge_layers(map(read_layer, range(len(image.paths))))
    return Reading(peaks, areas, replace(image, owners=np.where(areas.imaged, owners, NO_LAYER)))


def read_imaged(image: PixelSource, progress: Progress = no_progress, fringe: int = FRINGE) -> Reading:
    """Only tells retina from padding, as `find_imaged` does. It finds no peaks, and calls all retina gradable."""
    return read_source(image, partial(_imaged_alone, fringe), progress)


def as_one_image(image: PixelSource) -> Image:
    """All its pixels in memory. If no count has chosen among its layers, a place is from the one it is deepest in."""
    is_unchosen = isinstance(image, LayeredImage) and image.owners is None
    return (read_imaged(image).image if is_unchosen else image).whole()


def _read_layer(image: LayeredImage, read: Reader, number: int) -> tuple[Peaks, Areas]:
    return read_in_blocks(image.layer(number), read)


def _imaged_alone(fringe: int, image: Image) -> tuple[Peaks, Areas]:
    imaged = find_imaged(image, fringe)
    return Peaks.join([]), Areas(imaged, imaged)
