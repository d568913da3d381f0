"""What the command shows. File names are printed as text, never read as markup."""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer
from rich import progress
from rich.console import Console

from aocones.core.errors import NOTE

if TYPE_CHECKING:
    from aocones.core.types import Progress
    from aocones.study.outputs import Outputs

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
_KEYWORD = re.compile(r"""`([a-z_]+)(?:=(['"]?)([^`]*)\2)?`""")
"""How the library's messages name a setting, and any value for it."""
_OTHER_FLAGS = {"start": "from", "changes": "set"}
"""The keywords whose flags have another name."""


def say(text: str) -> None:
    """Prints a result, on standard output."""
    out.print(_printable(text, out))


def say_some(lines: Sequence[str], most: int) -> None:
    """Prints the first lines, and how many more there are."""
    for line in lines[:most]:
        say(line)
    if len(lines) > most:
        say(f"... and {len(lines) - most:,} more")


def complain(text: str) -> None:
    """Prints a note or an error, on standard error."""
    _errors.print(_printable(text, _errors))


def tell(notes: Sequence[str], errors: Sequence[str]) -> None:
    """Prints each note and each error."""
    for line in (*(NOTE + note for note in notes), *(f"Error: {message}" for message in errors)):
        complain(line)


def finish(outputs: Outputs) -> NoReturn:
    """Prints the notes and the errors, and exits with status 1 if any input failed."""
    tell(outputs.notes, outputs.errors)
    raise typer.Exit(int(bool(outputs.errors)))


@contextmanager
def working(if_stopped: str = "", as_one: bool = False) -> Iterator[Progress]:
    """Gives a callback that shows progress bars. If the block fails or is stopped, the notes so far are printed.

    With `as_one`, all the tasks are parts of one total, and share a bar.
    """
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn() if as_one else progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    # A single montage can take minutes, so the pace is judged over the whole task.
    bars, tasks = (
        progress.Progress(*columns, console=_errors, speed_estimate_period=math.inf),
        dict[str, progress.TaskID](),
    )

    def advance(task: str, done: int, total: int) -> None:
        if (bar := "" if as_one else task) not in tasks:
            if total == 1:
                return
            if not tasks:
                shown.enter_context(bars)
            tasks[bar] = bars.add_task(task, completed=done, total=total)
        bars.update(tasks[bar], description=task, completed=done, total=total)

    try:
        with ExitStack() as shown:
            yield advance
    except BaseException as error:
        if if_stopped and isinstance(error, KeyboardInterrupt):
            complain(if_stopped)
        for note in getattr(error, "__notes__", ()):
            if note.startswith(NOTE):
                complain(note)
        raise


def _printable(text: str, console: Console) -> str:
    return _KEYWORD.sub(_as_flag, text).encode(console.encoding, "backslashreplace").decode(console.encoding)


def _as_flag(keyword: re.Match[str]) -> str:
    flag = "--" + _OTHER_FLAGS.get(keyword[1], keyword[1]).replace("_", "-")
    return flag if keyword[3] is None else f"{flag} {shlex.quote(keyword[3])}"
