"""Images too large to hold, read a band of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from aocones.core.image import Image
from aocones.core.types import Array, Shape

LARGEST_WHOLE = 40_000_000
"""In pixels. A larger image is worked on in blocks."""
_PREVIEW_ROWS = 1024


@dataclass(frozen=True, eq=False)
class Montage:
    shape: Shape
    rows: Callable[[slice], Image]
    um_per_px: float | None = None

    @classmethod
    def of(cls, image: Image) -> "Montage":
        return cls(image.shape, lambda rows: image.crop(rows, slice(None)), image.um_per_px)

    def whole(self) -> Image:
        return replace(self.rows(slice(0, self.shape[0])), um_per_px=self.um_per_px)

    def preview(self, step: int) -> Array:
        """Means of squares `step` wide."""
        parts = []
        for top in range(0, self.shape[0], _PREVIEW_ROWS):
            band = self.rows(slice(top, top + _PREVIEW_ROWS)).pixels.astype(np.float32)
            height, width = (-(-length // step) for length in band.shape)
            parts.append(cv2.resize(band, (width, height), interpolation=cv2.INTER_AREA))
        return np.concatenate(parts)
