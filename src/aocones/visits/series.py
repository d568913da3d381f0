"""One place of an eye at all its visits, on the grid of its first image."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aocones.core.scale import area_mm2
from aocones.core.types import Array, Mask
from aocones.visits.ledger import Entries, Ledger
from aocones.visits.repeatability import Repeatability
from aocones.visits.visit import Visit
from aocones.visits.zones import MEASURED, Zone, Zones

SHOWN = (*MEASURED, Zone.UNSETTLED)
"""The zones of which a visit says something, if only that their cones no longer show."""
_WORTH = np.array([2 if zone in MEASURED else int(zone == Zone.UNSETTLED) for zone in Zone], np.uint8)
"""By zone: how much it says of its retina."""


@dataclass(frozen=True, eq=False)
class Series:
    """A first image, and a ledger for each later visit, from the earliest."""

    first: Visit
    ledgers: Sequence[Ledger]
    years: Array | None
    """Of every visit since the first, which has 0. None without dates."""
    repeatability: Repeatability | None

    @classmethod
    def of(
        cls, first: Visit, days: Iterable[Sequence[Ledger]], years: Sequence[float] | None, limit: Repeatability | None
    ) -> Series:
        """`days` holds the ledgers of each later visit's images, the best first. A visit may have none.

        Cones do not regrow, so retina that has lost them stays lost at a later visit that does not show it.
        """
        blank = Ledger.blank(Zones.blank(first.found.points.shape, first.typical_size))
        ledgers, last_trusted = [], blank
        for images in days:
            ledger = _of_one_day(images) if images else blank
            if images and not ledger.fault:
                carried = (last_trusted.zones.grid == Zone.LOST) & ~ledger.zones.are(*MEASURED)
                last_trusted = ledger = ledger.with_squares_of(last_trusted, carried) if carried.any() else ledger
            ledgers.append(ledger)
        return cls(first, ledgers, None if years is None else np.array([0, *years]), limit)

    @property
    def zones(self) -> Zones:
        """A map on the grid that all the ledgers share."""
        return self.ledgers[0].zones

    @property
    def trusted(self) -> dict[int, Ledger]:
        """The ledgers that have no fault, by the number of their visit. The first visit is number 0."""
        return {visit: ledger for visit, ledger in enumerate(self.ledgers, 1) if not ledger.fault}

    @cached_property
    def marks(self) -> Entries:
        """The first image's."""
        return Entries.at(self.zones, self.first.xy)

    @property
    def spacing_px(self) -> float:
        """The typical distance between the first image's cones."""
        return self.first.typical_size

    @cached_property
    def imaged(self) -> Mask:
        """The squares that lie on the first image's retina."""
        return self.zones.where(self.first.covers)

    @cached_property
    def gradable(self) -> Mask:
        """The squares that were gradable at the first visit."""
        return self.zones.where(self.first.shows)

    @cached_property
    def unsettled(self) -> Mask:
        """The squares whose cones may have been hidden or lost at the first visit."""
        return self.imaged & self.zones.where(self.first.found.areas.unsettled_at)

    def in_mm2(self, area_px: float) -> float | None:
        """Convert an area from the first image's pixels. None without a scale."""
        scale = self.first.found.points.um_per_px
        return area_mm2(area_px, scale) if scale else None


def _of_one_day(images: Sequence[Ledger]) -> Ledger:
    """The best image, filled in wherever another says more. So the pieces of a montage make one visit."""
    merged, *others = [each for each in images if not each.fault] or images[:1]
    for other in others:
        merged = merged.with_squares_of(other, _WORTH[other.zones.grid] > _WORTH[merged.zones.grid])
    return merged
