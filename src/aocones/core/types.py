"""Type aliases."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Shape: TypeAlias = tuple[int, int]
"""Height, width."""
Device: TypeAlias = Literal["cpu", "cuda"]

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, the units finished and their total."""


def no_progress(task: str, done: int, total: int) -> None:
    """The default `Progress`: the library never prints."""
