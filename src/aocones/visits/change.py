"""Whether a retina has lost cones between two visits."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from aocones.core.detection import Status
from aocones.core.scale import area_mm2
from aocones.core.traits import ConeClass
from aocones.core.types import Array, Mask
from aocones.registration.register import Registration
from aocones.visits.field import FieldChange, Tally, field_change
from aocones.visits.patches import LARGE_PATCH
from aocones.visits.repeatability import GIVEN, Repeatability
from aocones.visits.tracks import Tracks
from aocones.visits.visit import Visit
from aocones.visits.zones import MEASURED, Zone, Zones

OWN_LIMIT = "this pair's own"
_SEEN_SHARE_OF_LOSS = 0.75
"""Of lone cones taken out of the confocal training images, this share goes missing. The rest keep a faint mark."""
_UNSETTLED_SHARE = 0.05
"""This share of the cones, or one large patch, could be a lesion if unsettled. Less only widens the interval."""
_WIDEST_MARGIN = 0.1
"""Images that could not show the loss of a tenth of the cones do not show that there was no change."""


class Verdict(StrEnum):
    """What a comparison of two visits shows. A member equals its text.

    Attributes:
        LOSS: A patch has lost its cones, or the 95% interval of the change lies below zero.
        NO_CHANGE: The retina that was compared shows neither loss nor gain.
        GAIN: The interval lies above zero. Cones do not regrow: the later image is better, or cones reflect again.
        CANNOT_TELL: The images do not settle whether cones were lost. `Change.doubt` says why.
    """

    LOSS = "loss"
    NO_CHANGE = "no_change"
    GAIN = "gain"
    CANNOT_TELL = "cannot_tell"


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
        return self.in_mm2(self.zones.area_px(*MEASURED))

    @property
    def lost_area_px(self) -> float:
        """The total area of the `lost_patches`."""
        return sum(patch.area_px for patch in self.lost_patches)

    @property
    def lost_area_mm2(self) -> float | None:
        """The total area of the `lost_patches`. None without a scale."""
        return self.in_mm2(self.lost_area_px)

    def in_mm2(self, area_px: float) -> float | None:
        """Convert an area from the first visit's pixels. None without a scale."""
        scale = self.before.found.points.um_per_px
        return area_mm2(area_px, scale) if scale else None

    def fraction(self, zone: Zone) -> float:
        """The share of the retina that both images hold that is in `zone`."""
        return self.zones.area_px(zone) / max(self.zones.area_px(*set(Zone) - {Zone.OUTSIDE}), 1)

    @property
    def density_change_percent(self) -> float:
        """The change, below zero for a loss. It follows the same cones, so an error in either scale does not enter."""
        return self._with_patches(self._field.value, self._lost_share)

    @property
    def scattered_loss_percent(self) -> float:
        """The loss outside the patches, as a positive number; 0 unless it exceeds `limit_percent`."""
        return -100 * self._field.value if self._field.value < -self._field.margin_for_loss else 0

    @property
    def limit_percent(self) -> float:
        """The 95% limit that scattered loss must exceed to be told from chance and from a poorer image."""
        return 100 * self._field.margin_for_loss

    @property
    def limit_source(self) -> str:
        """Where `limit_percent` comes from."""
        if self.repeatability is None:
            return OWN_LIMIT
        is_own = self._field.margin_for_loss == self.own_field.margin_for_loss
        return f"{OWN_LIMIT} (wider than {self.repeatability.source})" if is_own else self.repeatability.source

    @property
    def change_interval_percent(self) -> tuple[float, float]:
        """95% limits of the change. The lower takes unsettled cones as lost, and the upper takes them as hidden."""
        field, lost = self._field, self._lost_share
        low = field.value - field.margin_for_gain
        low = max(min(low, low / _SEEN_SHARE_OF_LOSS), -1)
        # Some of a patch's outermost cones may only be dim.
        slack = lost / max(sum(patch.cones for patch in self.lost_patches), 4) ** 0.5
        lowest = self._with_patches(low, min(lost + slack, 1))
        return (
            (100 + lowest) * (1 - self.unsettled_share) - 100,
            self._with_patches(field.value + field.margin_for_loss, lost - slack),
        )

    @property
    def verdict(self) -> Verdict:
        """Whether the images show a loss, a gain or no change, or cannot tell."""
        if self.doubt:
            return Verdict.CANNOT_TELL
        if self._shows_loss:
            return Verdict.LOSS
        return Verdict.GAIN if self.change_interval_percent[0] > 0 else Verdict.NO_CHANGE

    @property
    def doubt(self) -> str:
        """Why the verdict is `cannot_tell`; empty if it is not."""
        for visit in (self.before, self.after):
            if visit.found.status == Status.DISPUTED:
                return visit.found.reason
            if visit.found.areas.fault and not visit.found.accepted:
                return visit.found.areas.fault
        if self._shows_loss:
            return ""
        if self.unsettled_share > _UNSETTLED_SHARE or any(
            patch.cones >= LARGE_PATCH for patch in self.unsettled_patches
        ):
            return (
                f"no loss in the rest, but {self.fraction(Zone.UNSETTLED):.0%} has become ungradable or blank, "
                "which may be loss or blur"
            )
        # A user who gives a wide limit has chosen what counts as no change.
        field = self.own_field if self.repeatability and self.repeatability.source == GIVEN else self._field
        if field.margin_for_loss > _WIDEST_MARGIN:
            return f"the images are too poor, small or variable to show a loss under {field.margin_for_loss:.0%}"
        return ""

    @cached_property
    def own_field(self) -> FieldChange:
        """The change outside any patches, with margins from this pair alone."""
        earlier, later = self.earlier_cones, self.later_cones
        return field_change(
            Tally.of(earlier[self.zones.at(earlier.xy) == Zone.COMPARED]),
            Tally.of(later[self.zones.at(later.there) == Zone.COMPARED]),
        )

    def measured(self, xy: Array) -> Array:
        """Keep those of the (N, 2) positions `xy` that lie on the measured retina."""
        return xy[np.isin(self.zones.at(xy), MEASURED)]

    def within(self, part: Mask) -> Change:
        """The same comparison over the squares of `zones` where `part` is true, such as those that all visits share."""
        return replace(self, zones=replace(self.zones, grid=self.zones.grid * part))

    @property
    def _field(self) -> FieldChange:
        own, least = self.own_field, self.repeatability.limit(self.count_before) / 100 if self.repeatability else 0
        return FieldChange(own.value, max(own.margin_for_loss, least), max(own.margin_for_gain, least))

    @property
    def _shows_loss(self) -> bool:
        return bool(self.lost_patches) or self.change_interval_percent[1] < 0

    @cached_property
    def _clear_cones(self) -> dict[Zone, int]:
        """In each zone: the later visit's in a patch that has gained cones, and elsewhere the first visit's."""
        earlier, later = self.earlier_cones, self.later_cones
        counts = np.bincount(self.zones.at(earlier.xy[earlier.clarity >= 1]), minlength=len(Zone))
        counts[Zone.GAINED] = np.count_nonzero(self.zones.at(later.there[later.clarity >= 1]) == Zone.GAINED)
        return dict(zip(Zone, counts.tolist(), strict=True))

    @property
    def _lost_share(self) -> float:
        cones = self._clear_cones
        return cones[Zone.LOST] / max(cones[Zone.LOST] + cones[Zone.COMPARED], 1)

    @cached_property
    def unsettled_share(self) -> float:
        """The share of the first visit's cones that may be hidden or lost."""
        cones = self._clear_cones
        of_cones = cones[Zone.UNSETTLED] / max(cones[Zone.UNSETTLED] + cones[Zone.LOST] + cones[Zone.COMPARED], 1)
        # Retina that was ungradable at the first visit has no marks to count, so its area stands in.
        return max(of_cones, self.zones.area_px(Zone.UNSETTLED) / max(self.zones.area_px(Zone.UNSETTLED, *MEASURED), 1))

    def _with_patches(self, scattered: float, lost: float) -> float:
        """In percent. Cones do not regrow, so a gain elsewhere never makes up for a patch that is lost."""
        if lost:
            return 100 * ((1 + min(scattered, 0)) * (1 - lost) - 1)
        return 100 * (scattered + self._clear_cones[Zone.GAINED] / max(self._clear_cones[Zone.COMPARED], 1))
