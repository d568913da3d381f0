"""Worker processes on this machine, each with a pipe of its own.

The pools of the standard library, loky and Pebble share one pipe among their workers. A worker that dies while it
writes leaves half a message or a held lock there, and the pool waits for ever. A pipe with one writer just closes.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from types import ModuleType

from aocones.core.threads import core_count, limit_threads
from aocones.study.executors.messages import answer, encode_request, result_of
from aocones.study.executors.runner import Runner, WorkerDiedError

_MOST_WORKERS_ON_WINDOWS = 61
"""The standard library's limit there, since Windows waits on no more than 64 handles at once."""
_MOST_DEATHS_IN_A_ROW = 3
"""When more tasks than this kill their workers, with no result between, the fault is unlikely to be theirs."""
_WAKE_SECONDS = 0.5
"""An interrupt that reaches another thread does not end a wait. This is the longest that it then goes unnoticed."""


class ProcessRunner(Runner):
    """Runs tasks in processes that share this machine's cores."""

    def __init__(self, workers: int) -> None:
        self._workers = min(workers, _MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else workers

    def run[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | WorkerDiedError]]:
        """A task whose worker dies is tried again with no other beside it, since together they may lack memory."""
        waiting, deaths_in_a_row = iter(tasks), 0
        while True:
            suspects: list[Task] = []
            for finished in _run_until_a_death(work, waiting, self._workers, suspects):
                deaths_in_a_row = 0
                yield finished
            if not suspects:
                return
            for task in suspects:
                alone = list(_run_until_a_death(work, iter([task]), 1, []))
                yield alone[0] if alone else (task, WorkerDiedError())
                deaths_in_a_row = 0 if alone else deaths_in_a_row + 1
                if deaths_in_a_row > _MOST_DEATHS_IN_A_ROW:
                    raise WorkerDiedError("every worker process dies; run again with `workers=1` to see why")


def _run_until_a_death[Task, Result](
    work: Callable[[Task], Result], waiting: Iterator[Task], workers: int, lost: list[Task]
) -> Iterator[tuple[Task, Result]]:
    """Each worker has one task at a time. Once one dies, its task goes into `lost` and the others finish theirs."""
    running: dict[Connection, Task] = {}

    def send(pipe: Connection, task: Task) -> None:
        running[pipe], request = task, encode_request(work, task)
        # If the worker is dead, that shows when its pipe is read.
        with suppress(ConnectionError):
            pipe.send_bytes(request)

    first = list(islice(waiting, workers))
    with ExitStack() as cleanup:
        pipes = [_start_worker(max(1, core_count() // len(first)), cleanup) for _ in first]
        for pipe, task in zip(pipes, first, strict=True):
            send(pipe, task)
        while running:
            ready = wait(list(running), _WAKE_SECONDS)
            for pipe in [pipe for pipe in running if pipe in ready]:
                task = running.pop(pipe)
                try:
                    reply = pipe.recv_bytes()
                except EOFError, OSError:
                    lost.append(task)
                    continue
                for following in islice(waiting, 0 if lost else 1):
                    send(pipe, following)
                yield task, result_of(reply)


def _start_worker(threads: int, cleanup: ExitStack) -> Connection:
    """The pipe to a new worker, which `cleanup` kills. A worker writes no file, so it can be killed at any moment."""
    # A forked worker can hang on thread pools that OpenCV and onnxruntime have already started.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    cleanup.enter_context(ours)
    process = context.Process(target=_serve, args=(theirs, threads), daemon=True)
    # Our copy of the worker's end must be closed, or the pipe would outlive the worker.
    with theirs, _stop_signals_put_off(), _ctrl_c_blocked(), _main_module_hidden():
        process.start()
        cleanup.callback(process.join)
        cleanup.callback(process.kill)
    return ours


@contextmanager
def _stop_signals_put_off() -> Iterator[None]:
    """Signals that raise in this thread do so after the block. A worker that is half started prints a traceback."""
    received: list[int] = []
    try:
        with ExitStack() as restore:
            for number in (signal.SIGINT, signal.SIGTERM):
                if threading.current_thread() is threading.main_thread() and callable(signal.getsignal(number)):
                    restore.callback(signal.signal, number, signal.getsignal(number))
                    signal.signal(number, lambda number, frame: received.append(number))
            yield
    finally:
        for each in received:
            signal.raise_signal(each)


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A process started in this block is deaf to Ctrl-C from its first instruction. Windows has no such means."""
    with ExitStack() as restore:
        if sys.platform != "win32":
            # Starting this helper of multiprocessing unblocks the signal, so it is started beforehand.
            resource_tracker.ensure_running()
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A spawned process first runs its parent's script again, which would start the user's study in every worker."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _serve(pipe: Connection, threads: int) -> None:
    """A worker's whole life. Ctrl-C reaches every process of the terminal, but only the command acts on it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    limit_threads(threads)
    with suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(answer(pipe.recv_bytes()))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
