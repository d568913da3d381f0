"""From the cones that stayed and went in a part of the retina to its change, its limits and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from aocones.core.detection import Status
from aocones.visits.field import FieldChange
from aocones.visits.repeatability import GIVEN, Repeatability
from aocones.visits.zones import MEASURED, Zone

OWN_LIMIT = "this pair's own"
_SEEN_SHARE_OF_LOSS = 0.75
"""Of lone cones taken out of the confocal training images, this share goes missing. The rest keep a faint mark."""
_UNSETTLED_SHARE = 0.05
"""This share of the cones, or one large patch, could be a lesion if unsettled. Less only widens the interval."""
_WIDEST_MARGIN = 0.1
"""Images that could not show the loss of a tenth of the cones do not show that there was no change."""

_FEW_CONES, _MOST_OPEN_EDGE = 7, 0.2
"""A lesion's area is unknown if doubtful retina beside it has room for more cones, and is a larger share of it."""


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
class Balance:
    """The change in a part of the retina between two visits. `Change` describes the figures."""

    own_field: FieldChange
    """The change outside any patches, with margins from this pair alone."""
    marks: Sequence[int]
    """By `Zone`: the first visit's."""
    clear_cones: Sequence[int]
    """By `Zone`: the later visit's in a patch that has gained cones, and elsewhere the first visit's."""
    areas_px: Sequence[int]
    """By `Zone`."""
    lost_cones: int
    """In patches."""
    open_edge_px: int
    """The area that adjoins lost patches and may belong to them."""
    has_open_patch: bool
    """Whether any unsettled patch is large enough to be a lesion."""
    fault: str
    """Why nothing can be told from one of the images, if that is so."""
    repeatability: Repeatability | None
    widening: float = 1
    """A factor on the margins, for a part that is one of many which are tested together."""

    def fraction(self, zone: Zone) -> float:
        """The share of the retina that both images hold that is in `zone`."""
        return self.areas_px[zone] / max(sum(self.areas_px) - self.areas_px[Zone.OUTSIDE], 1)

    def why_no_lost_area(self, first_status: Status) -> str:
        """Why the lost area is withheld, given the status of this retina at the first visit; empty if it is not."""
        if first_status == Status.UNGRADABLE:
            return "the lost area is withheld, since the first visit is ungradable and may show only a part of it"
        if self.has_open_patch and not self.lost_cones:
            return "the lost area is withheld, since an unsettled patch is large enough to be a lesion"
        share = self.open_edge_px / max(self.areas_px[Zone.LOST], 1)
        if share > _MOST_OPEN_EDGE and share * self.lost_cones > _FEW_CONES:
            return f"the lost area is withheld, since doubtful retina beside it could make it {share:.0%} larger"
        return ""

    @property
    def count_before(self) -> int:
        """How many cones the measured retina had at the first visit."""
        return sum(self.marks[zone] for zone in MEASURED)

    @property
    def measured_area_px(self) -> int:
        """The area that the figures are of."""
        return sum(self.areas_px[zone] for zone in MEASURED)

    @property
    def percent(self) -> float:
        """The change in density, below zero for a loss."""
        return self._with_patches(self.field.value, self._lost_share)

    @property
    def worst_percent(self) -> float:
        """The change if unsettled cones are lost, and lone lost cones kept a mark. It allows nothing for chance."""
        return self._at_worst(self.field.value, self._lost_share)

    @property
    def interval_percent(self) -> tuple[float, float]:
        """95% limits. The lower takes unsettled cones as lost, and the upper takes them as hidden."""
        field, lost = self.field, self._lost_share
        # Some of a patch's outermost cones may only be dim.
        slack = lost / max(self.lost_cones, 4) ** 0.5
        return (
            self._at_worst(field.value - self.widening * field.margin_for_gain, min(lost + slack, 1)),
            self._with_patches(field.value + self.widening * field.margin_for_loss, lost - slack),
        )

    @property
    def field(self) -> FieldChange:
        """The change outside any patches, with margins no narrower than the `repeatability`."""
        own, least = self.own_field, self.repeatability.limit(self.count_before) / 100 if self.repeatability else 0
        return FieldChange(own.value, max(own.margin_for_loss, least), max(own.margin_for_gain, least))

    @property
    def limit_source(self) -> str:
        """Where the margin for a loss comes from."""
        if self.repeatability is None:
            return OWN_LIMIT
        is_own = self.field.margin_for_loss == self.own_field.margin_for_loss
        return f"{OWN_LIMIT} (wider than {self.repeatability.source})" if is_own else self.repeatability.source

    @property
    def verdict(self) -> Verdict:
        """Whether the images show a loss, a gain or no change, or cannot tell."""
        if self.doubt:
            return Verdict.CANNOT_TELL
        if self._shows_loss:
            return Verdict.LOSS
        return Verdict.GAIN if self.interval_percent[0] > 0 else Verdict.NO_CHANGE

    @property
    def doubt(self) -> str:
        """Why the verdict is `cannot_tell`; empty if it is not."""
        if self.fault or self._shows_loss:
            return self.fault
        if self.unsettled_share > _UNSETTLED_SHARE or self.has_open_patch:
            return (
                f"no loss in the rest, but {self.fraction(Zone.UNSETTLED):.0%} has become ungradable or blank, "
                "which may be loss or blur"
            )
        # A user who gives a wide limit has chosen what counts as no change.
        field = self.own_field if self.repeatability and self.repeatability.source == GIVEN else self.field
        if field.margin_for_loss > _WIDEST_MARGIN:
            return f"the images are too poor, small or variable to show a loss under {field.margin_for_loss:.0%}"
        return ""

    @property
    def unsettled_share(self) -> float:
        """The share of the first visit's cones that may be hidden or lost."""
        cones, area = self.clear_cones, self.areas_px[Zone.UNSETTLED]
        of_cones = cones[Zone.UNSETTLED] / max(cones[Zone.UNSETTLED] + cones[Zone.LOST] + cones[Zone.COMPARED], 1)
        # Retina that was ungradable at the first visit has no marks to count, so its area stands in.
        return max(of_cones, area / max(area + self.measured_area_px, 1))

    @property
    def _shows_loss(self) -> bool:
        return self.lost_cones > 0 or self.interval_percent[1] < 0

    @property
    def _lost_share(self) -> float:
        """Of all the marks, since a lesion may lie where few cones were clear."""
        return self.marks[Zone.LOST] / max(self.marks[Zone.LOST] + self.marks[Zone.COMPARED], 1)

    def _at_worst(self, scattered: float, lost: float) -> float:
        scattered = max(min(scattered, scattered / _SEEN_SHARE_OF_LOSS), -1)
        return (100 + self._with_patches(scattered, lost)) * (1 - self.unsettled_share) - 100

    def _with_patches(self, scattered: float, lost: float) -> float:
        """In percent. Cones do not regrow, so a gain elsewhere never makes up for a patch that is lost."""
        if lost:
            return 100 * ((1 + min(scattered, 0)) * (1 - lost) - 1)
        return 100 * (scattered + self.clear_cones[Zone.GAINED] / max(self.clear_cones[Zone.COMPARED], 1))
