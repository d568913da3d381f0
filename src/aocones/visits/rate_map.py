"""A map of how fast each place of a series is losing its cones."""

from collections.abc import Sequence

import cv2
import numpy as np

from aocones.core.types import Array
from aocones.manifest.timeline import SHORTEST_YEARS
from aocones.visits.field import net_change
from aocones.visits.ledger import Entries, Fact, Ledger
from aocones.visits.lesions import Outlined
from aocones.visits.series import Series
from aocones.visits.zones import Zone

SMOOTHING_SPACINGS = 5
"""The SD of the window in which scattered loss is measured. It holds about 350 cones."""
_SQUARES_IN_AN_SD = 2
"""Cones are counted in squares this much smaller than the window."""


def rate_map(series: Series, lesions: Sequence[Outlined]) -> Array | None:
    """For each square, the slope of its density in percent a year, or NaN. None if the dates allow no rate.

    A lost patch is not smoothed, and its slope ends at the visit that found it empty. Retina that was part
    of one of the `lesions` from the start has no rate.
    """
    if series.years is None:
        return None
    visits, times, squares, percents, products, longest = np.zeros((6, *series.zones.shape), np.float32)
    visits += 1
    is_gone = np.zeros(series.zones.shape, bool)
    for visit, ledger in series.trusted.items():
        time, lost = np.float32(series.years[visit]), ledger.zones.grid == Zone.LOST
        known = (lost | ledger.zones.are(Zone.COMPARED, Zone.GAINED)) & ~is_gone
        percent = np.where(lost, np.float32(-100), _scattered_percent(ledger, series.spacing_px))[known]
        for sums, terms in (
            (visits, 1),
            (times, time),
            (squares, time**2),
            (percents, percent),
            (products, time * percent),
        ):
            sums[known] += terms
        longest[known] = time
        is_gone |= lost
    # A patch that went within weeks has a rate all the same, if the series is long enough to give any.
    if not (longest >= SHORTEST_YEARS).any():
        return None
    spread = np.where((longest >= SHORTEST_YEARS) | is_gone, visits * squares - times**2, np.nan)
    slopes: Array = (visits * products - times * percents) / spread
    for lesion in lesions:
        slopes[lesion.box][lesion.squares[0]] = np.nan
    return slopes


def _scattered_percent(ledger: Ledger, spacing_px: float) -> Array:
    """The change near each square, by the rule of the whole field."""
    compared, (height, width) = ledger.zones.grid == Zone.COMPARED, ledger.zones.shape
    sigma = SMOOTHING_SPACINGS * spacing_px / ledger.zones.cell
    step = max(int(sigma / _SQUARES_IN_AN_SD), 1)
    shape = -(-height // step), -(-width // step)

    def near(entries: Entries, facts: Fact) -> Array:
        some = entries[entries.have(Fact.RELIABLE | facts) & entries.under(compared)]
        counts = np.bincount(some.rows // step * shape[1] + some.columns // step, minlength=shape[0] * shape[1])
        return cv2.GaussianBlur(counts.reshape(shape).astype(np.float32), (0, 0), sigma / step)

    def share(entries: Entries, facts: Fact) -> Array:
        return np.asarray(near(entries, facts) / (near(entries, Fact(0)) + 1e-6))

    missing = share(ledger.earlier, Fact.MISSING)
    gone = missing - share(ledger.earlier, Fact.MISSING | Fact.RETURNS)
    change = net_change(missing, share(ledger.later, Fact.MISSING), gone)
    return cv2.resize(100 * change, None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR)[:height, :width]
