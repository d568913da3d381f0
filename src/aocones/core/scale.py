"""The size of a pixel on the retina."""

import math
from dataclasses import dataclass, replace
from typing import Self

from aocones.core.errors import InputError, SettingsError

UM_PER_DEGREE = 291.0
REFERENCE_AXIAL_LENGTH_MM = 24.0
AXIAL_LENGTH_RANGE_MM = (12.0, 40.0)
RETINAL_UM_PER_PX = (0.02, 20.0)
UM_PER_UNIT = {"um": 1.0, "mm": 1e3, "nm": 1e-3}


def require_positive(value: float | None, what: str) -> None:
    """Raise a `SettingsError` about `what` unless `value` is None or a plausible number above zero."""
    if value is not None and not 1e-12 < value < 1e12:
        raise SettingsError(f"{what} must be a plausible number above zero, not {value:g}")


def area_mm2(area_px: float, um_per_px: float) -> float:
    """Convert an area from pixels to square millimetres."""
    return area_px * (um_per_px / 1000) ** 2


@dataclass(frozen=True)
class Scale:
    """The size of a pixel on the retina, and where the figure came from.

    Attributes:
        um_per_px: The side of a pixel, in micrometres.
        source: Where the figure came from, as tables and messages name it.
        um_per_degree: The length of a degree on this retina. It is known only if the eye's axial length is.

    Raises:
        AOConesError: If `um_per_px` is not above zero.
    """

    um_per_px: float
    source: str = "given"
    um_per_degree: float | None = None

    def __post_init__(self) -> None:
        require_positive(self.um_per_px, "µm per pixel")

    @classmethod
    def from_degrees(cls, px_per_degree: float, axial_length_mm: float, source: str = "given") -> Self:
        """Work out the scale from an instrument's sampling and the eye's length.

        Args:
            px_per_degree: Pixels per degree of visual angle.
            axial_length_mm: The eye's axial length. A degree is 291 µm in a 24 mm eye, and in proportion in others.
            source: Where the figures came from.

        Returns:
            The scale, with its `um_per_degree`.

        Raises:
            AOConesError: If `px_per_degree` is not above zero, or the length is outside 12 to 40 mm.
        """
        require_positive(px_per_degree, "pixels per degree")
        per_degree = um_per_degree(axial_length_mm)
        return cls(per_degree / px_per_degree, source, per_degree)


def um_per_degree(axial_length_mm: float) -> float:
    """The length of a degree on the retina of such an eye. Raises a `SettingsError` if no human eye is that long."""
    shortest, longest = AXIAL_LENGTH_RANGE_MM
    if not shortest <= axial_length_mm <= longest:
        raise SettingsError(
            f"an axial length of {axial_length_mm:g} mm is not that of a human eye ({shortest:g} to "
            f"{longest:g} mm); check the value, or give µm per pixel instead"
        )
    return UM_PER_DEGREE * axial_length_mm / REFERENCE_AXIAL_LENGTH_MM


def agreed_scale(*candidates: Scale | None) -> Scale | None:
    """The first scale that is known, provided that the others are within rounding of it."""
    known = [scale for scale in candidates if scale is not None]
    for other in known[1:]:
        if not math.isclose(other.um_per_px, known[0].um_per_px, rel_tol=0.01):
            raise InputError(
                f"two scales disagree: {known[0].um_per_px:.4g} µm/px ({known[0].source}) "
                f"and {other.um_per_px:.4g} µm/px ({other.source})"
            )
    per_degree = next((scale.um_per_degree for scale in known if scale.um_per_degree), None)
    return replace(known[0], um_per_degree=per_degree) if known else None
