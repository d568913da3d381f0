"""Stitching those visits of a study that are new or have changed, each into a folder of its own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from aocones.core.errors import AOConesError, InputError
from aocones.core.types import Progress, no_progress
from aocones.formats.layout import STITCHED
from aocones.manifest.montages import StitchedEye
from aocones.manifest.visits import TiledVisit
from aocones.results.writer import Call, ResultsWriter
from aocones.study.batch import worker_count
from aocones.study.executors import Runner, open_runner
from aocones.study.run.progress import CHECKING, STITCHING
from aocones.study.settings import CountSettings
from aocones.study.stitch.job import StitchJob, store_stitched

_STEPS = "Counting tiles", "Joining tiles", "Writing montages"
_UNITS_A_STEP = 100
type _Files = dict[str, bytes]


@dataclass
class VisitStitcher:
    """Stitches into the results `folder`."""

    folder: Path
    settings: CountSettings
    progress: Progress
    notes: list[str] = field(default_factory=list)
    """On any files that were set aside."""

    def folder_of(self, visit: TiledVisit) -> Path:
        """Where its montages and its table of tiles are."""
        return self.folder.absolute() / STITCHED / visit.name

    def stitch(self, visits: Sequence[TiledVisit]) -> dict[TiledVisit, StitchedEye | str]:
        """Each visit's montages, or the message that says why it has none."""
        outcomes: dict[TiledVisit, StitchedEye | str] = {}
        jobs: dict[StitchJob, TiledVisit] = {}
        for done, visit in enumerate(visits):
            self.progress(CHECKING, done, len(visits))
            try:
                with self._writing(self.folder_of(visit)) as writer:
                    job = StitchJob.plan(visit.tiles, self.settings, writer, f"{visit.name}_")
                    if earlier := job.earlier_result(writer):
                        outcomes[visit] = earlier
                    else:
                        jobs[job] = visit
            except InputError as error:
                outcomes[visit] = str(error)
        if jobs:
            outcomes |= {jobs[job]: outcome for job, outcome in self._run(list(jobs))}
        return outcomes

    def _run(self, jobs: Sequence[StitchJob]) -> Iterator[tuple[StitchJob, StitchedEye | str]]:
        """Workers take a whole visit each. They share the tiles of a visit that is the only one."""
        running, sizes = self.settings.running, {job: len(job.entries) for job in jobs}
        workers = worker_count(running, [entry for job in jobs for entry in job.entries])
        done, total = 0, sum(sizes.values()) * len(_STEPS) * _UNITS_A_STEP
        self.progress(STITCHING, 0, total)

        def within(job: StitchJob, task: str, finished: int, count: int) -> None:
            if task in _STEPS and count:
                self.progress(
                    STITCHING, done + round(sizes[job] * _UNITS_A_STEP * (_STEPS.index(task) + finished / count)), total
                )

        with open_runner(workers, running.scheduler) as runner:
            if len(jobs) == 1 or type(runner) is Runner:
                outcomes = ((job, self._stitch_here(job, runner, partial(within, job))) for job in jobs)
            else:
                outcomes = ((job, self._store(job, reply)) for job, reply in runner.run(_stitch_elsewhere, jobs))
            for job, outcome in outcomes:
                self.progress(STITCHING, done := done + sizes[job] * len(_STEPS) * _UNITS_A_STEP, total)
                yield job, outcome

    def _stitch_here(self, job: StitchJob, runner: Runner, progress: Progress) -> StitchedEye | str:
        try:
            with self._writing(job.folder) as writer:
                return store_stitched(writer, partial(job.stitch, writer.write, runner, progress))
        except (InputError, MemoryError) as error:
            return _cause(error)

    def _store(self, job: StitchJob, reply: tuple[StitchedEye, _Files] | str | AOConesError) -> StitchedEye | str:
        if not isinstance(reply, tuple):
            return str(reply)

        def write_files(writer: ResultsWriter, stitched: StitchedEye, files: Mapping[str, bytes]) -> StitchedEye:
            writer.write_all(files)
            return stitched

        with self._writing(job.folder) as writer:
            return store_stitched(writer, partial(write_files, writer, *reply))

    @contextmanager
    def _writing(self, folder: Path) -> Iterator[ResultsWriter]:
        assert self.settings.model is not None
        call = Call("stitch", (), (self.settings.scaling.settings,), self.settings.model.card.identity)
        with ResultsWriter(folder, call) as writer:
            yield writer
        self.notes += writer.notes


def _stitch_elsewhere(job: StitchJob) -> tuple[StitchedEye, _Files] | str:
    files: _Files = {}
    try:
        return job.stitch(files.__setitem__, Runner(), no_progress), files
    except (InputError, MemoryError) as error:
        return _cause(error)


def _cause(error: InputError | MemoryError) -> str:
    return "too large for the memory at hand" if isinstance(error, MemoryError) else str(error)
