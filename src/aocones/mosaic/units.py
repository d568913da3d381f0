"""The units that metrics are given in."""

from dataclasses import dataclass
from typing import Literal, Self

from aocones.core.errors import InputError
from aocones.core.scale import Scale

UnitName = Literal["um", "deg", "arcmin", "px"]


@dataclass(frozen=True)
class Unit:
    """A unit of length and the unit of density that goes with it, as column names spell them."""

    length: str
    per_px: float | None
    """The length of a pixel in this unit; None where the scale is unknown."""
    density: str
    density_factor: float = 1
    """What turns cones per square of `length` into the unit of density."""

    @classmethod
    def named(cls, name: UnitName, scale: Scale | None) -> Self:
        """The unit `name` at this scale. An angle raises an `InputError` if the eye's axial length is unknown."""
        if name == "px":
            return cls("px", 1, "px2")
        if name == "um":
            return cls("um", scale.um_per_px if scale else None, "mm2", 1e6)
        if scale is None or scale.um_per_degree is None:
            raise InputError("angles need the eye's axial length: give `axial_length`, or an axial_length_mm column")
        degrees = scale.um_per_px / scale.um_per_degree
        # As in Metricks, density stays per square degree when lengths are in arcminutes.
        return cls("deg", degrees, "deg2") if name == "deg" else cls("arcmin", 60 * degrees, "deg2", 3600)

    @classmethod
    def usual(cls, scale: Scale | None) -> Self:
        """Micrometres, or pixels if the scale is unknown."""
        return cls.named("um" if scale else "px", scale)

    def column(self, name: str, power: int) -> str:
        """A quantity's name with its unit. `power` is that of length in it: 2 for an area, −2 for a density."""
        return name + {0: "", 1: f"_{self.length}", 2: f"_{self.length}2", -2: f"_per_{self.density}"}[power]

    def convert(self, in_px: float | None, power: int) -> float | None:
        """A quantity with that `power` of length, from pixels to this unit. None if it needs an unknown scale."""
        if in_px is None or not power:
            return in_px
        return None if self.per_px is None else in_px * self.per_px**power * (self.density_factor if power < 0 else 1)
