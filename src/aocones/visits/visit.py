"""One image of a retina, as a comparison needs it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.points import values_at
from aocones.core.traits import ConeClass
from aocones.core.types import Array, Mask
from aocones.registration.view import View

CLEAR_SCORE = 0.85
"""In same-day repeats of the confocal training eyes, under 1 in 1,000 marks above this is missing from the other."""


@dataclass(frozen=True, eq=False)
class OtherImage:
    """The other image of a visit's pair."""

    pixels: Callable[[], Array]
    """Gives them at their full size."""
    shift: tuple[float, float]
    """Add it to a place in the visit's own image to get that in this one."""


@dataclass(frozen=True, eq=False)
class Visit(View):
    """A view with what a grader has said of it."""

    cleared: Mask | None = None
    """On the grid of its areas: where a grader has said that there are no cones."""
    dark_left_out: int = 0
    """How many dark cones it has beside those that are compared."""
    size_with_dark: float | None = None
    """Its `typical_size` before those were left out."""
    full_pixels: Callable[[], Array] | None = None
    """Gives the image at its full size, where `pixels` are reduced too far to show a cone."""
    other: OtherImage | None = None

    @property
    def fault(self) -> str:
        """Why no comparison with it can be trusted; empty if one can."""
        found = self.found
        return found.reason if found.status == Status.DISPUTED else "" if found.accepted else found.areas.fault

    @cached_property
    def typical_size(self) -> float:
        """The median size of its cones, with any that are left out, so that all its comparisons share one grid."""
        return self.size_with_dark or float(np.median(self.found.sizes))

    @cached_property
    def clear_score(self) -> float:
        """The score from which a mark is clear. In a poorer image, or from another model, its better half is."""
        return min(CLEAR_SCORE, float(np.median(self.found.scores)))

    @property
    def clear_cones(self) -> int:
        """How many marks are clear by the model's own scale: of two images of one field, the better has more."""
        return int(np.count_nonzero(self.found.scores >= CLEAR_SCORE))

    def as_seen_by(self, other: Visit) -> Visit:
        """Without its dark cones, if the other visit has only a confocal image, in which they would seem lost."""
        found = self.found
        if not found.dark_fraction or other.found.traits.diameters_px is not None:
            return self
        lit = np.flatnonzero(found.traits.classes != ConeClass.DARK)
        return replace(
            self,
            found=self._with_cones(lit),
            dark_left_out=self.found.count - len(lit),
            size_with_dark=self.typical_size,
        )

    def without(self, cells: Mask) -> Visit:
        """As if these cells of its areas had not been imaged."""
        areas = self.found.areas
        kept = np.flatnonzero(~values_at(cells, self.xy, areas.cell))
        hidden = None if areas.hidden is None else areas.hidden & ~cells
        areas = replace(areas, imaged=areas.imaged & ~cells, gradable=areas.gradable & ~cells, hidden=hidden)
        return replace(self, found=replace(self._with_cones(kept), areas=areas))

    def _with_cones(self, numbers: Array) -> Detection:
        found = self.found
        points, traits = replace(found.points, xy=self.xy[numbers]), found.traits[numbers]
        return replace(
            found, points=points, scores=found.scores[numbers], sizes=found.sizes[numbers], known_traits=traits
        )

    def cleared_at(self, xy: Array) -> Mask:
        """Which positions lie where a grader has said that there are no cones."""
        return np.zeros(len(xy), bool) if self.cleared is None else values_at(self.cleared, xy, self.found.areas.cell)
