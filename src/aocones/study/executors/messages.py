"""A task and its outcome as bytes, which pass between the command and a worker."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any


def encode_request[Task](
    work: Callable[[Task], object], task: Task, dumps: Callable[[Any], bytes] = pickle.dumps
) -> bytes:
    """What a worker is sent."""
    return dumps((work, task))


def answer(request: bytes) -> bytes:
    """Do the work, in a worker. The reply holds its result or its error, which may be one in loading the model."""
    try:
        work, task = pickle.loads(request)
        return pickle.dumps((work(task), None))
    except Exception as error:
        return pickle.dumps((None, _sendable(error)))


def result_of(reply: bytes) -> Any:
    """The result in a worker's reply. Raises the error that the worker met, if any."""
    result, error = pickle.loads(reply)
    if error is not None:
        raise error
    return result


def _sendable(error: Exception) -> Exception:
    """A copy that notes its traceback, or a stand-in if the error cannot be rebuilt in another process."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note("In a worker:\n" + "".join(traceback.format_exception(error)))
    return copy
