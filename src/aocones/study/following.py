"""Which of a study's images show the same retina."""

from collections.abc import Sequence

from aocones.core.errors import RegistrationError
from aocones.core.image import Image
from aocones.io.counted import counted_image
from aocones.io.records import Record
from aocones.io.results import Results
from aocones.study.edits import current_detection
from aocones.study.timeline import Moment, timelines
from aocones.visits.change import Change, measure_change
from aocones.visits.register import Visit
from aocones.visits.repeatability import FEWEST_REPEATS, Repeatability, from_repeats


class Follower:
    def __init__(self, results: Results, records: Sequence[Record], as_pair: bool) -> None:
        self._results, self._records = results, records
        if as_pair:
            self.eyes = [[Moment(row, row, None) for row in range(len(records))]]
        else:
            self.eyes = timelines([record.entry.columns for record in records])

    def visit(self, moment: Moment) -> Visit:
        record = self._records[moment.row]
        found, _ = current_detection(self._results.folder, record, self._results.noted("grader"))
        image = counted_image(record) if found.areas.cell == 1 else None
        return Visit(found, image.pixels if isinstance(image, Image) else None)

    def follow(self, eye: Sequence[Moment]) -> tuple[dict[Moment, list[tuple[Moment, Change]]], dict[Moment, str]]:
        """Each place's first image, with the later ones that show it; and why a later image has no earlier match."""
        firsts: dict[Moment, Visit] = {}
        followed: dict[Moment, list[tuple[Moment, Change]]] = {}
        unmatched: dict[Moment, str] = {}
        for moment in eye:
            visit, found, reason = self.visit(moment), [], ""
            for first, earlier in firsts.items():
                try:
                    found.append((first, measure_change(earlier, visit)))
                except RegistrationError as error:
                    reason = str(error)
            # An image of the same day is a repeat only if it is of the same field, and not a neighbouring one.
            found = [
                (first, change)
                for first, change in found
                if first.time < moment.time or change.count_before > visit.found.count / 3
            ]
            if found:
                first, change = max(found, key=lambda pair: (pair[0].time < moment.time, pair[1].count_before))
                followed[first].append((moment, change))
            else:
                firsts[moment], followed[moment] = visit, []
                unmatched |= {moment: reason} if moment.time > eye[0].time else {}
        return followed, unmatched

    def own_repeatability(self) -> Repeatability | None:
        repeats = []
        for eye in self.eyes:
            for time in dict.fromkeys(moment.time for moment in eye):
                if len(day := [moment for moment in eye if moment.time == time]) > 1:
                    pairs = (change for later in self.follow(day)[0].values() for _, change in later)
                    repeats += [(change.density_change_percent, change.count_before) for change in pairs]
        if len(repeats) < FEWEST_REPEATS:
            return None
        percents, cones = zip(*repeats, strict=True)
        return from_repeats(percents, cones, f"this study's own, from {len(repeats)} same-day repeats")
