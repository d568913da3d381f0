"""The page's address. A review that is started again takes its last one, so that open tabs can send what waits."""

import json
import os
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aocones.core.errors import OutputError, SettingsError
from aocones.formats.files import write_text

_KEPT_S = 7 * 24 * 3600
"""An address that has not been taken for a week is forgotten, and its secret with it."""
_MOST_KEPT = 8


@dataclass(frozen=True)
class Address:
    """A socket that is listening, and the secret that every request must start with."""

    listener: socket.socket
    token: str
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"http://127.0.0.1:{self.listener.getsockname()[1]}/{self.token}/"


def take_address(review: str, port: int) -> Address:
    """`review` names the folder, the grader and the role. Port 0 takes the last one if it is free, and else any."""
    kept, notes = _read_kept(review), []
    listener = None if port else next(filter(None, map(_listen_if_free, kept)), None)
    listener = listener or _listen(port)
    taken = listener.getsockname()[1]
    if kept and not port and taken not in kept:
        notes.append(f"Port {next(iter(kept))} is in use, so tabs at the last address will not reach this one.")
    token = kept[taken][0] if taken in kept else secrets.token_urlsafe(18)
    try:
        _keep(review, {taken: (token, time.time())} | {each: old for each, old in kept.items() if each != taken})
    except OSError, OutputError, RuntimeError:
        notes.append("Your home folder cannot keep the address, so open tabs will not reach the next review.")
    return Address(listener, token, tuple(notes))


def _folder() -> Path:
    """The user's own, since other graders can read the results folder."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "aocones/addresses"


def _read_kept(review: str) -> dict[int, tuple[str, float]]:
    """Each port's secret and when it was last taken, from the latest."""
    with suppress(OSError, ValueError, TypeError, RuntimeError):
        kept = json.loads((_folder() / f"{review}.json").read_bytes())
        return {int(port): (str(token), taken) for port, token, taken in kept if time.time() - taken < _KEPT_S}
    return {}


def _keep(review: str, addresses: dict[int, tuple[str, float]]) -> None:
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    write_text(
        _folder() / f"{review}.json", json.dumps([(port, *rest) for port, rest in addresses.items()][:_MOST_KEPT])
    )


def _listen_if_free(port: int) -> socket.socket | None:
    with suppress(SettingsError):
        return _listen(port)
    return None


def _listen(port: int) -> socket.socket:
    """On loopback alone. Port 0 takes any that is free."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise SettingsError(f"cannot use port {port}: {error}; leave out `port` to take a free one") from error
    # Accepted sockets inherit this. Without it a small answer waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
