"""The band round a lesion in which more lone cones have gone than elsewhere."""

from dataclasses import dataclass

import cv2
import numpy as np

from aocones.core.types import Array, Mask
from aocones.visits.ledger import Fact, Ledger
from aocones.visits.series import Series
from aocones.visits.zones import Zone

BAND_REACH = 30
"""In spacings: how far from a lesion its band is sought."""
_CLEARANCE = 1
"""In spacings. The cones on the outline itself are part of the lesion's edge."""
_STEP = 3
"""In spacings: the width of each ring that is tested."""
_FEWEST_CONES = 30
"""A ring with fewer reliable cones cannot show where the band ends."""


@dataclass(frozen=True)
class Thinning:
    """A band of thinning, under the names of its columns. Its width is 0 if the mosaic is whole up to the lesion."""

    band_width_px: float
    band_width_um: float | None
    band_change_percent: float | None
    """Of the density in it since the first visit."""


def change_far_from(lost: Mask, ledger: Ledger, spacing: float) -> float:
    """The scattered change beyond the reach of every band, or 0 if it is no loss. `spacing` is in squares."""
    far = ledger.scattered_change(_distance_from(lost) > BAND_REACH * spacing)
    return min(far.value, 0) if far.value < -far.margin_for_loss else 0


def band_of_thinning(series: Series, ledger: Ledger, lesion: Mask, far_change: float) -> Thinning | None:
    """The rings from the lesion outwards that have each lost more than `far_change`. None if its end is not seen."""
    spacings = _distance_from(lesion) * ledger.zones.cell / series.spacing_px - _CLEARANCE
    reliable = ledger.earlier[ledger.earlier.have(Fact.RELIABLE)]
    for inner in range(0, BAND_REACH, _STEP):
        ring = (spacings >= inner) & (spacings < inner + _STEP)
        if np.count_nonzero(reliable.under(ring & (ledger.zones.grid == Zone.COMPARED))) < _FEWEST_CONES:
            return None
        change = ledger.scattered_change(ring)
        if change.value + change.margin_for_loss >= far_change:
            width_px, scale = (inner and inner + _CLEARANCE) * series.spacing_px, series.first.found.points.um_per_px
            in_band = ledger.balance((spacings >= 0) & (spacings < inner), None).percent if inner else None
            return Thinning(width_px, scale and width_px * scale, in_band)
    return None


def _distance_from(squares: Mask) -> Array:
    return cv2.distanceTransform((~squares).view(np.uint8), cv2.DIST_L2, 5)
