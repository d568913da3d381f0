"""What every way of running tasks offers, and how it can fail."""

from collections.abc import Callable, Iterable, Iterator

from aocones.core.errors import AOConesError
from aocones.core.types import attempt_here


class WorkerDiedError(AOConesError):
    """A task ended its process, and did so again when it was tried once more."""

    def __init__(self, message: str = "the process that counted it was killed, most likely for want of memory") -> None:
        super().__init__(message)


class ClusterError(AOConesError):
    """A cluster cannot go on with the run: its scheduler is lost, or a worker has other code."""


class Runner:
    """Runs each task in this process. Results may come in any order from its subclasses."""

    is_cluster = False

    def run[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | WorkerDiedError]]:
        """Each task with its result. An error that `work` raises is raised here, and ends the run."""
        return attempt_here(work, tasks)

    def map[Task, Result](self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """The results alone, for tasks that are all needed: one that kills its worker ends the run."""
        for _, result in self.run(work, tasks):
            if isinstance(result, WorkerDiedError):
                raise result
            yield result
