"""The settings of `aocones map`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from aocones.io.locations import Distance


class Sampling(BaseModel):
    """A manifest's eye and foveal centre come first."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    eye: Literal["OD", "OS"] | None = None
    fovea: tuple[float, float] | None = None
    eccentricities: tuple[Distance, ...] = ()
    window_um: float = 100
