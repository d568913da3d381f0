"""Scan lines that are brighter or darker than their neighbours along their whole length. Here they are rows."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from aocones.core.types import Array, Mask

_LINES = 13
"""A line is compared with the mean of so many round it, so stripes up to about this period are found."""
_PARTS = 4
"""The width is cut into so many parts. A mosaic's rows do not line up in those that are not neighbours."""
_SHADING_LINES = 8
"""The SD of the smoothing that keeps the image's own shading out of a repair."""


def stripe_share(values: Array, imaged: Mask) -> float:
    """The share of the contrast between lines that is the same from one side of the image to the other."""
    detail = values - cv2.blur(values, (1, _LINES))
    if not imaged.all():
        # Padding would dilute the outer parts.
        usable = cv2.erode(imaged.astype(np.uint8), np.ones((_LINES, 1), np.uint8))
        in_column, in_row = usable.sum(axis=0), usable.sum(axis=1)
        detail = (detail * usable)[in_row > in_row.max() / 2][:, in_column > in_column.max() / 2]
    if len(detail) < _LINES or (part := detail.shape[1] // _PARTS) < _LINES // 2:
        return 0
    lines = cv2.resize(detail[:, : _PARTS * part], (_PARTS, len(detail)), interpolation=cv2.INTER_AREA)
    shared = lines.T @ lines / len(detail)
    return float(min(shared[0, 2], shared[1, 3], shared[0, 3]) / (np.vdot(detail, detail) / detail.size or 1))


def levelled(values: Array, imaged: Mask, by_gain: bool) -> Array:
    """With each line's mean brought to that of the lines round it: by scaling it, or else by adding to it."""
    counts = imaged.sum(axis=1).astype(np.float64)
    sums = values.sum(axis=1, where=imaged, dtype=np.float64)
    own = sums / np.maximum(counts, 1)
    sums_near, counts_near = gaussian_filter1d(sums, _SHADING_LINES), gaussian_filter1d(counts, _SHADING_LINES)
    usual = sums_near / np.maximum(counts_near, 1e-9)
    if by_gain:
        return np.asarray(values * np.divide(usual, own, out=np.ones_like(own), where=own > 0)[:, None], np.float32)
    return np.asarray(values + (usual - own)[:, None], np.float32)
