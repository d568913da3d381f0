"""Laying the network's grid on an image in the same way however the image is flipped, turned or padded.

A network that is run every way up follows flips and turns exactly. But its grid starts at a corner, and a doubtful
cone can come or go with that corner. So the retina chooses the corner, and the file does not.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from aocones.core.types import Array, Mask

_LARGEST_SIDE = 1200
"""In larger retina such cones cancel out, and the blocks of a montage must share one grid."""


@dataclass(frozen=True)
class Framing:
    """The rows and the columns of an image that are read, in the order in which they are."""

    rows: range
    columns: range

    @classmethod
    def of(cls, pixels: Array, imaged: Mask) -> Self:
        """The box round the retina, starting from its brighter side and its brighter end."""
        box = cls.round(imaged)
        if not imaged.any() or max(len(box.rows), len(box.columns)) > _LARGEST_SIDE:
            return cls.as_it_is(imaged.shape)
        pixels, imaged = box.cut(pixels), box.cut(imaged)
        light = np.where(imaged, pixels - pixels[imaged].mean(dtype=np.float64), 0)
        spans = []
        for span, sums in ((box.rows, light.sum(axis=1)), (box.columns, light.sum(axis=0))):
            is_reversed = sums @ np.linspace(-1, 1, len(sums)) > 0
            spans.append(span[:: -1 if is_reversed else 1])
        return cls(*spans)

    @classmethod
    def round(cls, imaged: Mask) -> Self:
        """The box round the retina, the way up that it is. An image with no retina is taken whole."""
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(imaged).view(np.uint8))
        return cls(range(top, top + height), range(left, left + width)) if width else cls.as_it_is(imaged.shape)

    @classmethod
    def as_it_is(cls, shape: tuple[int, ...]) -> Self:
        """For a single reading. A network reads an image best the way up that instruments save it."""
        return cls(*map(range, shape))

    @property
    def area(self) -> int:
        """In pixels."""
        return len(self.rows) * len(self.columns)

    def cut(self, plane: Array) -> Array:
        """A plane of the image, as it is read."""
        return np.ascontiguousarray(plane[self._slices])

    def restore_mask(self, mask: Mask, shape: tuple[int, ...]) -> Mask:
        """A mask of what was read, on the image's own pixels."""
        if self == self.as_it_is(shape):
            return mask
        whole = np.zeros(shape, bool)
        whole[self._slices] = mask
        return whole

    def restore_xy(self, xy: Array) -> Array:
        """Positions in what was read, in the image's own pixels."""
        return np.asarray(xy * (self.columns.step, self.rows.step) + (self.columns.start, self.rows.start))

    @property
    def _slices(self) -> tuple[slice, ...]:
        return tuple(
            slice(span.start, None if span.stop < 0 else span.stop, span.step) for span in (self.rows, self.columns)
        )
