"""Laying the network's grid on an image in the same way however the image is flipped, turned or padded.

A symmetric network, or any that is run every way up, follows flips and turns exactly. But its grid starts at a corner,
and a doubtful cone can come or go with that corner. So the retina chooses the corner, and the file does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from aocones.core.types import Array, Mask

_LARGEST_SIDE = 1200
"""In larger retina such cones cancel out, and the blocks of a montage must share one grid."""


def box_round(imaged: Mask) -> Sequence[int]:
    """The left, top, width and height of the smallest box that holds all the retina."""
    return cv2.boundingRect(np.ascontiguousarray(imaged).view(np.uint8))


@dataclass(frozen=True)
class Framing:
    """The rows and the columns of an image that are read, in the order in which they are."""

    rows: range
    columns: range

    @classmethod
    def of(cls, pixels: Array, imaged: Mask) -> Self:
        """The box round the retina, starting from its brighter side and its brighter end."""
        left, top, width, height = box_round(imaged)
        if not 0 < max(width, height) <= _LARGEST_SIDE:
            return cls.as_it_is(imaged.shape)
        box = np.s_[top : top + height, left : left + width]
        light = np.where(imaged[box], pixels[box] - pixels[box][imaged[box]].mean(dtype=np.float64), 0)
        spans = []
        for start, sums in ((top, light.sum(axis=1)), (left, light.sum(axis=0))):
            is_reversed = sums @ np.linspace(-1, 1, len(sums)) > 0
            spans.append(range(start, start + len(sums))[:: -1 if is_reversed else 1])
        return cls(*spans)

    @classmethod
    def as_it_is(cls, shape: tuple[int, ...]) -> Self:
        """For a network that is not symmetric. It reads an image best the way up that instruments save it."""
        return cls(*map(range, shape))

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
