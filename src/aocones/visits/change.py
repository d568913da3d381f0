"""Whether a retina has lost cones between two visits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aocones.core.scale import area_mm2
from aocones.core.traits import ConeClass
from aocones.core.types import Array
from aocones.registration.register import Registration
from aocones.visits.balance import Balance, Verdict
from aocones.visits.ledger import Ledger
from aocones.visits.patches import LARGE_PATCH
from aocones.visits.repeatability import Repeatability
from aocones.visits.tracks import FIRM, Tracks
from aocones.visits.visit import Visit
from aocones.visits.zones import MEASURED, Zone, Zones


@dataclass(frozen=True)
class Patch:
    """Cones that went together. Its centre and area are in the first visit's pixels."""

    x: float
    y: float
    cones: int
    area_px: float


@dataclass(frozen=True, eq=False)
class Change:
    """The change between two visits, as `compare_visits` returns it. Positions are in the first visit's pixels.

    Start from `verdict`, `density_change_percent` and `change_interval_percent`. They are of the measured retina: the
    part that both images show well enough, with any patches that have lost or gained cones.

    Attributes:
        before, after: The two visits. Each has its `Detection` as `found`.
        registration: The warp from the first image to the second, and the cones that it pairs.
        zones: A map of what can be said of each part of the retina.
        earlier_cones, later_cones: Each visit's cones, and what the other visit shows in their places.
        lost_patches: The patches that have lost their cones, the largest first.
        unsettled_patches: The patches whose cones may be hidden or lost.
        newly_ungradable: The share of the overlap that was gradable before and is not after.
        repeatability: A limit from other images, if any. It is used where it is wider than the pair's own.
    """

    before: Visit
    after: Visit
    registration: Registration
    zones: Zones
    earlier_cones: Tracks
    later_cones: Tracks
    lost_patches: tuple[Patch, ...]
    unsettled_patches: tuple[Patch, ...]
    newly_ungradable: float
    repeatability: Repeatability | None = None

    def __repr__(self) -> str:
        return f"Change(verdict='{self.verdict}', density_change_percent={self.density_change_percent:.1f})"

    @cached_property
    def seen_at_both(self) -> Array:
        """The x, y of the measured retina's cones that were paired between the visits."""
        return self.measured(self.before.xy[self.registration.pairs[:, 0]])

    @cached_property
    def only_before(self) -> Array:
        """The x, y of its cones seen only before. Cones dim and brighten, so one of these alone is not a lost cone."""
        return self.measured(np.delete(self.before.xy, self.registration.pairs[:, 0], axis=0))

    @cached_property
    def only_after(self) -> Array:
        """The x, y of its cones seen only at the later visit."""
        return self.measured(
            self.registration.warp.backward(np.delete(self.after.xy, self.registration.pairs[:, 1], axis=0))
        )

    @property
    def still_shown(self) -> Array:
        """The x, y of the first visit's cones that have a firm mark at the later one, outside any patch."""
        cones = self.earlier_cones
        shown = (cones.clarity_there >= FIRM) & (self.zones.at(cones.xy) == Zone.COMPARED)
        return cones.xy[shown & (not self.ledger.fault)]

    @property
    def returned_in_patches(self) -> int:
        """How many cones of the retina that was not compared have no mark, but show at a still later visit."""
        cones = self.earlier_cones
        return int(np.count_nonzero(self.zones.at(cones.xy[cones.returns & cones.missing]) == Zone.NOT_COMPARED))

    @cached_property
    def went_dark(self) -> Array | None:
        """The x, y of the cones `seen_at_both` that were reflective and are now dark. None unless both are pairs."""
        return self._turned(ConeClass.REFLECTIVE, ConeClass.DARK)

    @cached_property
    def lit_up(self) -> Array | None:
        """As `went_dark`, for those that were dark and are now reflective. Dim cones cross the line both ways."""
        return self._turned(ConeClass.DARK, ConeClass.REFLECTIVE)

    @property
    def no_longer_classed(self) -> int:
        """How many of the cones `seen_at_both` were reflective, and now lie where their light cannot be judged."""
        turned = self._turned(ConeClass.REFLECTIVE, ConeClass.UNKNOWN)
        return 0 if turned is None else len(turned)

    @property
    def dark_fractions(self) -> tuple[float, float] | None:
        """Before and after, of the cones `seen_at_both` whose class is known at both. None if there are none."""
        known = ConeClass.REFLECTIVE, ConeClass.DARK
        turned = [self._turned(first, second) for first in known for second in known]
        lit, darkened, lit_up, dark = (0 if each is None else len(each) for each in turned)
        total = lit + darkened + lit_up + dark
        return ((lit_up + dark) / total, (darkened + dark) / total) if total else None

    def _turned(self, first: ConeClass, second: ConeClass) -> Array | None:
        before, after = (each.found.known_traits for each in (self.before, self.after))
        if before is None or before.classes is None or after is None or after.classes is None:
            return None
        earlier, later = self.registration.pairs.T
        return self.measured(
            self.before.xy[earlier[(before.classes[earlier] == first) & (after.classes[later] == second)]]
        )

    @property
    def count_before(self) -> int:
        """How many cones the measured retina had at the first visit."""
        return len(self.seen_at_both) + len(self.only_before)

    @property
    def paired_fraction(self) -> float:
        """The share of both visits' marks on the measured retina that have a partner."""
        marks = self.count_before + len(self.seen_at_both) + len(self.only_after)
        return 2 * len(self.seen_at_both) / max(marks, 1)

    @property
    def area_mm2(self) -> float | None:
        """The area of the measured retina. None without a scale."""
        return self.in_mm2(self._balance.measured_area_px)

    @property
    def lost_area_px(self) -> float | None:
        """The total area of the `lost_patches`. None if that may be only a part of what was lost."""
        return None if self.why_no_lost_area else sum((patch.area_px for patch in self.lost_patches), 0.0)

    @property
    def why_no_lost_area(self) -> str:
        """Why the lost area is withheld; empty if it is not."""
        return self._balance.why_no_lost_area(self.before.found.status)

    @property
    def lost_area_mm2(self) -> float | None:
        """The same area. It is None without a scale too."""
        return None if self.lost_area_px is None else self.in_mm2(self.lost_area_px)

    def in_mm2(self, area_px: float) -> float | None:
        """Convert an area from the first visit's pixels. None without a scale."""
        scale = self.before.found.points.um_per_px
        return area_mm2(area_px, scale) if scale else None

    def fraction(self, zone: Zone) -> float:
        """The share of the retina that both images hold that is in `zone`."""
        return self._balance.fraction(zone)

    @property
    def density_change_percent(self) -> float:
        """The change, below zero for a loss. It follows the same cones, so an error in either scale does not enter."""
        return self._balance.percent

    @property
    def scattered_loss_percent(self) -> float:
        """The loss outside the patches, as a positive number; 0 unless it exceeds `limit_percent`."""
        field = self._balance.field
        return -100 * field.value if field.value < -field.margin_for_loss else 0

    @property
    def limit_percent(self) -> float:
        """The 95% limit that scattered loss must exceed to be told from chance and from a poorer image."""
        return 100 * self._balance.field.margin_for_loss

    @property
    def limit_source(self) -> str:
        """Where `limit_percent` comes from."""
        return self._balance.limit_source

    @property
    def change_interval_percent(self) -> tuple[float, float]:
        """95% limits of the change. The lower takes unsettled cones as lost, and the upper takes them as hidden."""
        return self._balance.interval_percent

    @property
    def verdict(self) -> Verdict:
        """Whether the images show a loss, a gain or no change, or cannot tell."""
        return self._balance.verdict

    @property
    def doubt(self) -> str:
        """Why the verdict is `cannot_tell`; empty if it is not."""
        return self._balance.doubt

    def measured(self, xy: Array) -> Array:
        """Keep those of the (N, 2) positions `xy` that lie on the measured retina."""
        return xy[np.isin(self.zones.at(xy), MEASURED)]

    @cached_property
    def ledger(self) -> Ledger:
        """What is kept of the comparison to measure parts of the retina over several visits."""
        fault = self.before.fault or self.after.fault
        return Ledger.of(self.zones, self.before.xy, self.earlier_cones, self.later_cones, fault)

    @cached_property
    def _balance(self) -> Balance:
        return replace(
            self.ledger.balance(np.ones(self.zones.grid.shape, bool), self.repeatability),
            lost_cones=sum(patch.cones for patch in self.lost_patches),
            has_open_patch=any(patch.cones >= LARGE_PATCH for patch in self.unsettled_patches),
        )
