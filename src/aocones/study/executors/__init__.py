"""Running tasks here, on this machine's other cores, or on a Dask cluster.

A task is sent as a function and its argument, and writes no file. So it can run anywhere, and be tried again if its
worker dies. Results may come back in any order.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from aocones.core.extras import require_extra
from aocones.study.executors.processes import ProcessRunner
from aocones.study.executors.runner import ClusterError, Runner, WorkerDiedError

__all__ = ["ClusterError", "Runner", "WorkerDiedError", "open_runner"]


@contextmanager
def open_runner(workers: int, scheduler: str | None) -> Iterator[Runner]:
    """A runner on the Dask cluster at the address `scheduler`, or else in so many processes on this machine."""
    if scheduler is None:
        yield ProcessRunner(workers) if workers > 1 else Runner()
        return
    require_extra("cluster", "`scheduler`")
    from aocones.study.executors.cluster import ClusterRunner, connect

    with connect(scheduler) as client:
        yield ClusterRunner(client, scheduler)
