"""Agreement between graders who corrected the same images apart: in their marks, their areas and their rejections."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.core.scale import area_mm2
from aocones.core.window import Window
from aocones.detection.peaks import REACH
from aocones.evaluation.matching import Match, match
from aocones.results.grading.edits import Edits
from aocones.results.grading.verdicts import FINISHED, moves_in
from aocones.results.marks import stands_for_its_pair
from aocones.results.places import FrozenPlaces, windows_after
from aocones.results.records import Record
from aocones.results.run import read_records, read_run
from aocones.results.settings import MapSettings
from aocones.study.evaluation.grader_trials import GradedTwice, GraderTrial, OwnFigures


@dataclass(frozen=True, eq=False)
class _Work:
    """One grader's, on one image. Each window has its place and its review."""

    review: str
    windows: Mapping[str, tuple[Window, str]]
    found: Detection | None = None


def compare_graders(results: Path, border: int) -> list[GraderTrial]:
    """For each two graders who finished anything in common, a trial of whole images and one of windows."""
    all_edits = [Edits(results, each) for each in read_records(results) if stands_for_its_pair(results, each)]
    graders = sorted({log.grader.casefold() for each in all_edits for log in each.logs() if not log.adjudicates})
    parts: dict[tuple[str, str, bool], list[GradedTwice]] = defaultdict(list)
    sampling = read_run(results).sampling
    for edits in all_edits:
        work = _work_on(edits, sampling)
        untouched = _Work("", {name: (window, "") for name, window in windows_after([], edits).items()})
        for first, second in combinations(graders, 2):
            both = work.get(first, untouched), work.get(second, untouched)
            for part in _parts(edits.record, (first, second), both, border):
                parts[first, second, bool(part.window)].append(part)
    trials = [
        GraderTrial.of(f"{'windows' if are_windows else 'marks'} of {first}", second, own, are_windows)
        for (first, second, are_windows), own in sorted(parts.items())
    ]
    busy = {(first, second) for (first, second, _), own in parts.items() if any(each.is_finished for each in own)}
    if not busy:
        raise InputError(f"{results}: nothing has been finished by two graders; each reviews under their own `grader`")
    return [trial for trial, key in zip(trials, sorted(parts), strict=True) if key[:2] in busy]


def _work_on(edits: Edits, sampling: MapSettings | None) -> dict[str, _Work]:
    work, places = {}, None
    for log in edits.logs():
        if not log.adjudicates:
            grading = edits.replay(log)
            places = places or (sampling and FrozenPlaces(edits.record, edits.origin, grading.start, sampling))
            windows = places.after(moves_in(grading.standing)).windows if places else {}
            reviews = {name: (window, grading.review_of_window(window).review) for name, window in windows.items()}
            work[log.grader.casefold()] = _Work(grading.review, reviews, grading.detection(edits.record.um_per_px))
    return work


def _parts(record: Record, graders: tuple[str, str], both: tuple[_Work, _Work], border: int) -> Iterator[GradedTwice]:
    """A montage that is graded by its windows is not a part itself, unless a grader gave a verdict on all of it."""
    names = list(dict.fromkeys(name for each in both for name in each.windows))
    if not names or any(each.review in FINISHED for each in both):
        part = GradedTwice(record.entry, "", graders, (both[0].review, both[1].review))
        yield _compared(part, record, both, Window.of(record.shape), border)
    for name in names:
        (window, review), (other, other_review) = (each.windows.get(name, (None, "")) for each in both)
        part = GradedTwice(record.entry, name, graders, (review, other_review))
        if part.is_finished and not (window and other and np.allclose(window.centre, other.centre, rtol=0, atol=0.5)):
            yield replace(part, is_apart=True)
        else:
            yield _compared(part, record, both, window, 0) if window else part


def _compared(part: GradedTwice, record: Record, both: tuple[_Work, _Work], window: Window, border: int) -> GradedTwice:
    first, second = (each.found for each in both)
    if not (first and second and part.reviews == ("accepted", "accepted")):
        return part
    one, other = first.areas.within(window), second.areas.within(window)
    shared = one.gradable & other.gradable
    alike = one.imaged & (one.gradable == other.gradable) & (one.unsettled == other.unsettled)
    imaged = max(int(one.imaged.sum()), 1)
    return replace(
        part,
        own=(_own_figures(first, window), _own_figures(second, window)),
        area_agreement=int(alike.sum()) / imaged,
        shared_fraction=int(shared.sum()) / imaged,
        match=_match(first, second, window if part.window else None, border) if shared.any() else None,
    )


def _own_figures(found: Detection, window: Window) -> OwnFigures:
    count = int(np.count_nonzero(window.holds(found.points.xy)))
    return OwnFigures(count, found.areas.coverage_of(window), found.points.um_per_px)


def _match(first: Detection, second: Detection, window: Window | None, border: int) -> Match:
    """Of the marks in the retina that both call gradable. Those just outside a `window` can pair with those in it."""
    marks, others = (a.points.xy[b.areas.gradable_at(a.points.xy)] for a, b in ((first, second), (second, first)))
    shape, um_per_px = first.points.shape, first.points.um_per_px
    shared = Areas(first.areas.imaged, first.areas.gradable & second.areas.gradable, cell=first.areas.cell)
    if window:
        border, shape = REACH, (round(window.height) + 2 * REACH, round(window.width) + 2 * REACH)
        corner = np.array([window.left, window.top]) + 0.5 - REACH
        marks, others = ((xy - corner)[Window.of(shape).holds(xy - corner)] for xy in (marks, others))
    elif min(shape) > 2 * border:
        window = Window(border - 0.5, border - 0.5, shape[1] - border - 0.5, shape[0] - border - 0.5)
    area = area_mm2(shared.coverage_of(window).gradable_px, um_per_px) if window and um_per_px else None
    return replace(match(Points(marks, shape, um_per_px), others, border=border), area_mm2=area or None)
