"""Counting a list of images into a results folder, going on from whatever an earlier run finished."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

# Loaded from deep in the imports below, it takes 0.1 s longer, as Python keeps freeing and regrowing its stack.
import scipy.spatial  # noqa: F401

from aocones.core.errors import InputError, SettingsError
from aocones.core.threads import core_count
from aocones.core.types import AnyPath, Attempts, Progress, attempt_here, no_progress, one_by_one
from aocones.formats.layout import AREAS, CHANGES, PROFILES, TABLES
from aocones.manifest.entry import Entry
from aocones.manifest.montages import stitched_montage
from aocones.manifest.pairs import Partner, find_dark_fields, find_partners
from aocones.manifest.timeline import is_pair
from aocones.publish.export import withdraw_export
from aocones.publish.findings import require_group
from aocones.publish.outputs import publish
from aocones.publish.study import Study
from aocones.results.earlier import EarlierResults
from aocones.results.grading.carrying import carry_edits
from aocones.results.grading.edits import Edits
from aocones.results.records import UNFINISHED, Failure, Record, encode_record, read_record, with_way_to_image
from aocones.results.run import PendingImage
from aocones.results.saved_norm import SavedNorm
from aocones.results.settings import CompareSettings, MapSettings
from aocones.results.writer import Call, ResultsWriter
from aocones.study.analyse import Analysis
from aocones.study.executors import Runner, WorkerDiedError, open_runner
from aocones.study.results import Results
from aocones.study.settings import CountSettings, WorkerSettings
from aocones.study.tasks import Task, attempt, is_huge, list_tasks, output_stems

_BYTES_A_WORKER = 4_000_000
"""About how much is counted in the time that a process takes to start."""
_BYTES_AN_IMAGE = 30_000
"""The overhead of one image, as the bytes that are counted in the same time."""
_BYTES_A_MAP = 1_000_000
"""The same for drawing an image's maps, which takes about as long however small it is."""


@dataclass(frozen=True)
class Batch:
    """What a count does, beside which images it does it to."""

    command: str
    settings: CountSettings
    controls: str | None = None
    mapping: MapSettings | None = None
    comparison: CompareSettings | None = None
    separately: bool = False
    """Whether to count the two images of a pair each by itself."""
    norm: SavedNorm | None = None
    failed: Sequence[Failure] = ()
    """Inputs that gave no image to count. Their rows come last."""


def run_batch(
    batch: Batch, inputs: Sequence[Path], entries: Sequence[Entry], output: AnyPath, progress: Progress
) -> Results:
    """Writes each image's files, and then the tables and the report. `entries` are the images of `inputs`."""
    settings, running = batch.settings, batch.settings.running
    require_group(batch.controls, (entry.columns for entry in entries))
    has_points = any(entry.points for entry in entries)
    if settings.marks.use_points and not has_points:
        raise SettingsError(
            "no marks found; give a manifest with a points column, or put a points file beside each image"
        )
    identity = settings.model.card.identity if settings.model else None
    call = Call(batch.command, inputs, (settings.scaling.settings, settings.marks), identity)
    with (
        open_runner(worker_count(running, entries, is_mapped=bool(batch.mapping)), running.scheduler) as runner,
        ResultsWriter(output, call) as writer,
    ):
        uncarried = carry_edits(entries, writer.folder)
        study = _count(batch, entries, writer, runner, progress)
    notes = (*writer.notes, *uncarried)
    if has_points and settings.model and (batch.mapping or batch.comparison):
        notes += (
            "The cones were detected anew. To start from the marks in the images' points files, add `use_points`.",
        )
    return Results.of(writer.folder, study, notes)


def worker_count(running: WorkerSettings, entries: Sequence[Entry], *, is_mapped: bool = False) -> int:
    """As many as were asked for. Otherwise one per core, if there is work enough to repay starting them."""
    if running.workers or running.device != "cpu":
        return min(running.workers or 1, len(entries))
    overhead = _BYTES_AN_IMAGE + is_mapped * _BYTES_A_MAP
    work = sum(overhead + entry.image.stat().st_size for entry in entries if entry.image.is_file())
    return max(1, min(core_count(), len(entries) // 2, work // _BYTES_A_WORKER))


def _count(batch: Batch, entries: Sequence[Entry], writer: ResultsWriter, runner: Runner, progress: Progress) -> Study:
    stems, earlier = output_stems(entries), EarlierResults(writer)
    dark_fields = find_dark_fields(entries)
    outcomes: list[Record | Failure] = [
        Failure.of_dark_field(entry) if row in dark_fields else Failure.of(entry, UNFINISHED)
        for row, entry in enumerate(entries)
    ]
    outcomes += batch.failed
    pending = [
        PendingImage(stem, "", each)
        for stem, each in zip_longest(stems, outcomes, fillvalue="")
        if isinstance(each, Failure)
    ]
    placed = [entry.absolute() if runner.is_cluster else entry for entry in entries]
    wanted, tasks = {row: entry for row, entry in enumerate(placed) if row not in dark_fields}, []
    for task in list_tasks(wanted, stems, _partners(batch, placed, stems, writer), batch.settings, batch.mapping):
        stored = [_stored(stem, writer) for _, _, stem in task.listed]
        finished = [
            each for each in stored if each and writer.claim_files(each) and each.fingerprint == task.fingerprint
        ]
        for row in task.rows:
            pending[row] = pending[row]._replace(fingerprint=task.fingerprint)
        if len(finished) < len(task.rows):
            tasks.append(task)
        else:
            for row, record in zip(task.rows, finished, strict=True):
                outcomes[row] = record
        progress("Checking", task.rows[0] + 1, len(entries))

    # From here on the folder is this run's, even if it is killed: no later report can mix in an earlier run's rows.
    done = len(entries) - sum(len(task.rows) for task in tasks)
    writer.already_finished = done - len(dark_fields)
    writer.run = replace(writer.run, pending=tuple(pending), killed_count=None, controls=batch.controls)
    writer.run = replace(writer.run, sampling=batch.mapping, comparison=batch.comparison, norm=batch.norm)
    writer.save()
    attempts: Attempts = attempt_here
    try:
        if tasks:
            progress("Counting", done, len(entries))
            is_remade = {PROFILES: batch.mapping is not None, CHANGES: batch.comparison is not None}
            for name in TABLES:
                writer.drop(name, quietly=is_remade.get(name, True))
            withdraw_export(writer)
        earlier.keep_all_but({stems[row] for row in wanted})
        for task, results in _run(tasks, batch, runner, progress):
            for (row, _, stem), result in zip(task.listed, results, strict=True):
                _make_room(_stored(stem, writer), result, writer, earlier)
                outcomes[row] = result if isinstance(result, Failure) else _store(task, result, writer)
            progress("Counting", done := done + len(task.rows), len(entries))
        if _has_chosen_workers(batch) or not any(map(is_huge, entries)):
            attempts = runner.run
    finally:
        # After an interruption too, so that what was finished can be used.
        images = tuple(each.stem if isinstance(each, Record) else each for each in outcomes)
        writer.run = replace(writer.run, images=images, pending=None)
        study = publish(outcomes, writer, progress, attempts)
    return study


def _partners(
    batch: Batch, entries: Sequence[Entry], stems: Sequence[str], writer: ResultsWriter
) -> dict[int, Partner]:
    """Only the default method reads pairs. Two images that are given to be compared are two visits.

    An image that a grader rejected while it stood alone has no say in its partner's cones.
    """

    def was_rejected(row: int | None) -> bool:
        record = None if row is None else _stored(stems[row], writer)
        edits = record and Edits(writer.folder, record)
        log = edits and edits.log_for_tables(writer.run.grader)
        return bool(edits and log and log.review == "rejected" and not edits.origin.pairing)

    if batch.separately or not (batch.settings.model and batch.settings.model.grades):
        return {}
    are_visits = batch.comparison and is_pair([entry.columns for entry in entries])
    return {
        row: each
        for row, each in find_partners(entries).items()
        if not (are_visits and each.row is not None) and not was_rejected(row) and not was_rejected(each.row)
    }


def _run(
    tasks: Sequence[Task], batch: Batch, runner: Runner, progress: Progress
) -> Iterator[tuple[Task, list[Analysis | Failure]]]:
    """A huge montage stays in this process: several at once would fill the memory, and a cluster takes its bands.

    A stitched one has no bands to count, so it goes to any workers that were asked for.
    """

    def stays(entry: Entry) -> bool:
        return is_huge(entry) and not (_has_chosen_workers(batch) and stitched_montage(entry.image))

    huge = {task.rows for task in tasks if any(stays(each.entry) for each in task.images)}
    work = partial(attempt, batch.settings, batch.mapping)
    here_or_there = partial(work, progress if type(runner) is Runner else no_progress, one_by_one)
    for task, results in runner.run(here_or_there, (task for task in tasks if task.rows not in huge)):
        yield task, task.failed(results) if isinstance(results, WorkerDiedError) else results
    for task in (task for task in tasks if task.rows in huge):
        yield task, work(progress, runner.map if runner.is_cluster else one_by_one, task)


def _has_chosen_workers(batch: Batch) -> bool:
    return bool(batch.settings.running.workers or batch.settings.running.scheduler)


def _make_room(old: Record | None, new: Analysis | Failure, writer: ResultsWriter, earlier: EarlierResults) -> None:
    """Keeps the results that had this name, unless they are of the same pixels. Then only what is not remade goes."""
    if old and isinstance(new, Analysis) and new.record.pixels_sha256 == old.pixels_sha256:
        for name in old.files.keys() - new.files.keys():
            writer.drop(name, quietly=name.startswith(AREAS))
    elif old:
        earlier.keep(old)


def _store(task: Task, analysis: Analysis, writer: ResultsWriter) -> Record:
    """The record is written last, so that one on disk vouches for the files that it lists."""
    writer.write_all(analysis.files)
    update = {"fingerprint": task.fingerprint, "files": {name: writer.hash_of(name) for name in analysis.files}}
    record = with_way_to_image(analysis.record.model_copy(update=update), writer.folder)
    writer.write_all(encode_record(record))
    return record


def _stored(stem: str, writer: ResultsWriter) -> Record | None:
    """The record that an earlier run left under this name."""
    with suppress(InputError):
        return read_record(writer.folder, stem)
    return None
