"""Images cut into patches, with density maps for the marked ones: the data of the papers' methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from aocones.core.types import Array
from aocones.detection.prepare import prepare, resize
from aocones.mosaic.rasters import density_target, peak_of_one_cone
from aocones.simulation.textures import blur
from aocones.training.data import Item
from aocones.training.examples import window_starts

_LEAST_IMAGED = 0.25
_BLURRED = 0.75
"""An unmarked patch is dropped under this share of the sharpness of the least sharp marked patches."""


@dataclass(frozen=True, eq=False)
class ImagePatch:
    """A window on planes that the patches of one image share."""

    planes: Array
    """The two channels of `prepare`; if marked, then the density in units of a cone's peak, and its weight."""
    top: int
    left: int
    side: int

    def cut(self, down: int = 0, right: int = 0) -> Array:
        """The planes, from a window moved by this much; zero beyond the image."""
        top, left = self.top + down, self.left + right
        shown = self.planes[:, max(top, 0) : top + self.side, max(left, 0) : left + self.side]
        cut = np.zeros((len(self.planes), self.side, self.side), np.float32)
        cut[:, max(-top, 0) :, max(-left, 0) :][:, : shown.shape[1], : shown.shape[2]] = shown
        return cut


def cut_patches(item: Item, side: int, sigma: float, border: int, zoom: float = 1) -> list[ImagePatch]:
    """Patches that cover the imaged retina. Marks within `border` of its edge are not trusted to be complete."""
    planes, imaged = prepare(item.image.pixels, item.imaged, Fraction(zoom))
    if item.marks is not None:
        known = (
            imaged if item.gradable is None else imaged & resize(item.image.pixels, item.gradable, Fraction(zoom))[1]
        )
        density = density_target((item.marks.xy + 0.5) * zoom - 0.5, imaged.shape[:2], sigma)
        trusted = np.pad(known[tuple(slice(border, length - border) for length in imaged.shape)], border)
        planes = np.concatenate([planes, [density / peak_of_one_cone(sigma), trusted]], dtype=np.float32)
    # A strip that is left over is not worth a patch of its own: the training patches are moved about.
    corners = product(*(window_starts(length, side, side, slack=side // 8) for length in imaged.shape))
    least_imaged = min(_LEAST_IMAGED, imaged.mean())
    return [
        ImagePatch(planes, top, left, side)
        for top, left in corners
        if imaged[top : top + side, left : left + side].mean() >= least_imaged
    ]


def sharpness(patch: ImagePatch) -> float:
    """The contrast of detail the size of cones, against that of everything coarser than pixel noise."""
    smooth = blur(patch.cut()[1], 1)
    return float((smooth - blur(smooth, 2.5)).std() / (smooth.std() + 1e-6))


def without_blurred(unmarked: Sequence[ImagePatch], marked: Sequence[ImagePatch]) -> list[ImagePatch]:
    """The unmarked patches that are sharp enough. The marked ones show how sharp this instrument's images are."""
    least = _BLURRED * np.quantile([sharpness(patch) for patch in marked], 0.05) if unmarked else 0
    return [patch for patch in unmarked if sharpness(patch) >= least]
