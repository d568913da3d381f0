"""How well a study's measurements repeat, from its same-day images and from the overlaps of its stitched tiles."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median

from aocones.cohort.observations import Repeat
from aocones.cohort.repeatability import Variance, in_percent, intraclass_correlation, shortage_of, within_variance
from aocones.core.errors import AOConesError
from aocones.manifest.montages import stitched_montage
from aocones.publish.changes.comparisons import Comparison
from aocones.publish.cohort.follow_ups import is_too_poor
from aocones.publish.cohort.members import Member
from aocones.publish.cohort.results import Precision, RepeatMeasure

_FEWEST_CONES = 30
"""As many as it takes to register two visits."""


@dataclass(frozen=True)
class _Pair:
    """The same retina in two images."""

    counts: Repeat
    area_mm2: float | None = None
    change_percent: float = 0
    is_too_poor: bool = False

    @property
    def is_usable(self) -> bool:
        return not self.is_too_poor and max(self.counts.first, self.counts.second) >= _FEWEST_CONES


def measure_repeatability(
    repeats: Sequence[Comparison], members: Mapping[str, Member]
) -> tuple[list[Precision], Variance | None]:
    """That of each measure that has any pairs, and the error of a visit in percent, if it is known."""
    same_day, overlaps = _same_day(repeats, members), _overlaps(members)
    usable = [each for each in same_day if each.is_usable]
    changes = [Repeat(each.counts.subject, 100, 100 + each.change_percent) for each in usable]
    counts = [in_percent(each.counts) for each in overlaps if each.is_usable]
    found = []
    if same_day:
        density = _precision("density", same_day, [in_percent(each.counts) for each in usable])
        found += [_with_densities(density, usable), _precision("paired change", same_day, changes)]
    if overlaps:
        found.append(_precision("count in tile overlaps", overlaps, counts))
    return found, next((within_variance(each) for each in (changes, counts) if not shortage_of(each)), None)


def _same_day(repeats: Sequence[Comparison], members: Mapping[str, Member]) -> list[_Pair]:
    pairs = []
    for each in repeats:
        if (figures := each.figures) and (member := members.get(each.stem)):
            both = figures.seen_at_both
            counts = Repeat(member.eye.subject, both + figures.only_before, both + figures.only_after)
            is_poor = is_too_poor(each.verdict, figures)
            pairs.append(_Pair(counts, figures.area_mm2, figures.density_change_percent, is_poor))
    return pairs


def _overlaps(members: Mapping[str, Member]) -> list[_Pair]:
    pairs = []
    for member in members.values():
        if (image := member.whole.image) and not image.is_duplicate:
            # The folder's tables do not depend on the stitched folder staying readable.
            with suppress(AOConesError):
                if found := stitched_montage(image.record.entry.image):
                    pairs += [_Pair(Repeat(member.eye.subject, *counts)) for counts in found[1].overlaps]
    return pairs


def _precision(measure: RepeatMeasure, pairs: Sequence[_Pair], percents: Sequence[Repeat]) -> Precision:
    cones, withheld = [each.counts.first for each in pairs if each.is_usable], shortage_of(percents)
    return Precision(
        measure,
        subjects=len({each.subject for each in percents}),
        pairs=len(percents),
        left_out_pairs=len(pairs) - len(percents),
        median_cones=median(cones) if cones else None,
        sd_percent=None if withheld else within_variance(percents).sd,
        withheld=withheld,
    )


def _with_densities(precision: Precision, pairs: Sequence[_Pair]) -> Precision:
    densities = [
        Repeat(each.counts.subject, each.counts.first / area, each.counts.second / area)
        for each in pairs
        if (area := each.area_mm2)
    ]
    if precision.withheld:
        return precision
    if len(densities) < len(pairs):
        return replace(precision, withheld="the ICC and the SD in cones/mm² need a scale for every image")
    return replace(precision, sd_per_mm2=within_variance(densities).sd, icc=intraclass_correlation(densities))
