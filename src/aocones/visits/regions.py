"""The density of one region at each visit, measured on the same retina."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from aocones.core.detection import Coverage, Status
from aocones.core.types import Mask
from aocones.detection.peaks import Peaks
from aocones.detection.quality import judge_part
from aocones.visits.balance import Balance, Verdict
from aocones.visits.rate import Rate, fit_rate
from aocones.visits.series import SHOWN, Series
from aocones.visits.zones import Zone

_LEAST_SHARED = 0.5
"""A visit is left out of a region if the retina that all share would fall below this share of the widest visit's."""
_LEAST_OF_A_LESION = 0.9
"""It is also left out if less than this share of the region's lost retina would remain in the figures."""
_FEWEST_VISITS_FOR_A_RATE = 3
_WIDENING_FOR_MANY = 1.7
"""Bonferroni's, for the 60 windows, rings, meridians and sectors of a wide montage: 3.34 SD in place of 1.96."""
_LEFT_OUT = (
    "this visit shows too little of the retina that the other visits' figures are of; changes.csv has its own figures"
)


@dataclass(frozen=True)
class RegionAtVisit:
    """A region at one visit, under the names of its columns. A figure that is withheld is None."""

    verdict: Verdict | None = None
    """None at the first visit."""
    density_per_mm2: float | None = None
    density_if_lost_per_mm2: float | None = None
    density_change_percent: float | None = None
    change_low_percent: float | None = None
    change_high_percent: float | None = None
    lost_area_mm2: float | None = None
    lost_area_px: float | None = None
    unsettled_fraction: float | None = None
    message: str = ""


@dataclass(frozen=True)
class RegionCourse:
    """A region at all the visits of a series."""

    status: Status
    """Of the whole region in the first image."""
    cones_at_first_visit: int
    """The first image's marks on the measured retina: the part of the region that the visits share."""
    area_px: float
    area_mm2: float | None
    measured_fraction: float
    """The measured retina's share of the part of the region that the first image covers."""
    visits: tuple[RegionAtVisit, ...]
    rate: Rate | None
    """In percent of the first visit's density a year."""


def follow_region(series: Series, region: Mask, is_one_of_many: bool = False) -> RegionCourse:
    """`region` holds its squares, some of which must be on the first image's retina.

    The limits of a region that `is_one_of_many` hold for all of them together.
    """
    part, cell_area = region & series.imaged, series.zones.cell**2
    used, shared = _shared_retina(series, part)
    measured = shared & series.gradable
    imaged, gradable, unsettled, squares = (
        int(np.count_nonzero(each)) for each in (part, part & series.gradable, part & series.unsettled, measured)
    )
    coverage = Coverage(*(cell_area * each for each in (imaged, gradable, imaged - gradable - unsettled)))
    found = series.first.found
    status, message = judge_part("region", coverage, Peaks.of(found)[series.marks.under(part)], found)
    cones, area = int(np.count_nonzero(series.marks.under(measured))), series.in_mm2(squares * cell_area)
    density = cones / area if area and status != Status.UNGRADABLE else None
    if_lost = density and density * gradable / (gradable + unsettled)

    widening = _WIDENING_FOR_MANY if is_one_of_many else 1
    balances = {
        visit: replace(series.ledgers[visit - 1].balance(shared, series.repeatability), widening=widening)
        for visit in used
    }
    open_share = unsettled / imaged
    visits = [RegionAtVisit(None, density, if_lost, unsettled_fraction=open_share, message=message)]
    for visit, ledger in enumerate(series.ledgers, 1):
        if (balance := balances.get(visit)) and (balance.count_before or balance.areas_px[Zone.UNSETTLED]):
            visits.append(_later_visit(series, balance, visits[0], status))
        elif balance or ledger.fault:
            why = ledger.fault or "the first visit has no cones to follow here"
            visits.append(RegionAtVisit(Verdict.CANNOT_TELL, message=why))
        else:
            has_lost_patch = (part & ledger.zones.are(Zone.LOST)).any()
            visits.append(RegionAtVisit(Verdict.LOSS if has_lost_patch else Verdict.CANNOT_TELL, message=_LEFT_OUT))
    rate = _rate(series, balances)
    return RegionCourse(status, cones, float(squares * cell_area), area, squares / imaged, tuple(visits), rate)


def _shared_retina(series: Series, part: Mask) -> tuple[list[int], Mask]:
    """The visits that go into a region's figures, and the squares that they all show.

    A visit that misses a lesion is left out, so that the lesion is not.
    """
    trusted = series.trusted
    shown = {visit: squares for visit, each in trusted.items() if (squares := part & each.zones.are(*SHOWN)).any()}
    if not shown:
        return [], part
    at_stake = part & trusted[max(shown)].possible_lesions

    def sizes(squares: Mask) -> tuple[int, int]:
        return int(np.count_nonzero(squares & at_stake)), int(np.count_nonzero(squares))

    def rank(visit: int) -> tuple[bool, int]:
        lesion, area = sizes(shown[visit])
        return bool(lesion >= _LEAST_OF_A_LESION * np.count_nonzero(at_stake)), area

    widest, *others = sorted(shown, key=rank, reverse=True)
    used, shared = [widest], shown[widest]
    most_lesion, most_area = sizes(shared)
    for visit in others:
        lesion, area = sizes(narrowed := shared & shown[visit])
        if lesion >= _LEAST_OF_A_LESION * most_lesion and area >= _LEAST_SHARED * most_area:
            used, shared = [*used, visit], narrowed
    return sorted(used), shared


def _later_visit(series: Series, balance: Balance, first: RegionAtVisit, status: Status) -> RegionAtVisit:
    """`status` is the region's at the `first` visit."""
    density, if_lost, unsettled = first.density_per_mm2, first.density_if_lost_per_mm2, balance.unsettled_share
    why_no_area = balance.why_no_lost_area(status)
    lost_px = None if why_no_area else float(balance.areas_px[Zone.LOST])
    if not balance.count_before:
        return RegionAtVisit(
            Verdict.CANNOT_TELL, unsettled_fraction=unsettled, message="it has become ungradable or blank"
        )
    kept = 1 + balance.percent / 100
    return RegionAtVisit(
        balance.verdict,
        density and density * kept,
        if_lost and if_lost * kept * (1 - unsettled),
        balance.percent,
        *balance.interval_percent,
        None if lost_px is None else series.in_mm2(lost_px),
        lost_px,
        unsettled,
        "; ".join(filter(None, (balance.doubt, why_no_area))),
    )


def _rate(series: Series, balances: Mapping[int, Balance]) -> Rate | None:
    """A visit whose verdict is `cannot_tell` has no part in it."""
    usable = {visit: each for visit, each in balances.items() if each.count_before and not each.doubt}
    if series.years is None or len(usable) + 1 < _FEWEST_VISITS_FOR_A_RATE:
        return None
    percents, worst = zip((0, 0), *((each.percent, each.worst_percent) for each in usable.values()), strict=True)
    # The limits are of a difference of two visits.
    down = max(each.worst_percent - each.interval_percent[0] for each in usable.values()) / 2**0.5
    up = max(each.interval_percent[1] - each.percent for each in usable.values()) / 2**0.5
    return fit_rate(series.years[[0, *usable]], percents, worst, (down, up))
