"""What detection finds in one image."""

from base64 import b64encode
from dataclasses import astuple, dataclass
from enum import StrEnum
from functools import cached_property
from html import escape

import numpy as np

from aocones.core.image import Image
from aocones.core.points import Points, values_at
from aocones.core.scale import area_mm2
from aocones.core.traits import CLASS_NAMES, Traits
from aocones.core.types import Array, Mask
from aocones.core.window import Window


class Status(StrEnum):
    """Whether an image's figures can be used. Only `ok` means that they can as they stand. A member equals its text.

    Attributes:
        OK: At least 90% of the image is gradable or known to be hidden, and its marks are clear or were accepted.
        LOSS_OR_BLUR: Cones may be lost, or the image may be too poor to show them.
        UNGRADABLE: Under 25% of the image is gradable, or a grader has rejected it.
        NO_CONES: The image is gradable but has no cones. One image cannot tell total loss from poor focus.
        DISPUTED: Another method's count is over 5% from the default detector's, or far from it in one place.
        IMPLAUSIBLE_SCALE: The scale implies a density or a cone size that no human retina has.
        ERROR: The image could not be counted. Only a study's tables hold this; `detect` raises instead.
    """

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
        """The ungradable area whose cones may be hidden or lost."""
        return max(self.imaged_px - self.gradable_px - self.hidden_px, 0)

    @property
    def gradable_fraction(self) -> float:
        """The share of the imaged area that is gradable."""
        return self.gradable_px / max(self.imaged_px, 1)

    def density_per_mm2(self, count: float, um_per_px: float) -> float | None:
        """The density over the gradable area: right if unsettled cones are hidden. None if nothing is gradable."""
        return count / area_mm2(self.gradable_px, um_per_px) if self.gradable_px else None

    def density_if_lost_per_mm2(self, count: float, um_per_px: float) -> float | None:
        """The density over the unsettled area too: right if its cones are lost. None if nothing is gradable."""
        return count / area_mm2(self.gradable_px + self.unsettled_px, um_per_px) if self.gradable_px else None

    def imaged_density_per_mm2(self, count: float, um_per_px: float) -> float | None:
        """The density over all imaged retina, hidden or not. None if nothing is imaged."""
        return count / area_mm2(self.imaged_px, um_per_px) if self.imaged_px else None

    def density_interval_per_mm2(self, counts: tuple[int, int], um_per_px: float) -> tuple[float, float] | None:
        """Limits from the lower count if the unsettled cones are lost, to the higher count if they are hidden."""
        low, high = self.density_if_lost_per_mm2(counts[0], um_per_px), self.density_per_mm2(counts[1], um_per_px)
        return None if low is None or high is None else (low, high)


@dataclass(frozen=True, eq=False)
class Areas:
    """Which pixels were imaged, and which of those can be graded, whether or not cones remain there.

    Ungradable retina is unsettled, since its cones may be hidden or lost, until a grader says which. A method that
    takes `xy` takes an (N, 2) array of x, y in the image's pixels, and returns N booleans.

    Attributes:
        imaged: A mask that is true on retina, and false on padding.
        gradable: A mask of the imaged retina in which cones could be counted.
        doubt: The mean probability, over the gradable area, that cones could not be counted.
        cell: How many pixels wide each value of the masks is: 1, but more in the largest montages.
        hidden: A mask of the ungradable retina where a grader has said that the cones are hidden, if any has.
        fault: An artefact of the whole image that makes its figures doubtful, as a sentence; empty if there is none.
    """

    imaged: Mask
    gradable: Mask
    doubt: float = 0
    cell: int = 1
    hidden: Mask | None = None
    fault: str = ""

    @property
    def unsettled(self) -> Mask:
        """A mask of the ungradable retina whose cones may be hidden or lost."""
        ungradable = self.imaged & ~self.gradable
        return ungradable if self.hidden is None else ungradable & ~self.hidden

    @property
    def unsettled_px(self) -> int:
        """The area, in pixels, whose cones may be hidden or lost."""
        return self.coverage.unsettled_px

    @property
    def imaged_px(self) -> int:
        """The area of retina, in pixels, without padding."""
        return int(np.count_nonzero(self.imaged)) * self.cell**2

    @property
    def gradable_px(self) -> int:
        """The area, in pixels, in which cones were counted."""
        return int(np.count_nonzero(self.gradable)) * self.cell**2

    @property
    def gradable_fraction(self) -> float:
        """The share of the imaged area that is gradable, from 0 to 1."""
        return self.coverage.gradable_fraction

    @property
    def coverage(self) -> Coverage:
        """The imaged, gradable and hidden areas in pixels, which turn a count into densities."""
        hidden_px = 0 if self.hidden is None else int(np.count_nonzero(self.hidden)) * self.cell**2
        return Coverage(self.imaged_px, self.gradable_px, hidden_px)

    def coverage_of(self, window: Window) -> Coverage:
        """The `coverage` of `window`, scaled to its exact area, since its edges need not lie between pixels."""
        part = self.within(window)
        exact = window.width * window.height / max(part.imaged.size * self.cell**2, 1)
        return Coverage(*(round(exact * px) for px in astuple(part.coverage)))

    def gradable_at(self, xy: Array) -> Mask:
        """Which positions lie where cones could be counted."""
        return values_at(self.gradable, xy, self.cell)

    def imaged_at(self, xy: Array) -> Mask:
        """Which positions lie on retina, and not on padding."""
        return values_at(self.imaged, xy, self.cell)

    def hidden_at(self, xy: Array) -> Mask:
        """Which positions lie where a grader has said that the cones are hidden."""
        return np.zeros(len(xy), bool) if self.hidden is None else values_at(self.hidden, xy, self.cell)

    def unsettled_at(self, xy: Array) -> Mask:
        """Which positions lie where cones may be hidden or lost."""
        return self.imaged_at(xy) & ~self.gradable_at(xy) & ~self.hidden_at(xy)

    def gradable_pixels(self, rows: slice, columns: slice) -> Mask:
        """Which pixels of these rows and columns are gradable, whatever the size of the masks' cells."""
        if self.cell == 1:
            return self.gradable[rows, columns]
        cells = np.ix_(*(np.arange(span.start, span.stop) // self.cell for span in (rows, columns)))
        return np.asarray(self.gradable[cells])

    def within(self, window: Window) -> Areas:
        """The part that `window` covers."""
        return self._part(window.slices(self.cell), self.cell)

    def gradable_share_of(self, window: Window) -> float:
        """The share of `window` that is gradable, with any padding counted in the whole."""
        gradable = self.gradable[window.slices(self.cell)]
        return np.count_nonzero(gradable) / max(gradable.size, 1)

    def coarsened(self, cell: int) -> Areas:
        """The same areas, sampled every `cell` pixels. That must be a multiple of their own `cell`."""
        every = slice(None, None, cell // self.cell)
        return self._part((every, every), cell)

    def _part(self, part: tuple[slice, slice], cell: int) -> Areas:
        hidden = None if self.hidden is None else self.hidden[part]
        return Areas(self.imaged[part], self.gradable[part], self.doubt, cell, hidden, self.fault)


@dataclass(frozen=True, eq=False)
class Detection:
    """The cones of one image, as `detect` returns them. In a notebook it shows its overlay.

    Attributes:
        points: The cones in the gradable area, with the image's shape and scale.
        scores: Each cone's score, from the model's threshold (doubtful) to 1 (clear).
        sizes: Each cone's size in pixels: the spacing at which cones like it would pack.
        count_interval: 95% limits for a grader's count of the gradable area. None if accepted or not calibrated.
        areas: Which parts of the image are retina, and which of those are gradable.
        status: Whether the figures can be used as they stand.
        reason: Why the status is not `ok`, and what any grader decided. Otherwise it is empty.
        density_map: Cones per pixel, if the model counts by summing such a map.
        accepted: Whether a grader has checked the marks, so that low scores cast no doubt on them.
        pixels: The image, on the grid of `areas`. It is drawn under the cones, and tells blur from loss between visits.
        known_traits: The `traits`, unless they are to be measured from `pixels` when first asked for.
    """

    points: Points
    scores: Array
    sizes: Array
    count_interval: tuple[int, int] | None
    areas: Areas
    status: Status
    reason: str
    density_map: Array | None = None
    accepted: bool = False
    pixels: Array | None = None
    known_traits: Traits | None = None

    def __repr__(self) -> str:
        return f"Detection(status='{self.status}', count={self.count}, density_per_mm2={self.density_per_mm2})"

    def _repr_png_(self) -> bytes:
        """A notebook shows the overlay."""
        from aocones.publish.pictures.overlay import draw_overlay

        return draw_overlay(np.zeros(self.areas.imaged.shape) if self.pixels is None else self.pixels, self)

    def _repr_html_(self) -> str:
        """Where a notebook can show HTML, the overlay has its figures and its key below it."""
        density = "" if self.density_per_mm2 is None else f", {self.density_per_mm2:,.0f} per mm²"
        dark = "" if self.dark_fraction is None else f", {self.dark_fraction:.0%} dark"
        caption = f"{self.count:,} cones{density}{dark}: {self.status}" + (f". {self.reason}" if self.reason else "")
        return (
            f'<figure><img src="data:image/png;base64,{b64encode(self._repr_png_()).decode()}" style="max-width: 100%">'
            f"<figcaption>{escape(caption)}<br>Green: cone. Orange: doubtful cone. "
            f"{'Blue: dark cone. Cyan: class unknown. ' if dark else ''}"
            "Purple: ungradable. Yellow: hidden.</figcaption></figure>"
        )

    @property
    def count(self) -> int:
        """The number of cones in the gradable area: the sum of any `density_map`, or else the number of points."""
        if self.density_map is None:
            return len(self.points)
        return max(0, round(float(self.density_map.sum(dtype=np.float64))))

    @cached_property
    def traits(self) -> Traits:
        """What `classes`, `diameters_um` and `reflectances` give, with the diameters in pixels."""
        if self.known_traits or self.pixels is None or self.areas.cell > 1:
            return self.known_traits or Traits()
        from aocones.detection.traits.measure import measure_traits

        return measure_traits(Image(self.pixels), self)

    @property
    def classes(self) -> Array | None:
        """For each cone of a pair: "reflective", "dark", or "unknown" where one image cannot be graded."""
        return None if self.traits.classes is None else np.array(CLASS_NAMES)[self.traits.classes]

    @property
    def dark_fraction(self) -> float | None:
        """Of a pair's cones whose class is known, the share that reflect no light. None if no class is known."""
        return self.known_traits.dark_fraction if self.known_traits else None

    @property
    def diameters_um(self) -> Array | None:
        """Each cone's inner-segment diameter, or NaN if it is unclear. None without a split image or a scale."""
        diameters, um_per_px = self.traits.diameters_px, self.points.um_per_px
        return None if diameters is None or um_per_px is None else diameters * um_per_px

    @property
    def reflectances(self) -> Array | None:
        """Each cone's brightness as a multiple of its reflective neighbours'. None for a split image alone."""
        return self.traits.reflectances

    @property
    def gradable_fraction(self) -> float:
        """The share of the imaged retina in which cones could be counted, from 0 to 1."""
        return self.areas.gradable_fraction

    @property
    def density_per_mm2(self) -> float | None:
        """The density over the gradable area. None without a scale or a gradable area."""
        um_per_px = self.points.um_per_px
        return None if um_per_px is None else self.areas.coverage.density_per_mm2(self.count, um_per_px)

    @property
    def density_interval_per_mm2(self) -> tuple[float, float] | None:
        """95% limits that hold whether unsettled cones are hidden or lost. None without a density or an interval."""
        if self.count_interval is None or self.points.um_per_px is None:
            return None
        return self.areas.coverage.density_interval_per_mm2(self.count_interval, self.points.um_per_px)

    @property
    def imaged_density_per_mm2(self) -> float | None:
        """The density over all imaged retina: right if the ungradable part holds no cones. None without a scale."""
        um_per_px = self.points.um_per_px
        return None if um_per_px is None else self.areas.coverage.imaged_density_per_mm2(self.count, um_per_px)
