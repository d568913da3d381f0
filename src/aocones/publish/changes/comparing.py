"""Comparing the visits of every eye in a results folder. An eye that nothing has touched keeps its stored results."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from aocones.core.errors import AOConesError
from aocones.core.types import Attempts, Progress, attempt_here
from aocones.formats.layout import COMPARISONS
from aocones.manifest.timeline import Moment, timelines
from aocones.publish.changes.comparisons import Comparisons, EyeChanges, EyeRepeats
from aocones.publish.changes.eye_tasks import EyeImages, EyeTask
from aocones.publish.current import ImageResult
from aocones.results.run import Run
from aocones.results.settings import CompareSettings, windows_of
from aocones.results.writer import ResultsWriter
from aocones.visits.balance import Verdict
from aocones.visits.repeatability import FEWEST_REPEATS, GIVEN, Repeatability, from_repeats

_SECONDS_BETWEEN_SAVES = 20
"""The most comparing that is lost when a run is killed, beside that of the eyes in hand."""


def compare_images(
    folder: Path,
    images: Sequence[ImageResult],
    run: Run,
    as_pair: bool,
    writer: ResultsWriter | None,
    progress: Progress,
    attempts: Attempts = attempt_here,
) -> Comparisons:
    """With a `writer`, the files of each pair and each eye are written too. `attempts` can send eyes elsewhere.

    `as_pair` takes the images in their order, and reads no columns.
    """
    settings, (known_repeats, known_changes) = run.comparison or CompareSettings(), _stored(folder)
    settings = settings.model_copy(update={"sampling": settings.sampling or windows_of(run.sampling)})
    eyes = [
        EyeImages(folder.absolute(), {each.row: images[each.row] for each in moments}, moments, run.grader, as_pair)
        for moments in _timelines(images, as_pair)
    ]
    repeats = {eye: known_repeats.get(eye.basis) or EyeRepeats(eye.basis, ()) for eye in eyes}
    new = [eye for eye in eyes if eye.basis not in known_repeats and eye.has_repeats]
    for eye, found in _each(EyeImages.repeats, new, attempts, partial(progress, "Comparing repeats")):
        repeats[eye] = EyeRepeats("", ()) if isinstance(found, AOConesError) else found
    given = settings.repeatability
    limit = Repeatability(given, GIVEN) if given else _own_repeatability(list(repeats.values()))

    tasks = [EyeTask.of(eye, limit, settings, writer is not None) for eye in eyes if eye.has_later_visit]
    stored = {task: known_changes.get(task.basis) for task in tasks}
    changes = {
        task: each for task, each in stored.items() if each and (not writer or all(map(writer.keep, each.files)))
    }

    def so_far() -> Comparisons:
        comparisons = Comparisons(
            repeats_by_eye=tuple(repeats.values()),
            changes_by_eye=tuple(changes[task] for task in tasks if task in changes),
            alone=tuple(label for eye in eyes if not eye.has_later_visit for label in eye.labels),
            repeatability=limit,
        )
        if writer:
            writer.write(COMPARISONS, json.dumps(comparisons.model_dump()).encode())
            writer.save()
        return comparisons

    waiting, saved = [task for task in tasks if task not in changes], time.monotonic()
    for task, followed in _each(EyeTask.follow, waiting, attempts, partial(progress, "Comparing eyes")):
        changes[task], files = (task.failed(followed), {}) if isinstance(followed, AOConesError) else followed
        if writer:
            writer.write_all(files)
        if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
            _, saved = so_far(), time.monotonic()
    return so_far()


def _timelines(images: Sequence[ImageResult], as_pair: bool) -> list[list[Moment]]:
    if as_pair:
        return [[Moment(row, row, None) for row in range(len(images))]]
    return timelines([each.record.entry.columns for each in images])


def _each[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], attempts: Attempts, progress: Callable[[int, int], None]
) -> Iterator[tuple[Task, Result | AOConesError]]:
    """A single task is not worth starting a worker."""
    if tasks:
        progress(0, len(tasks))
    for done, outcome in enumerate(attempts(work, tasks) if len(tasks) > 1 else attempt_here(work, tasks), 1):
        yield outcome
        progress(done, len(tasks))


def _stored(folder: Path) -> tuple[Mapping[str, EyeRepeats], Mapping[str, EyeChanges]]:
    """What an earlier run worked out, by its basis. There is none if the file is missing or of another form."""
    with suppress(OSError, ValueError):
        stored = Comparisons.model_validate(json.loads((folder / COMPARISONS).read_bytes()))
        return {each.basis: each for each in stored.repeats_by_eye}, {
            each.basis: each for each in stored.changes_by_eye
        }
    return {}, {}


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
