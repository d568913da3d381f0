"""Sharing array work among cores. numpy, scipy and OpenCV release the interpreter while they work."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2

PIXELS_A_THREAD = 100_000
"""Fewer are filtered in less time than a thread takes to start."""
Part = TypeVar("Part")
Result = TypeVar("Result")


def thread_count() -> int:
    """OpenCV's setting: the cores that this process may use, or a worker's share of them."""
    return max(1, cv2.getNumThreads())


def in_threads(work: Callable[[Part], Result], parts: Sequence[Part], most: int = 8) -> list[Result]:
    if (threads := min(len(parts), thread_count(), most)) <= 1:
        return list(map(work, parts))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))
