"""Following each place of one eye through its visits, with only two images in memory at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from aocones.core.errors import PoorImageError, RegistrationError
from aocones.core.types import Array, Write
from aocones.manifest.timeline import Moment
from aocones.publish.changes.comparisons import NOT_REGISTERED, ChangeFigures, Comparison, Darkening, EyeChanges
from aocones.publish.changes.matching import Match, Unmatched, VisitMatcher
from aocones.publish.changes.pair_files import pair_files
from aocones.publish.changes.text import describe_change
from aocones.publish.current import ImageResult
from aocones.publish.eyes.centre import CentreChooser
from aocones.publish.eyes.course import EyeCourse, EyeVisit
from aocones.publish.eyes.measuring import FollowedPlace, measure_place
from aocones.results.records import Record
from aocones.results.settings import CompareSettings, MapSettings
from aocones.visits.balance import Verdict
from aocones.visits.compare import measure_aligned
from aocones.visits.histories import Sightings
from aocones.visits.ledger import Ledger
from aocones.visits.repeatability import Repeatability
from aocones.visits.series import Series
from aocones.visits.visit import Visit


@dataclass(frozen=True, eq=False)
class _Compared:
    """What is kept of a later image."""

    comparison: Comparison
    ledger: Ledger
    sightings: Sightings


@dataclass
class EyeFollower:
    """Compares one eye's images, once. The `settings` hold only the regions that were drawn on them."""

    folder: Path
    images: Mapping[int, ImageResult]
    matcher: VisitMatcher
    repeatability: Repeatability | None
    settings: CompareSettings
    write: Write | None
    """With none, no file is made."""
    _unmatched: list[Unmatched] = field(default_factory=list)
    _files: list[str] = field(default_factory=list)
    _outlined: list[str] = field(default_factory=list)

    def follow(self, eye: Sequence[Moment], basis: str) -> EyeChanges:
        """`basis` is kept with the results."""
        matched, pairs, courses = self.matcher.match(eye), list[Comparison](), list[EyeCourse]()
        for first, matches in matched.places.items():
            days = {moment.time: moment for moment in reversed(eye) if moment.time > first.time}
            if any(each.moment.time in days for each in matches):
                comparisons, course = self._follow_place(first, matches, sorted(days.values()))
                pairs, courses = pairs + comparisons, courses + ([course] if course else [])
        for each in (*matched.unmatched, *self._unmatched):
            verdict = Verdict.CANNOT_TELL if each.is_poor else NOT_REGISTERED
            earlier = self._record(each.earlier) if each.earlier else None
            pairs.append(Comparison.between(earlier, self._record(each.moment), verdict, each.reason))
        return EyeChanges(basis, tuple(pairs), tuple(courses), tuple(self._outlined), tuple(self._files))

    def _follow_place(
        self, first: Moment, matches: Sequence[Match], days: Sequence[Moment]
    ) -> tuple[list[Comparison], EyeCourse | None]:
        """`days` holds a moment of each later visit of the eye."""
        before, centres = self.matcher.first_visit(first), CentreChooser(self.folder, self.settings)
        centres.offer_first(self.images[first.row], before.found)
        # The latest comes first, since a cone that it shows was not lost at any visit before it.
        by_day: list[list[_Compared]] = []
        seen_later = np.empty((0, 2))
        for day in reversed(days):
            own = [each for each in matches if each.moment.time == day.time]
            results = list(filter(None, (self._compare(first, before, each, seen_later, centres) for each in own)))
            by_day.insert(0, [compared for compared, _ in results])
            seen_later = (
                np.unique(np.vstack([seen_later, *(seen for _, seen in results)]) @ (1, 1j)).view(float).reshape(-1, 2)
            )
        if not any(by_day):
            return [], None

        years = [day.years_since(first) for day in days]
        dated = [each for each in years if each is not None] or None
        series = Series.of(before, ([each.ledger for each in day] for day in by_day), dated, self.repeatability)
        labels = [(self._record(first).entry.label,), *(tuple(each.comparison.after for each in day) for day in by_day)]
        visits = [
            self._visit(number, first, *each) for number, each in enumerate(zip((first, *days), labels, strict=True), 1)
        ]
        sightings = [[each.sightings for each in day] for day in by_day]
        place = FollowedPlace(
            self.images[first.row], series, visits, sightings, centres.best, self._outlines(first, matches)
        )
        course, files = measure_place(
            self.folder, place, self.settings.sampling or MapSettings(), self.write is not None
        )
        self._write(files)
        whole, last = course.regions[0].course, next(day[0] for day in reversed(by_day) if day)
        rate = whole.rate if whole else None
        return [replace(each.comparison, rate=rate if each is last else None) for day in by_day for each in day], course

    def _compare(
        self, first: Moment, before: Visit, match: Match, seen_later: Array, centres: CentreChooser
    ) -> tuple[_Compared, Array] | None:
        """With the x, y of the first image's cones that this one shows. None if the two share too little."""
        earlier, later, after = self._record(first), self._record(match.moment), self.matcher.visit(match.moment)
        try:
            change = measure_aligned(before, after, match.registration, seen_later)
        except RegistrationError as error:
            failure = Unmatched(match.moment, str(error), first, isinstance(error, PoorImageError))
            self._unmatched += [] if match.is_further else [failure]
            return None
        change, to_first = replace(change, repeatability=self.repeatability), match.registration.warp.backward
        comparison = replace(
            Comparison.between(earlier, later, change.verdict, describe_change(change)),
            figures=ChangeFigures.of(change),
            years=match.moment.years_since(first),
            darkening=Darkening.of(change),
            first_stem=earlier.stem if match.is_further else None,
        )
        if self.write:
            self._write(pair_files(self.folder, comparison, earlier, later, change))
        centres.offer_later(self.images[match.moment.row], after.found, to_first)
        return _Compared(comparison, change.ledger, Sightings.of(after, to_first(after.xy))), change.still_shown

    def _outlines(self, first: Moment, matches: Sequence[Match]) -> dict[str, list[Array]]:
        """The drawn regions in the first image's pixels, whichever of the place's images each was drawn on."""
        outlines: dict[str, list[Array]] = {}
        for moment, warp in ((first, None), *((each.moment, each.registration.warp) for each in matches)):
            for region in (each for each in self.settings.drawn if each.is_on(self._record(moment))):
                own = region.outlines_on(self._record(moment))
                name = f"{region.name} on {region.stem}" if region.name in outlines else region.name
                outlines[name] = list(map(warp.backward, own)) if warp else own
                self._outlined.append(region.stem)
        return outlines

    def _visit(self, number: int, first: Moment, day: Moment, labels: tuple[str, ...]) -> EyeVisit:
        about = {name: text for name, text in self._record(day).entry.who.items() if name in ("visit", "date")}
        name = day.day.isoformat() if day.day else about.get("visit", f"visit {number}")
        return EyeVisit(about, day.years_since(first), labels, name)

    def _record(self, moment: Moment) -> Record:
        return self.images[moment.row].record

    def _write(self, files: dict[str, bytes]) -> None:
        if self.write:
            for name, content in files.items():
                self.write(name, content)
            self._files += files
