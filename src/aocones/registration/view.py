"""One image of a retina, as registration needs it."""

from dataclasses import dataclass

from aocones.core.detection import Detection
from aocones.core.points import inside
from aocones.core.types import Array, Mask


@dataclass(frozen=True, eq=False)
class View:
    """An image's cones and areas, and its pixels if they are at hand."""

    found: Detection

    @property
    def xy(self) -> Array:
        """The positions of its cones."""
        return self.found.points.xy

    @property
    def pixels(self) -> Array | None:
        """Its pixels, on the grid of its areas, if the detection kept them."""
        return self.found.pixels

    def covers(self, xy: Array) -> Mask:
        """Which positions lie on its imaged retina."""
        return inside(xy, self.found.points.shape) & self.found.areas.imaged_at(xy)

    def shows(self, xy: Array) -> Mask:
        """Which positions lie on its gradable retina."""
        return inside(xy, self.found.points.shape) & self.found.areas.gradable_at(xy)
