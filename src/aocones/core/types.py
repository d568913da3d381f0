"""Type aliases."""

from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Shape: TypeAlias = tuple[int, int]
"""Height, width."""
AnyPath: TypeAlias = str | PathLike[str]
Task = TypeVar("Task")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, the units finished and their total."""


def no_progress(task: str, done: int, total: int) -> None:
    """The default `Progress`: the library never prints."""


class Spread(Protocol):
    """Does some work for each task, as `map` does, but anywhere and in any order."""

    def __call__(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterable[Result]: ...


def one_by_one(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterable[Result]:
    """The default `Spread`, which works in this process."""
    return map(work, tasks)
