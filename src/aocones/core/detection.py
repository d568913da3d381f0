"""What detection finds in one image."""

from dataclasses import astuple, dataclass
from enum import StrEnum

import numpy as np

from aocones.core.points import Points, values_at
from aocones.core.scale import area_mm2
from aocones.core.types import Array, Mask
from aocones.core.window import Window


class Status(StrEnum):
    """Only `ok` means that the figures can be used as they stand."""

    OK = "ok"
    LOSS_OR_BLUR = "loss_or_blur"
    UNGRADABLE = "ungradable"
    NO_CONES = "no_cones"
    DISPUTED = "disputed"
    IMPLAUSIBLE_SCALE = "implausible_scale"
    ERROR = "error"


@dataclass(frozen=True)
class Coverage:
    """How much of an image, a window or a band is of each kind of retina, in pixels."""

    imaged_px: int
    gradable_px: int
    hidden_px: int = 0

    @property
    def unsettled_px(self) -> int:
        return max(self.imaged_px - self.gradable_px - self.hidden_px, 0)

    @property
    def gradable_fraction(self) -> float:
        return self.gradable_px / max(self.imaged_px, 1)

    def density_per_mm2(self, count: float, um_per_px: float) -> float | None:
        """Over the gradable area: right if cones in the unsettled area are hidden. None if nothing is gradable."""
        return count / area_mm2(self.gradable_px, um_per_px) if self.gradable_px else None

    def density_if_lost_per_mm2(self, count: float, um_per_px: float) -> float | None:
        """Over the unsettled area too: right if the cones there are lost. None if nothing is gradable."""
        return count / area_mm2(self.gradable_px + self.unsettled_px, um_per_px) if self.gradable_px else None

    def imaged_density_per_mm2(self, count: float, um_per_px: float) -> float | None:
        """Over all imaged retina, hidden or not. None if nothing is imaged."""
        return count / area_mm2(self.imaged_px, um_per_px) if self.imaged_px else None

    def density_interval_per_mm2(self, counts: tuple[int, int], um_per_px: float) -> tuple[float, float] | None:
        """From the lower count if the unsettled cones are lost, to the higher count if they are hidden."""
        low, high = self.density_if_lost_per_mm2(counts[0], um_per_px), self.density_per_mm2(counts[1], um_per_px)
        return None if low is None or high is None else (low, high)


@dataclass(frozen=True, eq=False)
class Areas:
    """Which pixels were imaged, and which of those can be graded, whether or not cones remain there.

    Ungradable retina is unsettled, since its cones may be hidden or lost, until a grader says which.
    """

    imaged: Mask
    gradable: Mask
    doubt: float = 0
    """The mean probability, over the gradable area, that cones could not be counted."""
    cell: int = 1
    """How many pixels wide each value of the masks is: 1, but more in the largest montages."""
    hidden: Mask | None = None
    """Ungradable retina where a grader has said that the cones are hidden, and not lost."""

    @property
    def unsettled(self) -> Mask:
        """Ungradable retina whose cones may be hidden or lost."""
        ungradable = self.imaged & ~self.gradable
        return ungradable if self.hidden is None else ungradable & ~self.hidden

    @property
    def unsettled_px(self) -> int:
        return self.coverage.unsettled_px

    @property
    def imaged_px(self) -> int:
        return int(np.count_nonzero(self.imaged)) * self.cell**2

    @property
    def gradable_px(self) -> int:
        return int(np.count_nonzero(self.gradable)) * self.cell**2

    @property
    def gradable_fraction(self) -> float:
        return self.gradable_px / max(self.imaged_px, 1)

    @property
    def coverage(self) -> Coverage:
        hidden_px = 0 if self.hidden is None else int(np.count_nonzero(self.hidden)) * self.cell**2
        return Coverage(self.imaged_px, self.gradable_px, hidden_px)

    def coverage_of(self, window: Window) -> Coverage:
        """Scaled to the window's own area, whose edges need not lie between pixels."""
        part = self.within(window)
        exact = window.width * window.height / max(part.imaged.size * self.cell**2, 1)
        return Coverage(*(round(exact * px) for px in astuple(part.coverage)))

    def gradable_at(self, xy: Array) -> Mask:
        return values_at(self.gradable, xy, self.cell)

    def imaged_at(self, xy: Array) -> Mask:
        return values_at(self.imaged, xy, self.cell)

    def hidden_at(self, xy: Array) -> Mask:
        return np.zeros(len(xy), bool) if self.hidden is None else values_at(self.hidden, xy, self.cell)

    def unsettled_at(self, xy: Array) -> Mask:
        return self.imaged_at(xy) & ~self.gradable_at(xy) & ~self.hidden_at(xy)

    def gradable_pixels(self, rows: slice, columns: slice) -> Mask:
        """Which pixels of these rows and columns are gradable, whatever the size of the masks' cells."""
        if self.cell == 1:
            return self.gradable[rows, columns]
        cells = np.ix_(*(np.arange(span.start, span.stop) // self.cell for span in (rows, columns)))
        return np.asarray(self.gradable[cells])

    def within(self, window: Window) -> "Areas":
        """The part that `window` covers."""
        return self._part(window.slices(self.cell), self.cell)

    def shares(self, window: Window) -> tuple[float, float]:
        """The shares of `window` that are imaged and gradable."""
        imaged, gradable = (mask[window.slices(self.cell)] for mask in (self.imaged, self.gradable))
        return np.count_nonzero(imaged) / max(imaged.size, 1), np.count_nonzero(gradable) / max(imaged.size, 1)

    def coarsened(self, cell: int) -> "Areas":
        every = slice(None, None, cell // self.cell)
        return self._part((every, every), cell)

    def _part(self, part: tuple[slice, slice], cell: int) -> "Areas":
        hidden = None if self.hidden is None else self.hidden[part]
        return Areas(self.imaged[part], self.gradable[part], self.doubt, cell, hidden)


@dataclass(frozen=True, eq=False)
class Detection:
    """The cones of one image. In a notebook it shows its overlay."""

    points: Points
    """The cones in the gradable area."""
    scores: Array
    """Per cone, from the model's threshold (doubtful) to 1 (clear)."""
    sizes: Array
    """Per cone, in pixels, the spacing at which cones like it would pack."""
    count_interval: tuple[int, int] | None
    """95% limits for a grader's count of the gradable area; None if the model was not calibrated."""
    areas: Areas
    status: Status
    reason: str
    """Why the status is not `ok`; empty if it is."""
    density_map: Array | None = None
    """Cones per pixel, from a model that counts by summing such a map."""
    accepted: bool = False
    """Whether a grader has checked the marks, so that low scores cast no doubt on them."""
    pixels: Array | None = None
    """The image, on the grid of `areas`. It is drawn under the cones, and tells blur from loss in a comparison."""

    def __repr__(self) -> str:
        return f"Detection(status='{self.status}', count={self.count}, density_per_mm2={self.density_per_mm2})"

    def _repr_png_(self) -> bytes:
        """A notebook shows the overlay."""
        from aocones.publish.pictures.overlay import draw_overlay

        return draw_overlay(np.zeros(self.areas.imaged.shape) if self.pixels is None else self.pixels, self)

    @property
    def count(self) -> int:
        if self.density_map is None:
            return len(self.points)
        return max(0, round(float(self.density_map.sum(dtype=np.float64))))

    @property
    def gradable_fraction(self) -> float:
        return self.areas.gradable_fraction

    @property
    def density_per_mm2(self) -> float | None:
        """Over the gradable area. None without a scale or a gradable area."""
        um_per_px = self.points.um_per_px
        return None if um_per_px is None else self.areas.coverage.density_per_mm2(self.count, um_per_px)

    @property
    def density_interval_per_mm2(self) -> tuple[float, float] | None:
        """95% limits that hold whether the cones in the unsettled area are hidden or lost."""
        if self.count_interval is None or self.points.um_per_px is None:
            return None
        return self.areas.coverage.density_interval_per_mm2(self.count_interval, self.points.um_per_px)

    @property
    def imaged_density_per_mm2(self) -> float | None:
        """Over all imaged retina: the density if the ungradable part holds no cones."""
        um_per_px = self.points.um_per_px
        return None if um_per_px is None else self.areas.coverage.imaged_density_per_mm2(self.count, um_per_px)
