"""Type aliases."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from aocones.core.errors import AOConesError

type Array = NDArray[Any]
type Mask = NDArray[np.bool_]
type Shape = tuple[int, int]
"""Height, width."""
type AnyPath = str | PathLike[str]

type Write = Callable[[str, bytes], None]
"""Takes a file's name in a folder, and its content."""
type Progress = Callable[[str, int, int], None]
"""Called with what is being done, the units finished and their total."""


def no_progress(task: str, done: int, total: int) -> None:
    """The default `Progress`: the library never prints."""


class Spread(Protocol):
    """Does some work for each task, as `map` does, but anywhere and in any order."""

    def __call__[Task, Result](self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterable[Result]: ...


def one_by_one[Task, Result](work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterable[Result]:
    """The default `Spread`, which works in this process."""
    return map(work, tasks)


class Attempts(Protocol):
    """As `Spread`, but each task comes with its result, or with an error if it killed the process that ran it."""

    def __call__[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterable[tuple[Task, Result | AOConesError]]: ...


def attempt_here[Task, Result](work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[tuple[Task, Result]]:
    """The default `Attempts`, which works in this process."""
    return ((task, work(task)) for task in tasks)
