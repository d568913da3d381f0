"""Telling imaged retina from padding.

Padding is a solid region of one value with an edge that is abrupt and mostly straight. Retina that is merely
dark, even clipped to black, has a faint or wandering edge and stays in the area: leaving out atrophy would
inflate the density.
"""

import cv2
import numpy as np

from aocones.core.image import Image
from aocones.core.types import Array, Mask

_LENGTH = 25
"""Padding holds a rectangle this many pixels long, which may hang over the image's border."""
_THICKNESS = 9
"""The shorter side of that rectangle."""
_ABRUPT = 0.06
"""The least step at the edge of padding, as a share of the image's range."""
_RINGING = 0.05
"""The ripple that JPEG or resampling leaves in padding, as a share of the same range."""
FRINGE = 2
"""Resampling mixes padding into this many pixels of the image."""


def find_imaged(image: Image, fringe: int = FRINGE) -> Mask:
    """A mask of the retina: all but padding, pixels that are not finite, and what the image's own mask leaves out.

    So many pixels beside padding, the `fringe`, are left out with it.
    """
    pixels = image.pixels
    imaged = np.ones(image.shape, bool) if image.mask is None else image.mask.copy()
    if pixels.dtype.kind == "f":
        imaged &= np.isfinite(pixels)
    if not (shown := pixels if imaged.all() else pixels[imaged]).size:
        return imaged
    step = max(2, int(pixels.size**0.5) // 128)
    sample = pixels[::step, ::step][imaged[::step, ::step]]
    # NaN between the edges ends any run.
    rim = np.concatenate(
        [np.append(edge.astype(float), np.nan) for edge in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])]
    )
    for fill in dict.fromkeys([*_repeated_values(rim), 0.0, float(shown.min()), float(shown.max())]):
        # A sliver of retina on a wide canvas can fall between the samples.
        others = some if (some := sample[sample != fill]).size else shown[shown != fill]
        if not others.size:
            continue
        rank = int(0.9 * (others.size - 1))
        span, padding = float(np.partition(np.abs(others.astype(np.float64) - fill), rank)[rank]), None
        if _may_be_solid(pixels, rim, fill):
            padding = _find_padding(pixels, imaged, (pixels == fill) & imaged, fill, _ABRUPT * span, fringe)
        low, high = fill - _RINGING * span, fill + _RINGING * span
        if padding is None and _runs((rim >= low) & (rim <= high), _LENGTH).any():
            near = cv2.medianBlur(((pixels >= low) & (pixels <= high) & imaged).view(np.uint8), 5)
            padding = _find_padding(pixels, imaged, near.view(bool), fill, 2 * _ABRUPT * span, fringe)
        if padding is not None:
            imaged &= ~padding
    return imaged


def _runs(flags: Mask, length: int) -> Mask:
    """Where `length` flags in a row start."""
    totals = np.cumulative_sum(flags, include_initial=True)
    starts: Mask = totals[length:] - totals[:-length] == length
    return starts


def _repeated_values(rim: Array) -> list[float]:
    """The two values with the most long runs along the border."""
    values, counts = np.unique(rim[: 1 - _LENGTH][_runs(rim[1:] == rim[:-1], _LENGTH - 1)], return_counts=True)
    return [float(value) for value in values[np.argsort(-counts)[:2]] if np.isfinite(value)]


def _may_be_solid(pixels: Array, rim: Array, fill: float) -> bool:
    """A quick test that any padding passes: its rectangle runs along the border, or covers part of a coarse grid."""
    step = _THICKNESS // 2
    coarse = (pixels[::step, ::step] == fill).view(np.uint8)
    return bool(_runs(rim == fill, min(_THICKNESS, *pixels.shape)).any() or _opened(coarse, 5, 2).any())


def _find_padding(
    pixels: Array, imaged: Mask, filled: Mask, fill: float, least_step: float, fringe: int
) -> Mask | None:
    if np.count_nonzero(filled) < _LENGTH:
        return None
    solid = _solid_part(filled)
    outlines, tree = cv2.findContours(solid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return None
    regions: dict[int, list[Array]] = {}
    for index, (outline, (*_, parent)) in enumerate(zip(outlines, tree[0], strict=True)):
        regions.setdefault(index if parent < 0 else int(parent), []).append(outline)
    accepted = [
        outline
        for region in regions.values()
        if _is_straight(region, solid) and _edge_step(region, pixels, imaged, solid, fill) > least_step
        for outline in region
    ]
    if not accepted:
        return None
    solid[:] = 0
    cv2.drawContours(solid, accepted, -1, 1, cv2.FILLED)
    # Take in the notches of a ragged edge, which are too narrow to be solid.
    padding = _grow(solid, _THICKNESS)
    padding &= _opened(filled.view(np.uint8), 7, 1).view(bool)
    padding |= _grow(solid, fringe)
    return padding


def _solid_part(filled: Mask) -> Array:
    framed = np.pad(filled, _THICKNESS - 1, constant_values=True).view(np.uint8)
    inner = (slice(_THICKNESS - 1, 1 - _THICKNESS),) * 2
    return np.ascontiguousarray(_opened(framed, _LENGTH, _THICKNESS)[inner])


def _opened(mask: Array, length: int, thickness: int) -> Array:
    """The part of `mask` that rectangles of this size can cover, lying or standing."""
    opened: Array = np.zeros_like(mask)
    for shape in ((length, thickness), (thickness, length)):
        kernel = np.ones(shape, np.uint8)
        opened |= cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return opened


def _grow(mask: Array, pixels: int) -> Mask:
    return cv2.dilate(mask, np.ones((2 * pixels + 1,) * 2, np.uint8)).view(bool)


def _is_straight(region: list[Array], solid: Array) -> bool:
    """Whether most of the outline, leaving out the image's own border, runs in long straight lines."""
    straight = total = 0.0
    for outline in region:
        starts = cv2.approxPolyDP(outline, 3, closed=True)[:, 0]
        ends = np.roll(starts, -1, axis=0)
        on_border = ((starts == ends) & ((starts == 0) | (starts == np.array(solid.shape[::-1]) - 1))).any(axis=1)
        lengths = np.hypot(*(ends - starts)[~on_border].T)
        straight, total = straight + lengths[lengths > 1.2 * _LENGTH].sum(), total + lengths.sum()
    return bool(straight >= 0.5 * total) and sum(map(len, region)) > 3 * _LENGTH


def _edge_step(region: list[Array], pixels: Array, imaged: Mask, solid: Array, fill: float) -> float:
    """The typical step from a region's outline to the pixels just outside it."""
    columns, rows = np.concatenate(region)[:, 0].T
    steps = []
    for down, right in (FRINGE + 1) * np.array([(0, 1), (0, -1), (1, 0), (-1, 0)]):
        beyond = (rows + down).clip(0, pixels.shape[0] - 1), (columns + right).clip(0, pixels.shape[1] - 1)
        steps.append(pixels[beyond][imaged[beyond] & (solid[beyond] == 0)])
    found = np.abs(np.concatenate(steps).astype(np.float64) - fill)
    return float(np.quantile(found, 0.6)) if len(found) else np.inf
