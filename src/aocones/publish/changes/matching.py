"""Which of a study's images show the same retina."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from aocones.core.errors import PoorImageError, RegistrationError
from aocones.core.types import Mask
from aocones.manifest.timeline import Moment
from aocones.registration.register import Registration
from aocones.registration.shortlist import Shortlist, can_be_ranked
from aocones.results.marks import current_marks
from aocones.results.pairs import partner_of
from aocones.results.pixels import full_size_pixels, read_overview
from aocones.results.records import Record
from aocones.visits.change import Change
from aocones.visits.compare import align, fault_of, measure_aligned
from aocones.visits.new_retina import followed_already
from aocones.visits.visit import OtherImage, Visit

_SAME_FIELD = 1 / 3
"""An image that shares this much with another of its day is a repeat, and not a neighbouring field."""
_ALWAYS_TRIED = 3
"""So few images are registered against another without being ranked."""
_MISSES_AFTER_A_MATCH, _MOST_MISSES = 2, 12
"""How many ranked images may fail to match before the rest are passed over: once one has matched, and until then."""


@dataclass(frozen=True)
class Unmatched:
    """A later image that could not be compared with any earlier one."""

    moment: Moment
    reason: str
    earlier: Moment | None
    """The image that it was tried against, if there is just one or that one is at fault."""
    is_poor: bool
    """An image is too poor to tell. Otherwise they show different retina."""


@dataclass(frozen=True, eq=False)
class Match:
    """An image that shows the retina of a place's first image."""

    moment: Moment
    registration: Registration
    shared_cones: int
    """How many of the first image's cones lie on its retina."""
    is_further: bool = False
    """Whether it shares more with another place, and is only the best that its visit has of this one."""


@dataclass
class MatchedEye:
    """One eye's images."""

    places: dict[Moment, list[Match]] = field(default_factory=dict)
    """The best first image of each place, with the others that show it: day by day, the best first."""
    unmatched: list[Unmatched] = field(default_factory=list)


class VisitMatcher:
    """Matches the images of one eye. A moment's row is the number of its record."""

    def __init__(self, folder: Path, records: Mapping[int, Record], grader: str | None) -> None:
        self._folder, self._records, self._grader = folder, records, grader
        self._followed_earlier: dict[Moment, Mask] = {}
        """Of each image that starts a place of new retina, the cells that an earlier image shows."""

    def first_visit(self, moment: Moment) -> Visit:
        """As `visit`, for the first image of a place. It lacks any retina that is followed from an earlier visit."""
        visit = self.visit(moment)
        return visit.without(self._followed_earlier[moment]) if moment in self._followed_earlier else visit

    def visit(self, moment: Moment) -> Visit:
        """An image with its cones as they stand, read anew."""
        record = self._records[moment.row]
        marks = current_marks(self._folder, record, self._grader)
        found = replace(marks.found, pixels=read_overview(self._folder, record))
        full_pixels = full_size_pixels(self._folder, record) if record.is_reduced else None
        return Visit(found, marks.emptied, full_pixels=full_pixels, other=self._other_image(record))

    def _other_image(self, record: Record) -> OtherImage | None:
        partner = partner_of(self._folder, record)
        pixels = partner and full_size_pixels(self._folder, partner)
        return OtherImage(pixels, record.pairing.shift) if pixels and record.pairing else None

    def match(self, eye: Sequence[Moment]) -> MatchedEye:
        """Matches one eye's images. The order of one day's images in the manifest makes no difference."""
        firsts: dict[Moment, Visit] = {}
        matched, shortlist = MatchedEye(), Shortlist[Moment]()
        for day in _days(eye):
            further: dict[Moment, list[Match]] = {}
            earlier = dict(firsts)
            for moment, visit in self._best_first(day):
                found, failures = _try_against(earlier, moment, visit, shortlist, _MOST_MISSES)
                is_matched = bool(found)
                if not is_matched:
                    todays = {first: each for first, each in firsts.items() if first not in earlier}
                    repeats = _try_against(todays, moment, visit, shortlist, _MISSES_AFTER_A_MATCH)[0]
                    found = {
                        at: each for at, each in repeats.items() if each.shared_cones > _SAME_FIELD * len(visit.xy)
                    }
                if is_matched and moment.time < eye[-1].time and not fault_of(visit):
                    covering = [(firsts[first], each.registration.warp) for first, each in found.items()]
                    if (known := followed_already(visit, covering)) is not None:
                        self._followed_earlier[moment] = known
                        firsts[moment], matched.places[moment] = visit.without(known), []
                if found:
                    best = max(found, key=lambda first: found[first].shared_cones)
                    matched.places[best].append(found.pop(best))
                elif not failures or not fault_of(visit):
                    firsts[moment], matched.places[moment] = visit, []
                for first, each in found.items() if is_matched else ():
                    if each.shared_cones > _SAME_FIELD * len(firsts[first].xy):
                        further.setdefault(first, []).append(replace(each, is_further=True))
                if failures and not is_matched:
                    matched.unmatched.append(_unmatched(moment, failures, bool(fault_of(visit))))
            # One montage can cover what was several pieces at the first visit.
            for first, matches in further.items():
                if not any(each.moment in day for each in matched.places[first]):
                    matched.places[first].append(max(matches, key=lambda each: each.shared_cones))
        return matched

    def repeats(self, eye: Sequence[Moment]) -> Iterator[tuple[Record, Record, Change]]:
        """The best image of a field on one day, each other that repeats it, and the change between the two."""
        for day in (day for day in _days(eye) if len(day) > 1):
            for best, matches in self.match(day).places.items():
                if not matches:
                    continue
                before = self.visit(best)
                for each in matches:
                    with suppress(RegistrationError):
                        change = measure_aligned(before, self.visit(each.moment), each.registration)
                        yield self._records[best.row], self._records[each.moment.row], change

    def _best_first(self, day: Sequence[Moment]) -> list[tuple[Moment, Visit]]:
        """From the image with the most clear cones."""

        def rank(pair: tuple[Moment, Visit]) -> tuple[int, str, str]:
            record = self._records[pair[0].row]
            return -pair[1].clear_cones, record.pixels_sha256, record.entry.label

        return sorted(((moment, self.visit(moment)) for moment in day), key=rank)


def _try_against(
    firsts: Mapping[Moment, Visit], moment: Moment, visit: Visit, shortlist: Shortlist[Moment], most_misses: int
) -> tuple[dict[Moment, Match], dict[Moment, RegistrationError]]:
    """The `firsts` that match `visit`, and those that failed to. Of many, only the likeliest are tried."""
    rankable = [(first, each) for first, each in firsts.items() if can_be_ranked(each)]
    ranked = shortlist.ranked(visit, rankable) if len(rankable) > _ALWAYS_TRIED and can_be_ranked(visit) else []
    found: dict[Moment, Match] = {}
    failures: dict[Moment, RegistrationError] = {}

    def attempt(first: Moment) -> None:
        try:
            registration = align(firsts[first], visit)
        except RegistrationError as error:
            failures[first] = error
        else:
            shared = visit.covers(registration.warp.forward(firsts[first].xy))
            found[first] = Match(moment, registration, int(shared.sum()))

    for first in ranked:
        attempt(first)
        if len(failures) >= (_MISSES_AFTER_A_MATCH if found else most_misses):
            break
    for first in sorted(firsts.keys() - set(ranked)):
        attempt(first)
    return found, failures


def _days(eye: Sequence[Moment]) -> list[list[Moment]]:
    return [list(day) for _, day in groupby(eye, key=lambda moment: moment.time)]


def _unmatched(moment: Moment, failures: dict[Moment, RegistrationError], is_at_fault: bool) -> Unmatched:
    """A poor image is the likelier cause, since it may well show the same retina."""
    earlier, error = max(failures.items(), key=lambda failure: isinstance(failure[1], PoorImageError))
    is_poor = isinstance(error, PoorImageError)
    is_named = len(failures) == 1 or (is_poor and not is_at_fault)
    return Unmatched(moment, str(error), earlier if is_named else None, is_poor)
