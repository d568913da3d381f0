"""Running tasks on a Dask cluster. This module needs the cluster extra."""

import asyncio
import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker
from distributed.protocol.pickle import dumps

from aocones.core.errors import SettingsError
from aocones.study.executors.cluster_task import SAME_CODE_ADVICE, encode_checked
from aocones.study.executors.messages import encode_request, result_of
from aocones.study.executors.runner import ClusterError, Runner, WorkerDiedError

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())
_CONNECT_SECONDS = 15
"""Half of Dask's default, so that a mistyped address is reported sooner."""
_TASKS_AT_ONCE = 512
"""Enough to keep a few hundred cores busy, and few enough for their results to fit in memory."""
_CHECK_SECONDS = 1.0
"""After so long with no result, the scheduler is asked whether it has workers. A person waits that long at ease."""


def connect(address: str) -> Any:
    """A Dask client, to use in a `with` block."""
    try:
        return Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot reach a Dask scheduler at {address}: {error}") from error


class ClusterRunner(Runner):
    """Runs tasks on a cluster's workers, which may come and go."""

    is_cluster = True

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def run[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | WorkerDiedError]]:
        """The scheduler itself runs a task again when its worker is lost, and gives up on one that kills several."""
        waiting = iter(tasks)
        running: dict[Future[bytes], Task] = {}
        while True:
            for task in islice(waiting, _TASKS_AT_ONCE - len(running)):
                running[self._submit(encode_request(work, task, dumps))] = task
            if not running:
                return
            # Results that came together with a failure are handed over before it is raised.
            for future in sorted(self._wait_for_any(running), key=_has_failed):
                reply = self._reply(future)
                yield running.pop(future), WorkerDiedError() if reply is None else result_of(reply)

    def _submit(self, request: bytes) -> Future[bytes]:
        """The future ends however fetching the reply ends. Those of Dask's own executor hang if fetching fails."""

        async def fetch(remote: Any) -> Any:
            return await remote

        with self._watching_scheduler():
            remote = self._client.submit(pickle.loads, encode_checked(request), pure=False)
            return asyncio.run_coroutine_threadsafe(fetch(remote), self._client.loop.asyncio_loop)

    def _wait_for_any(self, futures: Iterable[Future[bytes]]) -> set[Future[bytes]]:
        """Says so whenever it finds that the cluster has newly run out of workers."""
        had_workers = True
        while not (done := wait(futures, _CHECK_SECONDS, FIRST_COMPLETED).done):
            with self._watching_scheduler():
                has_workers = bool(self._client.nthreads())
            if had_workers and not has_workers:
                _log.warning("Waiting for workers: the Dask scheduler at %s has none.", self._address)
            had_workers = has_workers
        return done

    def _reply(self, future: Future[bytes]) -> bytes | None:
        """None if the task killed its workers. Errors of the work itself are inside the reply."""
        try:
            with self._watching_scheduler():
                return future.result()
        except KilledWorker:
            return None
        except (ImportError, AttributeError) as error:
            raise ClusterError(f"a worker has another aocones, or none ({error}); {SAME_CODE_ADVICE}") from error

    @contextmanager
    def _watching_scheduler(self) -> Iterator[None]:
        """Dask tells of a lost scheduler in several ways, by what it was doing. Each becomes a ClusterError."""
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise ClusterError(
                f"lost the Dask scheduler at {self._address}. What was finished is kept; "
                "run the command again, with a scheduler that is running, to go on from there"
            ) from error


def _has_failed(future: Future[bytes]) -> bool:
    return future.cancelled() or future.exception() is not None
