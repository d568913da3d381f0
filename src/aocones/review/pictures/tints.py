"""The tints of the areas, which the page lays over the grey picture."""

from collections.abc import Sequence

import numpy as np

from aocones.core.detection import Areas
from aocones.core.types import Array
from aocones.formats.pictures import encode_png
from aocones.publish.pictures.overlay import HIDDEN, OUTSIDE, UNSETTLED
from aocones.results.grading.differences import DisputedArea

_DISPUTED = (60, 60, 255)
"""Red, as blue, green and red: where two graders differ."""
_SHEER, _OPAQUE = 64, 255
"""The first is the quarter that the overlays' tints take."""


def tint_of(areas: Areas, disputed: Sequence[DisputedArea], level: int, square: tuple[slice, slice]) -> bytes:
    """A PNG that is clear where the retina is gradable and undisputed. No bytes if all of it is."""
    down, across = (
        ((np.arange(span.start, span.stop) << level) // areas.cell).clip(max=limit - 1)
        for span, limit in zip(square, areas.imaged.shape, strict=True)
    )

    def sampled(mask: Array) -> Array:
        cells: Array = mask[down[0] : down[-1] + 1, across[0] : across[-1] + 1][down - down[0]][:, across - across[0]]
        return cells

    tint = np.zeros((len(down), len(across), 4), np.uint8)
    tint[~sampled(areas.gradable)] = (*UNSETTLED, _SHEER)
    if areas.hidden is not None:
        tint[sampled(areas.hidden)] = (*HIDDEN, _SHEER)
    tint[~sampled(areas.imaged)] = (*OUTSIDE, _OPAQUE)
    for area in disputed:
        rows, columns = (
            np.flatnonzero((span.start <= at) & (at < span.stop))
            for span, at in zip(area.part, (down, across), strict=True)
        )
        inside = np.nonzero(area.where[np.ix_(down[rows] - area.part[0].start, across[columns] - area.part[1].start)])
        tint[rows[inside[0]], columns[inside[1]]] = (*_DISPUTED, _SHEER)
    return encode_png(tint) if tint.any() else b""
