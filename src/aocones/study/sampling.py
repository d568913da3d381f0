"""The settings of `aocones map`."""

from typing import Literal

from aocones.core.strict import Strict
from aocones.io.locations import Distance


class Sampling(Strict):
    """A manifest's eye and foveal centre come first."""

    eye: Literal["OD", "OS"] | None = None
    fovea: tuple[float, float] | None = None
    eccentricities: tuple[Distance, ...] = ()
    window_um: float = 100
