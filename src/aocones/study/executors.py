"""Running tasks here, on this machine's other cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import cv2

from aocones.core.errors import AOConesError, SettingsError
from aocones.core.extras import require_extra

Task = TypeVar("Task")
Result = TypeVar("Result")
_MOST_DEATHS_IN_A_ROW = 3
_CONNECT_SECONDS, _CLUSTER_TASKS = 15, 512


class WorkerDiedError(AOConesError):
    """A task ended its process, again when tried alone."""


class Runner:
    """Runs each task in this process. Results may come in any order from its subclasses."""

    is_cluster = False

    def run(
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | WorkerDiedError]]:
        return ((task, work(task)) for task in tasks)

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """For tasks that are all needed."""
        for _, result in self.run(work, tasks):
            if isinstance(result, WorkerDiedError):
                raise result
            yield result


class _Processes(Runner):
    def __init__(self, workers: int) -> None:
        self._workers = workers

    def run(
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | WorkerDiedError]]:
        waiting, deaths = iter(tasks), 0
        while True:
            suspects: list[Task] = []
            with self._pool(self._workers) as pool:
                yield from _stream(pool, work, waiting, 2 * self._workers, (BrokenExecutor,), suspects)
            if not suspects:
                return
            # One death breaks the pool, so each task that was under way is tried alone.
            for task in suspects:
                guilty: list[Task] = []
                with self._pool(1) as pool:
                    yield from _stream(pool, work, iter([task]), 1, (BrokenExecutor,), guilty)
                yield from ((task, _died()) for task in guilty)
                deaths = deaths + 1 if guilty else 0
                if deaths > _MOST_DEATHS_IN_A_ROW:
                    raise WorkerDiedError("every worker process dies; run the same command with --workers 1 to see why")

    @contextmanager
    def _pool(self, workers: int) -> Iterator[Executor]:
        threads, others = max(1, cv2.getNumberOfCPUs() // workers), set(multiprocessing.active_children())
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (threads,)) as pool:
            try:
                yield pool
            except BaseException:
                for child in set(multiprocessing.active_children()) - others:
                    child.kill()
                raise


class _Cluster(Runner):
    is_cluster = True

    def __init__(self, client: Any) -> None:
        self._client = client

    def run(
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | WorkerDiedError]]:
        """The scheduler itself runs a task again when its worker is lost, and gives up on one that kills several."""
        from distributed import KilledWorker

        waiting, pool = iter(tasks), self._client.get_executor(pure=False)
        while True:
            guilty: list[Task] = []
            yield from _stream(pool, _OneThread(work), waiting, _CLUSTER_TASKS, (KilledWorker,), guilty)
            if not guilty:
                return
            yield from ((task, _died()) for task in guilty)


class _OneThread:
    """A Dask worker runs a task on each of its cores."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work

    def __call__(self, task: Any) -> Any:
        cv2.setNumThreads(1)
        return self._work(task)


@contextmanager
def open_runner(workers: int, scheduler: str | None) -> Iterator[Runner]:
    if scheduler is None:
        yield _Processes(workers) if workers > 1 else Runner()
        return
    require_extra("cluster", "--scheduler")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield _Cluster(client)


def _stream(
    pool: Executor,
    work: Callable[[Task], Result],
    waiting: Iterator[Task],
    at_once: int,
    deaths: tuple[type[Exception], ...],
    lost: list[Task],
) -> Iterator[tuple[Task, Result]]:
    """Few tasks are out at a time, so memory stays flat. After a death, no more are sent and `lost` lists those hit."""
    running: dict[Future[Result], Task] = {}
    while True:
        for task in islice(waiting, 0 if lost else at_once - len(running)):
            try:
                running[pool.submit(work, task)] = task
            except deaths:
                lost.append(task)
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            task = running.pop(future)
            if isinstance(future.exception(), deaths):
                lost.append(task)
            else:
                yield task, future.result()


def _died() -> WorkerDiedError:
    return WorkerDiedError("the process that counted it was killed, most likely for want of memory")


def _start_worker(threads: int) -> None:
    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    cv2.setNumThreads(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
