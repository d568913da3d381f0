"""Comparing the visits of every eye in a results folder. An eye that nothing has touched keeps its stored results."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aocones.core.types import Progress
from aocones.core.version import VERSION
from aocones.formats.files import sha256
from aocones.formats.layout import COMPARISONS
from aocones.manifest.timeline import Moment
from aocones.publish.changes.comparisons import ChangeFigures, Comparison, Comparisons, EyeChanges, EyeRepeats
from aocones.publish.changes.following import EyeFollower
from aocones.publish.changes.matching import VisitMatcher
from aocones.publish.current import ImageResult
from aocones.results.pixels import is_missing
from aocones.results.run import Run
from aocones.results.settings import CompareSettings, windows_of
from aocones.results.writer import ResultsWriter
from aocones.visits.balance import Verdict
from aocones.visits.repeatability import FEWEST_REPEATS, GIVEN, Repeatability, from_repeats


def compare_images(
    folder: Path,
    images: Sequence[ImageResult],
    run: Run,
    as_pair: bool,
    writer: ResultsWriter | None,
    progress: Progress,
) -> Comparisons:
    """With a `writer`, the files of each pair and each eye are written too.

    `as_pair` takes the images in their order, and reads no columns.
    """
    settings, (known_repeats, known_changes) = run.comparison or CompareSettings(), _stored(folder)
    settings = settings.model_copy(update={"sampling": settings.sampling or windows_of(run.sampling)})
    matcher, repeats = VisitMatcher(folder, [each.record for each in images], run.grader, as_pair), []
    for done, eye in enumerate(matcher.eyes, 1):
        basis = _hash(VERSION, as_pair, [_state(images[moment.row]) for moment in eye])
        repeats.append(known_repeats.get(basis) or EyeRepeats(basis, tuple(_repeats(matcher, eye))))
        progress("Comparing repeats", done, len(matcher.eyes))
    limit = Repeatability(settings.repeatability, GIVEN) if settings.repeatability else _own_repeatability(repeats)

    changes, alone = [], list[str]()
    for done, (eye, own) in enumerate(zip(matcher.eyes, repeats, strict=True), 1):
        if eye and eye[0].time < eye[-1].time:
            drawn = [each for each in settings.drawn if any(each.is_on(images[moment.row].record) for moment in eye)]
            for_eye = settings.model_copy(update={"drawn": tuple(drawn)})
            basis = _hash(own.basis, limit, for_eye)
            known = known_changes.get(basis)
            if not (known and (writer is None or all(map(writer.keep, known.files)))):
                known = EyeFollower(folder, images, matcher, limit, for_eye, writer).follow(eye, basis)
            changes.append(known)
        else:
            alone += [images[moment.row].record.entry.label for moment in eye]
        progress("Comparing eyes", done, len(matcher.eyes))
    comparisons = Comparisons(
        repeats_by_eye=tuple(repeats), changes_by_eye=tuple(changes), alone=tuple(alone), repeatability=limit
    )
    if writer:
        writer.write(COMPARISONS, json.dumps(comparisons.model_dump()).encode())
    return comparisons


def _stored(folder: Path) -> tuple[Mapping[str, EyeRepeats], Mapping[str, EyeChanges]]:
    """What an earlier run worked out, by its basis. There is none if the file is missing or of another form."""
    with suppress(OSError, ValueError):
        stored = Comparisons.model_validate(json.loads((folder / COMPARISONS).read_bytes()))
        return {each.basis: each for each in stored.repeats_by_eye}, {
            each.basis: each for each in stored.changes_by_eye
        }
    return {}, {}


def _state(image: ImageResult) -> tuple[object, ...]:
    """All that a comparison takes from an image."""
    record, mapped = image.record, image.measurements.map
    places = mapped and (mapped.fovea, [each.centre for each in mapped.windows])
    return (
        record.fingerprint,
        record.stem,
        record.entry.label,
        record.entry.columns,
        is_missing(record),
        image.marks_version,
        places,
    )


def _hash(*parts: object) -> str:
    return sha256(ascii(parts).encode())


def _repeats(matcher: VisitMatcher, eye: Sequence[Moment]) -> list[Comparison]:
    return [
        replace(Comparison.between(best, other, change.verdict, change.doubt), figures=ChangeFigures.of(change))
        for best, other, change in matcher.repeats(eye)
    ]


def _own_repeatability(eyes: Sequence[EyeRepeats]) -> Repeatability | None:
    """None if too few of the repeats are good enough."""
    good = [
        each.figures for eye in eyes for each in eye.repeats if each.figures and each.verdict != Verdict.CANNOT_TELL
    ]
    if len(good) < FEWEST_REPEATS:
        return None
    percents = [each.density_change_percent for each in good]
    cones = [each.seen_at_both + each.only_before for each in good]
    return from_repeats(percents, cones, f"this study's own, from {len(good)} same-day repeats")
