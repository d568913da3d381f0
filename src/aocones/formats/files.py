"""Writes that leave either the old file or the whole new one."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aocones.core.errors import OutputError
from aocones.core.types import AnyPath

SCRATCH_NAMES = "." + "[0-9a-f]" * 32 + ".part"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: Path, content: bytes, durable: bool = False) -> None:
    """Write a file atomically. `durable` waits for the disk, for what cannot be made again after a power cut."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)
        if durable:
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    """Write a file atomically, in UTF-8."""
    write_bytes(path, text.encode())


def sha256(content: bytes | memoryview) -> str:
    """The SHA-256 hash, as hexadecimal text."""
    return hashlib.sha256(content).hexdigest()


def as_path(given: AnyPath) -> Path:
    """A path as a caller gave it. A leading ~ is the home folder, as it is in a shell."""
    return Path(os.path.expanduser(given))  # noqa: PTH111
