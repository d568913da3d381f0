"""What is known of each cone beside its place."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from aocones.core.types import Array


class ConeClass(IntEnum):
    """Whether a cone guides light. Its name in lower case is how tables spell it."""

    UNKNOWN = 0
    REFLECTIVE = 1
    DARK = 2


CLASS_NAMES = tuple(each.name.lower() for each in ConeClass)


@dataclass(frozen=True, eq=False)
class Traits:
    """Per cone, what its images show of it. A trait that they cannot show is None, and a value that is missing is NaN.

    Attributes:
        classes: The `ConeClass` of each cone of a pair.
        diameters_px: Of the inner segments, from a split-detector image.
        reflectances: From a confocal or flood image, as multiples of that of the reflective cones nearby.
    """

    classes: Array | None = None
    diameters_px: Array | None = None
    reflectances: Array | None = None

    def __getitem__(self, which: Array) -> Self:
        return type(self)(**{name: values[which] for name, values in self.present.items()})

    def followed_by(self, count: int, like: int | None = None) -> Self:
        """A copy with so many more cones. They are like the cone of that number, or else nothing is known of them."""
        longer = {}
        for name, values in self.present.items():
            blank = ConeClass.UNKNOWN if name == "classes" else np.nan
            longer[name] = np.pad(values, (0, count), constant_values=blank if like is None else values[like])
        return type(self)(**longer)

    @property
    def present(self) -> dict[str, Array]:
        """Those that are not None, by name."""
        return {name: values for name, values in vars(self).items() if values is not None}

    def count_of(self, wanted: ConeClass) -> int:
        """How many cones are of this class."""
        return 0 if self.classes is None else int(np.count_nonzero(self.classes == wanted))

    @property
    def dark_fraction(self) -> float | None:
        """Of the cones whose class is known, the share that is dark. None if no class is known."""
        dark, reflective = self.count_of(ConeClass.DARK), self.count_of(ConeClass.REFLECTIVE)
        return dark / (dark + reflective) if dark + reflective else None
