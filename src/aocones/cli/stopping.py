"""Stopping the command in good order on Ctrl-C, on SIGTERM (a job's time is up) and on SIGHUP (the terminal closed)."""

import _thread
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from aocones.cli.console import complain

_STOPPED_STATUS = 130
"""What shells, and typer, give for Ctrl-C."""
_RETRY_SECONDS = 0.05
"""Before a stop that came at a bad moment is tried again: too short for a person to notice."""
_OUTPUT_DESCRIPTORS = (1, 2)
"""Standard output and standard error."""


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """In this block each of the signals raises KeyboardInterrupt, and a stop ends the process with no traceback."""
    stop = _Stop()
    try:
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                stop.install(restore)
            yield
    except KeyboardInterrupt:
        sys.exit(_STOPPED_STATUS)
    except Exception as error:
        if not stop.is_raised:
            raise
        # A library may turn the interrupt into an error of its own.
        complain(f"Stopped, with {type(error).__name__}: {error}")
        sys.exit(_STOPPED_STATUS)


class _Stop:
    """The signal handlers. They raise once, so that the tables can be written; only a second Ctrl-C raises again."""

    def __init__(self) -> None:
        self.is_raised = False
        self._is_asked = False
        self._retry: threading.Timer | None = None
        self._terminals = list(filter(os.isatty, _OUTPUT_DESCRIPTORS))
        self._report_unraisable = sys.unraisablehook

    def install(self, restore: ExitStack) -> None:
        """A Ctrl-C or a hang-up that is ignored, as it is under `nohup`, stays ignored."""
        handlers = {signal.SIGINT: self._on_stop, signal.SIGTERM: self._on_stop}
        if sys.platform != "win32":
            handlers[signal.SIGHUP] = self._on_hang_up
        for number, handler in handlers.items():
            if (before := signal.getsignal(number)) != signal.SIG_IGN or number == signal.SIGTERM:
                restore.callback(signal.signal, number, before)
                signal.signal(number, handler)
        restore.callback(setattr, sys, "unraisablehook", self._report_unraisable)
        sys.unraisablehook = self._on_unraisable
        restore.callback(self._cancel_retry)

    def _on_stop(self, number: int, frame: FrameType | None) -> None:
        insists, self._is_asked = self._is_asked and number == signal.SIGINT, True
        if insists or not (self.is_raised or _is_bad_moment(frame)):
            self.is_raised = True
            raise KeyboardInterrupt
        if not self.is_raised:
            self._try_again()

    def _on_hang_up(self, number: int, frame: FrameType | None) -> None:
        """Acts as SIGTERM."""
        # Writing to a closed terminal is an error.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            for descriptor in self._terminals:
                os.dup2(nowhere.fileno(), descriptor)
        self._on_stop(signal.SIGTERM, frame)

    def _on_unraisable(self, unraisable: Any) -> None:
        """Python drops an exception that is raised in a finaliser, so such an interrupt is sent again."""
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            self._try_again()
            self.is_raised = False
        else:
            self._report_unraisable(unraisable)

    def _try_again(self) -> None:
        self._cancel_retry()
        self._retry = threading.Timer(_RETRY_SECONDS, _thread.interrupt_main, [signal.SIGTERM])
        self._retry.start()

    def _cancel_retry(self) -> None:
        if self._retry:
            self._retry.cancel()


def _is_bad_moment(frame: FrameType | None) -> bool:
    """Whether an interrupt here could leave a lock held, or a library half imported and the interrupt swallowed."""
    if frame is None:
        return False
    modules = (caller.f_globals.get("__name__") for caller, _ in traceback.walk_stack(frame))
    return frame.f_code.co_name in ("__enter__", "__exit__") or "importlib._bootstrap" in modules
