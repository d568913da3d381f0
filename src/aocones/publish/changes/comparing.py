"""Comparing the visits of every eye in a results folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aocones.core.types import Array, Progress
from aocones.core.version import VERSION
from aocones.formats.files import sha256
from aocones.formats.layout import COMPARISONS
from aocones.formats.tables.writing import Row, encode_numbers, encode_table
from aocones.manifest.timeline import Moment
from aocones.publish.changes.comparisons import NOT_REGISTERED, ChangeFigures, Comparison, Comparisons, Darkening
from aocones.publish.changes.matching import EyeSeries, VisitMatcher
from aocones.publish.changes.text import describe_change
from aocones.publish.pictures.backdrop import backdrop
from aocones.publish.pictures.change import change_pictures
from aocones.results.marks import version_of_marks
from aocones.results.pixels import is_missing
from aocones.results.records import Record
from aocones.results.run import Run
from aocones.results.writer import ResultsWriter
from aocones.visits.change import Change, Verdict
from aocones.visits.rate import Rate, rate_per_year
from aocones.visits.repeatability import FEWEST_REPEATS, GIVEN, Repeatability, from_repeats

_DAYS_A_YEAR = 365.25


def compare_records(
    folder: Path, records: Sequence[Record], run: Run, as_pair: bool, writer: ResultsWriter | None, progress: Progress
) -> Comparisons:
    """With a `writer`, each pair's cones and pictures are written too.

    Without one, the stored results are used as long as nothing that they rest on has changed.
    `as_pair` takes the records in their order, and reads no columns.
    """
    states = [(each.fingerprint, is_missing(each), version_of_marks(folder, each, run.grader)) for each in records]
    basis = sha256(ascii((VERSION, run.comparison, states)).encode())
    with suppress(OSError, ValueError):
        if (
            not writer
            and (stored := Comparisons.model_validate(json.loads((folder / COMPARISONS).read_bytes()))).basis == basis
        ):
            return stored

    matcher, pairs = VisitMatcher(folder, records, run.grader, as_pair), list[Comparison]()
    repeats = tuple(
        replace(
            _between(records[best.row], records[other.row], change.verdict, change.doubt),
            figures=ChangeFigures.of(change),
        )
        for best, other, change in matcher.repeats()
    )
    percent = run.comparison and run.comparison.repeatability
    repeatability = Repeatability(percent, GIVEN) if percent else _own_repeatability(repeats)
    for done, eye in enumerate(matcher.eyes, 1):
        if eye and eye[0].time < eye[-1].time:
            pairs += _compare_eye(matcher.follow(eye), records, repeatability, writer)
        progress("Comparing eyes", done, len(matcher.eyes))
    comparisons = Comparisons(basis=basis, pairs=tuple(pairs), repeats=repeats, repeatability=repeatability)
    if writer:
        writer.write(COMPARISONS, json.dumps(comparisons.model_dump()).encode())
    return comparisons


def _own_repeatability(repeats: Sequence[Comparison]) -> Repeatability | None:
    """None if too few of the repeats are good enough."""
    good = [each.figures for each in repeats if each.figures and each.verdict != Verdict.CANNOT_TELL]
    if len(good) < FEWEST_REPEATS:
        return None
    percents = [each.density_change_percent for each in good]
    cones = [each.seen_at_both + each.only_before for each in good]
    return from_repeats(percents, cones, f"this study's own, from {len(good)} same-day repeats")


def _compare_eye(
    series: EyeSeries, records: Sequence[Record], repeatability: Repeatability | None, writer: ResultsWriter | None
) -> Iterator[Comparison]:
    for first, others in series.places.items():
        later = [(at, replace(each, repeatability=repeatability)) for at, each in others if at.time > first.time]
        for (moment, change), (years, rate) in zip(later, _timings(first, later), strict=True):
            before, after = records[first.row], records[moment.row]
            comparison = _between(before, after, change.verdict, describe_change(change))
            if writer:
                _write_files(writer, comparison, before, after, change)
            yield replace(
                comparison, figures=ChangeFigures.of(change), years=years, rate=rate, darkening=Darkening.of(change)
            )
    for each in series.unmatched:
        verdict = Verdict.CANNOT_TELL if each.is_poor else NOT_REGISTERED
        yield _between(
            records[each.earlier.row] if each.earlier else None, records[each.moment.row], verdict, each.reason
        )


def _timings(first: Moment, later: Sequence[tuple[Moment, Change]]) -> list[tuple[float | None, Rate | None]]:
    """For each later image, the years since the first. The best image of the last visit also gets the rate."""
    years = [(at.day - first.day).days / _DAYS_A_YEAR for at, _ in later if at.day and first.day]
    if not years:
        return [(None, None)] * len(later)
    rate, last = rate_per_year([change for _, change in later], years), years.index(max(years))
    return [(each, rate if at == last else None) for at, each in enumerate(years)]


def _between(before: Record | None, after: Record, verdict: str, message: str) -> Comparison:
    return Comparison(
        before.entry.label if before else None, after.entry.label, after.stem, after.entry.who, str(verdict), message
    )


def _write_files(writer: ResultsWriter, comparison: Comparison, before: Record, after: Record, change: Change) -> None:
    lists = {"both": change.seen_at_both, "only_before": change.only_before, "only_after": change.only_after}
    cones = _labelled(lists)
    pixels = backdrop(writer.folder, before, change.before.pixels), backdrop(writer.folder, after, change.after.pixels)
    files = {"cones": b"x,y,seen\n" + cones, "patches": _patch_table(change), **change_pictures(change, *pixels)}
    if change.went_dark is not None and change.lit_up is not None:
        files["darkening"] = b"x,y,change\n" + _labelled({"went_dark": change.went_dark, "lit_up": change.lit_up})
    writer.write_all({comparison.file(kind): content for kind, content in files.items()})


def _labelled(lists: Mapping[str, Array]) -> bytes:
    """Rows of x, y and the name of their list."""
    return b"".join(encode_numbers(xy).replace(b"\n", f",{name}\n".encode()) for name, xy in lists.items())


def _patch_table(change: Change) -> bytes:
    kinds = {"lost": change.lost_patches, "unsettled": change.unsettled_patches}
    columns = ("state", "x", "y", "cones", "area_px", "area_mm2")
    rows: list[Row] = [
        dict(zip(columns, (kind, each.x, each.y, each.cones, each.area_px, change.in_mm2(each.area_px)), strict=True))
        for kind, patches in kinds.items()
        for each in patches
    ]
    return encode_table(rows) if rows else f"{','.join(columns)}\n".encode()
