"""One writer at a time in a folder, on local and network drives alike."""

import errno
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from aocones.core.errors import OutputError

_LOCK = ".lock"
"""The system locks this file, and frees it when its holder ends in any way."""
_MARKER = ".in-use"
"""On a drive without locks, this file exists for as long as the folder is held. It names its process and computer."""
_STALE_MARKER_S = 0.5
"""filelock removes a dead process's marker at one try and takes the lock at the next, 0.05 s later. This allows ten."""
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
"""What `flock` gives on Lustre mounted without it, on NFS without its lock service, and on some SMB and FUSE drives."""


@contextmanager
def locked(folder: Path, wait_s: float = 0) -> Iterator[None]:
    """Hold `folder`, made if need be. Raises `OutputError` if another process still holds it after `wait_s`."""
    busy = f"another aocones is writing to {folder}; wait, or use another folder"
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if _has_locks(folder):
                stack.enter_context(FileLock(folder / _LOCK, timeout=wait_s))
            else:
                busy += f". If none is running on any computer, one was killed: delete {folder / _MARKER}"
                stack.enter_context(SoftFileLock(folder / _MARKER, timeout=max(wait_s, _STALE_MARKER_S)))
        except Timeout as error:
            raise OutputError(busy) from error
        except OSError as error:
            raise OutputError(f"cannot write to {folder}: {error.strerror}") from error
        yield


def _has_locks(folder: Path) -> bool:
    """Tried on a scratch file, because filelock's answer to a drive without locks varies with its version."""
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as scratch:
            try:
                fcntl.flock(scratch, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno in _NO_LOCKS:
                    return False
                raise
    return True
