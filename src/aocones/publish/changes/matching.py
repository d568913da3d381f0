"""Which of a study's images show the same retina."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from aocones.core.errors import PoorImageError, RegistrationError
from aocones.manifest.timeline import Moment, timelines
from aocones.results.marks import current_marks
from aocones.results.pixels import read_overview
from aocones.results.records import Record
from aocones.visits.change import Change
from aocones.visits.compare import fault_of, measure_change
from aocones.visits.visit import Visit

_SAME_FIELD = 1 / 3
"""An image that shares this much with another of its day is a repeat, and not a neighbouring field."""


@dataclass(frozen=True)
class Unmatched:
    """A later image that could not be compared with any earlier one."""

    moment: Moment
    reason: str
    earlier: Moment | None
    """The image that it was tried against, if there is just one or that one is at fault."""
    is_poor: bool
    """An image is too poor to tell. Otherwise they show different retina."""


@dataclass
class EyeSeries:
    """One eye's images."""

    places: dict[Moment, list[tuple[Moment, Change]]] = field(default_factory=dict)
    """The best first image of each place, with the others that show it."""
    unmatched: list[Unmatched] = field(default_factory=list)


class VisitMatcher:
    """Sorts a study's images by eye and time. `as_pair` takes the records in their order, and reads no columns."""

    def __init__(self, folder: Path, records: Sequence[Record], grader: str | None, as_pair: bool) -> None:
        self._folder, self._records, self._grader = folder, records, grader
        if as_pair:
            self.eyes = [[Moment(row, row, None) for row in range(len(records))]]
        else:
            self.eyes = timelines([record.entry.columns for record in records])

    def follow(self, eye: Sequence[Moment]) -> EyeSeries:
        """Matches one eye's images. The order of one day's images in the manifest makes no difference."""
        firsts: dict[Moment, Visit] = {}
        series = EyeSeries()
        for moment, visit in self._best_first(eye):
            found = []
            failures: dict[Moment, RegistrationError] = {}
            for first, earlier in firsts.items():
                try:
                    change = measure_change(earlier, visit)
                except RegistrationError as error:
                    failures |= {first: error} if first.time < moment.time else {}
                    continue
                if first.time < moment.time or change.count_before > _SAME_FIELD * visit.found.count:
                    found.append((first, change))
            if found:
                first, change = max(found, key=lambda pair: (pair[0].time < moment.time, pair[1].count_before))
                series.places[first].append((moment, change))
                if first.time < moment.time or not failures:
                    continue
            elif not failures or not fault_of(visit):
                firsts[moment], series.places[moment] = visit, []
            if failures:
                series.unmatched.append(_unmatched(moment, failures, bool(fault_of(visit))))
        return series

    def repeats(self) -> Iterator[tuple[Moment, Moment, Change]]:
        """Each image that repeats a field on one day, after the best image of that field."""
        for day in (day for eye in self.eyes for day in _days(eye) if len(day) > 1):
            for best, others in self.follow(day).places.items():
                yield from ((best, moment, change) for moment, change in others)

    def _best_first(self, eye: Sequence[Moment]) -> Iterator[tuple[Moment, Visit]]:
        """Day by day, from the image with the most clear cones."""

        def rank(pair: tuple[Moment, Visit]) -> tuple[int, str, str]:
            record = self._records[pair[0].row]
            return -pair[1].clear_cones, record.pixels_sha256, record.entry.label

        for day in _days(eye):
            yield from sorted(((moment, self._visit(self._records[moment.row])) for moment in day), key=rank)

    def _visit(self, record: Record) -> Visit:
        marks = current_marks(self._folder, record, self._grader)
        return Visit(replace(marks.found, pixels=read_overview(self._folder, record)), marks.emptied)


def _days(eye: Sequence[Moment]) -> list[list[Moment]]:
    return [list(day) for _, day in groupby(eye, key=lambda moment: moment.time)]


def _unmatched(moment: Moment, failures: dict[Moment, RegistrationError], is_at_fault: bool) -> Unmatched:
    """A poor image is the likelier cause, since it may well show the same retina."""
    earlier, error = max(failures.items(), key=lambda failure: isinstance(failure[1], PoorImageError))
    is_poor = isinstance(error, PoorImageError)
    is_named = len(failures) == 1 or (is_poor and not is_at_fault)
    return Unmatched(moment, str(error), earlier if is_named else None, is_poor)
