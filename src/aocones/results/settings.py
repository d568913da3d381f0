"""The choices that a results folder remembers, so that its tables can be made again."""

from typing import Literal

from pydantic import Field, FiniteFloat

from aocones.core.strict import Strict
from aocones.manifest.locations import Distance
from aocones.results.drawn import DrawnRegion

ExportTool = Literal["metricks", "imagej"]


class MapSettings(Strict):
    """Where a map's windows go. A manifest's eye and foveal centre come before these."""

    eye: Literal["OD", "OS"] | None = None
    fovea: tuple[FiniteFloat, FiniteFloat] | None = None
    eccentricities: tuple[Distance, ...] = ()
    window_um: float = Field(default=100, ge=5, le=5000)


def windows_of(mapping: MapSettings | None) -> MapSettings:
    """A map's settings for use in a comparison. Its foveal centre is left out, since each image already has that."""
    return mapping.model_copy(update={"fovea": None}) if mapping else MapSettings()


class CompareSettings(Strict):
    """How visits are compared."""

    repeatability: float | None = Field(default=None, gt=0, lt=100)
    """The user's own 95% limit, in percent, for a field of 300 cones."""
    sampling: MapSettings | None = None
    """If it is None, the windows are those of any map."""
    fovea_stem: str | None = None
    """That of the image in whose pixels the foveal centre of `sampling` lies."""
    drawn: tuple[DrawnRegion, ...] = ()
