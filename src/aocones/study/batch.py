"""Counting a list of images into a results folder, going on from whatever an earlier run finished."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

# Loaded from deep in the imports below, it takes 0.1 s longer, as Python keeps freeing and regrowing its stack.
import scipy.spatial  # noqa: F401

from aocones.core.errors import InputError, SettingsError
from aocones.core.threads import core_count
from aocones.core.types import AnyPath, Progress, Spread, no_progress, one_by_one
from aocones.core.version import VERSION
from aocones.formats.files import sha256
from aocones.formats.images.reading import is_read_in_bands
from aocones.formats.layout import AREAS, CHANGES, PROFILES, TABLES
from aocones.manifest.entry import Entry
from aocones.publish.export import withdraw_export
from aocones.publish.findings import require_group
from aocones.publish.outputs import publish
from aocones.publish.study import Study
from aocones.results.earlier import EarlierResults
from aocones.results.grading.carrying import carry_edits
from aocones.results.records import UNFINISHED, Failure, Record, encode_record, read_record, with_way_to_image
from aocones.results.run import FORMAT_VERSION, PendingImage
from aocones.results.settings import CompareSettings, MapSettings
from aocones.results.tile_counts import cones_file_of
from aocones.results.writer import Call, ResultsWriter
from aocones.study.analyse import Analysis, analyse
from aocones.study.executors import Runner, WorkerDiedError, open_runner
from aocones.study.results import Results
from aocones.study.settings import CountSettings

_LONGEST_STEM_BYTES = 200
"""File systems allow 255, which leaves room for a tag and an ending."""
_BYTES_A_WORKER = 4_000_000
"""About how much is counted in the time that a process takes to start."""
_BYTES_AN_IMAGE = 30_000
"""The overhead of one image, as the bytes that are counted in the same time."""


@dataclass(frozen=True)
class Batch:
    """What a count does, beside which images it does it to."""

    command: str
    settings: CountSettings
    controls: str | None = None
    mapping: MapSettings | None = None
    comparison: CompareSettings | None = None


@dataclass(frozen=True)
class _Task:
    row: int
    entry: Entry
    stem: str
    fingerprint: str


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
    workers = min(running.workers or (usual_workers(entries) if running.device == "cpu" else 1), len(entries))
    identity = settings.model.card.identity if settings.model else None
    call = Call(batch.command, inputs, (settings.scaling.settings, settings.marks), identity)
    with open_runner(workers, running.scheduler) as runner, ResultsWriter(output, call) as writer:
        uncarried = carry_edits(entries, writer.folder)
        study = _count(batch, entries, writer, runner, progress)
    notes = (*writer.notes, *uncarried)
    if has_points and settings.model and (batch.mapping or batch.comparison):
        notes += (
            "The cones were detected anew. To start from the marks in the images' points files, add `use_points`.",
        )
    return Results.of(writer.folder, study, notes)


def usual_workers(entries: Sequence[Entry]) -> int:
    """One per core, if there is work enough to repay starting them."""
    work = sum(_BYTES_AN_IMAGE + entry.image.stat().st_size for entry in entries if entry.image.is_file())
    return max(1, min(core_count(), len(entries) // 2, work // _BYTES_A_WORKER))


def _count(batch: Batch, entries: Sequence[Entry], writer: ResultsWriter, runner: Runner, progress: Progress) -> Study:
    stems, earlier = output_stems(entries), EarlierResults(writer)
    outcomes: list[Record | Failure] = []
    pending, tasks = [], []
    for row, (entry, stem) in enumerate(zip(entries, stems, strict=True)):
        task = _Task(row, entry.absolute() if runner.is_cluster else entry, stem, _fingerprint(entry, batch))
        pending.append(PendingImage(stem, task.fingerprint, Failure.of(entry, UNFINISHED)))
        record = _stored(task, writer)
        if record and writer.claim_files(record) and record.fingerprint == task.fingerprint:
            outcomes.append(record)
        else:
            outcomes.append(pending[-1].failure)
            tasks.append(task)
        progress("Checking", row + 1, len(entries))

    # From here on the folder is this run's, even if it is killed: no later report can mix in an earlier run's rows.
    writer.already_finished = finished = len(entries) - len(tasks)
    writer.run = replace(writer.run, pending=tuple(pending), killed_count=None, controls=batch.controls)
    writer.run = replace(writer.run, sampling=batch.mapping, comparison=batch.comparison)
    writer.save()
    try:
        if tasks:
            is_remade = {PROFILES: batch.mapping is not None, CHANGES: batch.comparison is not None}
            for name in TABLES:
                writer.drop(name, quietly=is_remade.get(name, True))
            withdraw_export(writer)
        earlier.keep_all_but(set(stems))
        for done, (task, outcome) in enumerate(_run(tasks, batch, runner, progress), finished + 1):
            _make_room(_stored(task, writer), outcome, writer, earlier)
            outcomes[task.row] = outcome if isinstance(outcome, Failure) else _store(task, outcome, writer)
            progress("Counting", done, len(entries))
    finally:
        # After an interruption too, so that what was finished can be used.
        images = tuple(each.stem if isinstance(each, Record) else each for each in outcomes)
        writer.run = replace(writer.run, images=images, pending=None)
        study = publish(outcomes, writer, progress)
    return study


def _run(
    tasks: Sequence[_Task], batch: Batch, runner: Runner, progress: Progress
) -> Iterator[tuple[_Task, Analysis | Failure]]:
    """A huge montage stays in this process: several at once would fill the memory, and a cluster takes its bands."""
    huge = {task.row for task in tasks if task.entry.layers or is_read_in_bands(task.entry.image)}
    attempt = partial(_attempt, batch, progress if type(runner) is Runner else no_progress, one_by_one)
    for task, outcome in runner.run(attempt, (task for task in tasks if task.row not in huge)):
        yield (
            task,
            Failure.of(task.entry, f"{task.entry.image}: {outcome}")
            if isinstance(outcome, WorkerDiedError)
            else outcome,
        )
    for task in (task for task in tasks if task.row in huge):
        yield task, _attempt(batch, progress, runner.map if runner.is_cluster else one_by_one, task)


def _attempt(batch: Batch, progress: Progress, spread: Spread, task: _Task) -> Analysis | Failure:
    """The image's result, or the failure whose message says why there is none."""
    try:
        return analyse(task.entry, task.stem, batch.settings, batch.mapping, progress, spread)
    except InputError as error:
        return Failure.of(task.entry, str(error))
    except MemoryError, WorkerDiedError:
        return Failure.of(task.entry, f"{task.entry.image}: too large for the memory at hand")


def _make_room(old: Record | None, new: Analysis | Failure, writer: ResultsWriter, earlier: EarlierResults) -> None:
    """Keeps the results that had this name, unless they are of the same pixels. Then only what is not remade goes."""
    if old and isinstance(new, Analysis) and new.record.pixels_sha256 == old.pixels_sha256:
        for name in old.files.keys() - new.files.keys():
            writer.drop(name, quietly=name.startswith(AREAS))
    elif old:
        earlier.keep(old)


def _store(task: _Task, analysis: Analysis, writer: ResultsWriter) -> Record:
    """The record is written last, so that one on disk vouches for the files that it lists."""
    writer.write_all(analysis.files)
    update = {"fingerprint": task.fingerprint, "files": {name: writer.hash_of(name) for name in analysis.files}}
    record = with_way_to_image(analysis.record.model_copy(update=update), writer.folder)
    writer.write_all(encode_record(record))
    return record


def _stored(task: _Task, writer: ResultsWriter) -> Record | None:
    """The record that an earlier run left under this task's name."""
    with suppress(InputError):
        return read_record(writer.folder, task.stem)
    return None


def _fingerprint(entry: Entry, batch: Batch) -> str:
    """A hash of everything that an image's results depend on."""
    settings = batch.settings
    cones_from = settings.model.card.identity if settings.model else settings.marks
    about = VERSION, FORMAT_VERSION, entry.absolute(), cones_from, settings.scaling.identity, batch.mapping
    digest = hashlib.sha256(ascii(about).encode())
    for path in filter(None, (*entry.files, cones_file_of(entry.image) if settings.model else entry.points)):
        with suppress(OSError), path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def output_stems(entries: Sequence[Entry]) -> list[str]:
    """Each image's stem, with a tag where stems would collide on any file system."""
    stems = [os.fsencode(entry.image.stem)[:_LONGEST_STEM_BYTES].decode(errors="ignore") for entry in entries]
    keys = [unicodedata.normalize("NFC", stem).casefold() for stem in stems]
    uses, repeats = Counter(keys), Counter[str]()
    for at, (entry, key) in enumerate(zip(entries, keys, strict=True)):
        if uses[key] > 1:
            stems[at] += f"-{sha256(os.fsencode(entry.label))[:8]}"
            # A manifest may list one image twice, with another scale or other columns.
            repeats[stems[at]] += 1
            stems[at] += f"-{repeats[stems[at]]}" if repeats[stems[at]] > 1 else ""
    return stems
