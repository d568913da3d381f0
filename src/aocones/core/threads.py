"""Sharing array work among cores. numpy, scipy and OpenCV release the interpreter while they work."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2

PIXELS_A_THREAD = 100_000
"""Fewer pixels than this are filtered in less time than a thread takes to start."""
_thread_limit: int | None = None
"""Set by `limit_threads`. It is kept here because OpenCV on macOS does not keep a count."""


def core_count() -> int:
    """The cores that this process may use, within any limit that a container or a job sets."""
    return max(1, cv2.getNumberOfCPUs())


def thread_count() -> int:
    """A worker's share of the cores. Any other process takes them all, unless OpenCV was told to use fewer."""
    return _thread_limit or max(1, min(core_count(), cv2.getNumThreads()))


def limit_threads(threads: int) -> None:
    """Keep this process to so many threads at a time, in OpenCV and in all that follows `thread_count`."""
    global _thread_limit
    if threads == _thread_limit:
        return
    _thread_limit = threads
    cv2.setNumThreads(threads)
    if cv2.getNumThreads() != threads:
        # On macOS OpenCV uses either every core or, when given 0, only the calling thread.
        cv2.setNumThreads(0)


def in_threads[Task, Result](work: Callable[[Task], Result], parts: Sequence[Task], most: int = 8) -> list[Result]:
    """The result of `work` for each part, in order, from at most `most` threads."""
    if (threads := min(len(parts), thread_count(), most)) <= 1:
        return list(map(work, parts))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))
