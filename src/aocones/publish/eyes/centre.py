"""The one foveal centre of a series: given, or taken from the visit that shows it best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from aocones.core.detection import Detection
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.mosaic.cells import find_cells
from aocones.publish.current import ImageResult
from aocones.publish.eyes.course import EyeCourse
from aocones.results.measurements.figures import BY_GRADER, GIVEN, NOMINAL, Fovea
from aocones.results.measurements.peak import survey
from aocones.results.measurements.places import find_places
from aocones.results.pixels import counted_image
from aocones.results.records import Failure
from aocones.results.settings import CompareSettings, MapSettings
from aocones.visits.visit import CLEAR_SCORE

_FEWEST_CONES = 1000
"""Density cannot be seen to fall away on every side among fewer."""
_SURVEYED_UM = 2400
"""The side of the square round the densest place in which the centre is sought: enough for a ring at 2°."""
_BIN_UM = 100
_NEAR_UM = 150
"""Of two visits that cannot be trusted with the peak, the better has more clear cones this near to the centre."""
_STANDING = {BY_GRADER: 4, GIVEN: 3, NOMINAL: 0}
_STATED_NOW = 5
"""The standing of a centre that was given for this comparison, and not in a manifest."""
_TRUSTED, _FOUND = 2, 1
"""The standing of a centre that was found, with a peak that can be trusted and without."""
_BORROWED_NOTE = (
    "A montage whose foveal centre was not found has no profiles of its own. Its rings and windows are in "
    "regions.csv, round the centre that another visit gives."
)


@dataclass(frozen=True)
class Centre:
    """A foveal centre in the pixels of a series' first image, and the label of the image that it comes from."""

    fovea: Fovea
    label: str
    standing: int
    clear_cones_near: int = 0


class CentreChooser:
    """Keeps the best of the centres of a series' images. Offer the first image, then the others from the latest."""

    def __init__(self, folder: Path, settings: CompareSettings) -> None:
        self._folder, self._given_on = folder, settings.fovea_stem
        self._given = settings.sampling.fovea if settings.sampling else None
        self._first: Centre | None = None
        self._later: Centre | None = None

    @property
    def best(self) -> Centre | None:
        """Of equals it is the earliest, so that a further visit moves no region."""
        return _better(self._first, self._later)

    def offer_first(self, image: ImageResult, found: Detection) -> None:
        """`found` holds its cones as they stand."""
        self._first = self._own(image, found)

    def offer_later(self, image: ImageResult, found: Detection, to_first: Callable[[Array], Array]) -> None:
        """`to_first` moves x, y from this image to the first."""
        if own := self._own(image, found):
            x, y = to_first(np.array([(own.fovea.x, own.fovea.y)]))[0].tolist()
            self._later = _better(replace(own, fovea=replace(own.fovea, x=x, y=y)), self._later)

    def _own(self, image: ImageResult, found: Detection) -> Centre | None:
        record, mapped, has_peak = image.record, image.measurements.map, False
        if self._given and self._given_on in (record.stem, record.pairing and record.pairing.stem):
            return Centre(Fovea(*self._given, GIVEN), record.entry.label, _STATED_NOW)

        def find() -> Fovea | None:
            nonlocal has_peak
            if (
                not record.um_per_px
                or found.count < _FEWEST_CONES
                or (self._first and self._first.standing >= _TRUSTED)
            ):
                return None
            cells = find_cells(found.points.xy, _densest_part(found, record.um_per_px), found.areas)
            surveyed = survey(found, cells, counted_image(self._folder, record))
            has_peak = surveyed.peak is not None
            return Fovea(*surveyed.centre) if surveyed.centre else None

        fovea = mapped.fovea if mapped else find_places(found, record.scale, record.entry, MapSettings(), find).fovea
        if fovea is None:
            return None
        standing = _STANDING.get(fovea.source, _TRUSTED if has_peak or (mapped and mapped.peak) else _FOUND)
        if standing != _FOUND or not record.um_per_px:
            return Centre(fovea, record.entry.label, standing)
        is_near = np.hypot(*(found.points.xy - (fovea.x, fovea.y)).T) * record.um_per_px < _NEAR_UM
        return Centre(fovea, record.entry.label, standing, int(np.sum(is_near & (found.scores >= CLEAR_SCORE))))


def _better(earlier: Centre | None, later: Centre | None) -> Centre | None:
    return max(filter(None, (earlier, later)), key=lambda each: (each.standing, each.clear_cones_near), default=None)


def _densest_part(found: Detection, um_per_px: float) -> Window:
    columns, rows = (found.points.xy.clip(0) * um_per_px // _BIN_UM).astype(np.intp).T
    counts = np.zeros((rows.max() + 1, columns.max() + 1), np.float32)
    np.add.at(counts, (rows, columns), 1)
    row, column = np.unravel_index(cv2.GaussianBlur(counts, (0, 0), 3).argmax(), counts.shape)
    middle = (np.array([column, row]) + 0.5) * _BIN_UM / um_per_px
    return Window.around(middle, _SURVEYED_UM / um_per_px).within(Window.of(found.points.shape))


def with_borrowed_centres(
    results: Sequence[ImageResult | Failure], eyes: Sequence[EyeCourse]
) -> list[ImageResult | Failure]:
    """A montage that does not show its foveal centre has not failed if another visit of its eye gives that."""
    followed = {label for eye in eyes if eye.fovea for visit in eye.visits for label in visit.images}

    def excused(result: ImageResult) -> ImageResult:
        record, mapped = result.record, result.measurements.map
        labels = {record.entry.label, record.pairing.label if record.pairing else ""}
        if mapped is None or mapped.fovea or not labels & followed:
            return result
        mapped = replace(mapped, windows=(), why_no_profiles=_BORROWED_NOTE)
        return replace(result, measurements=replace(result.measurements, map=mapped))

    return [excused(each) if isinstance(each, ImageResult) else each for each in results]
