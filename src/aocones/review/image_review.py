"""One grader's work on one image, as the page asks for it."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import QhullError, Voronoi

from aocones.core.detection import Areas, Coverage
from aocones.core.errors import InputError
from aocones.core.traits import ConeClass
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.mosaic.cells import find_cells
from aocones.mosaic.metrics import measure_cells
from aocones.publish.pictures.overlay import DOUBTFUL_BELOW
from aocones.results.grading.edits import Edits
from aocones.results.grading.logs import Edit, EditLog, StaleEditError
from aocones.results.grading.status import needs_answer
from aocones.results.records import Record
from aocones.review.pictures import Pictures, paired_image

Json = dict[str, Any]
_MEASURED_WHOLE, _MEASURED_NEARBY = 1500, 250
"""In cones. Beyond the first, spacing is of about the second number round the edit."""
_KINDS = {ConeClass.DARK: 3, ConeClass.UNKNOWN: 4}
"""How the page numbers these classes. Other cones are 0, or 1 if doubtful, or 2 if the grader added them."""
_MOST_SHOWN, _MOST_CELLS = 40_000, 6000


class ImageReview:
    """Answers the page's questions about one image, and logs each edit before it is made."""

    def __init__(self, results: Path, record: Record, grader: str) -> None:
        self._record, self._edits = record, Edits(results, record)
        self._log = EditLog.of(self._edits.folder, grader)
        self.grading = self._edits.replay(self._log)
        self._fingerprint = self._edits.frozen_fingerprint if self._edits.is_frozen else record.fingerprint
        # Copying a montage's points would hold up its first edit.
        if self.grading.count > _MOST_SHOWN:
            self._keep_start()
        start, self._whole = self.grading.start, Window.of(record.shape)
        self._size = self.grading.cones.typical_size
        doubtful = np.flatnonzero(start.scores < DOUBTFUL_BELOW)
        self._doubtful = doubtful[np.argsort(start.scores[doubtful], kind="stable")]
        self._pictures = {False: Pictures(results, record, start.areas)}
        if paired := paired_image(results, record):
            self._pictures[True] = Pictures(results, record, start.areas, paired)

    def tile(self, level: int, column: int, row: int, paired: bool) -> bytes:
        if paired not in self._pictures:
            raise InputError("this image has no paired image")
        return self._pictures[paired].tile(level, column, row, self.grading.areas)

    def state(self, near: tuple[float, float] | None = None) -> Json:
        grading, retina, window = self.grading, self.grading.retina, self._whole
        if grading.count > _MEASURED_WHOLE:
            centre = np.clip(near or window.centre, 0, np.array(self._record.shape[::-1]) - 1)
            window = Window.around(centre, self._size * _MEASURED_NEARBY**0.5).within(window)
        cells = find_cells(grading.cones.within(window)[1], window, grading.areas)
        metrics = measure_cells(cells, window, grading.areas, self._record.um_per_px)
        coverage = Coverage(retina.imaged_px, grading.gradable_px)
        um_per_px = self._record.um_per_px
        spacing = metrics.bound_icd_um if self._record.scale else metrics.in_px["bound_icd"]
        area_edits = (step.edit for step in grading.done if step.area)
        return {
            "revision": len(self._log.edits),
            "count": grading.count,
            "density": um_per_px and coverage.density_per_mm2(grading.count, um_per_px),
            "gradable": coverage.gradable_fraction,
            "unsettled": retina.unsettled_px / max(retina.imaged_px, 1),
            "needsAnswer": needs_answer(retina, grading.cones),
            "opened": retina.opened_px / max(retina.imaged_px, 1),
            "spacing": None if isinstance(spacing, str) else spacing,
            "spacingUnit": "µm" if self._record.scale else "px",
            "spacingIsLocal": window != self._whole,
            "review": grading.review,
            "areasVersion": str(hash(tuple(f"{edit.action} {edit.outline} {edit.answer}" for edit in area_edits))),
            "coneSize": self._size,
            "hasClasses": grading.cones.traits.classes is not None,
            "dark": grading.cones.counted_traits().dark_fraction if grading.cones.traits.classes is not None else None,
            "hasPair": True in self._pictures,
        }

    def cones(self, window: Window, with_cells: bool) -> Json:
        """None where too many are in view to tell apart."""
        if window.width * window.height > 4 * _MOST_SHOWN * self._size**2 and self.grading.count > _MOST_SHOWN:
            return {"cones": None, "edges": []}
        numbers, xy = self.grading.cones.within(window)
        if len(xy) > _MOST_SHOWN:
            return {"cones": None, "edges": []}
        doubtful = self.grading.cones.scores_of(numbers) < DOUBTFUL_BELOW
        kinds = np.where(numbers >= len(self.grading.start.points), 2, doubtful)
        if (classes := self.grading.cones.traits.classes) is not None:
            kinds = np.select([classes[numbers] == each for each in _KINDS], list(_KINDS.values()), kinds)
        edges = _voronoi_edges(xy, self._whole, self.grading.areas) if with_cells and len(xy) <= _MOST_CELLS else []
        return {"cones": np.column_stack([numbers, xy.round(2), kinds]).tolist(), "edges": edges}

    def doubtful(self, after: int) -> Json:
        """The next doubtful cone that is still there, from the least sure; `rank` is null after the last."""
        later = range(after + 1, len(self._doubtful))
        rank = next((at for at in later if self.grading.cones.has(self._doubtful[at])), None)
        at = None if rank is None else self.grading.start.points.xy[self._doubtful[rank]].tolist()
        return {"rank": rank, "at": at, "total": len(self._doubtful)}

    def edit(self, edit: Edit, revision: int, near: tuple[float, float] | None) -> Json:
        if revision != len(self._log.edits):
            raise StaleEditError("this image was edited in another window")
        step = self.grading.plan(edit)
        if not self._log.edits:
            self._keep_start()
        self._log.append(edit)
        self.grading.make(step)
        return self.state(edit.at or near)

    def _keep_start(self) -> None:
        if self._edits.frozen_fingerprint != self._fingerprint:
            if self._edits.is_frozen:
                raise StaleEditError("another grader began from another count of this image")
            self._edits.freeze(self.grading.start)


def _voronoi_edges(xy: Array, whole: Window, areas: Areas) -> list[list[float]]:
    try:
        diagram = Voronoi(xy)
    except QhullError, ValueError:
        return []
    ends = np.array(diagram.ridge_vertices)
    shown = ((ends >= 0) & (whole.holds(diagram.vertices) & areas.gradable_at(diagram.vertices))[ends]).all(axis=1)
    edges: list[list[float]] = diagram.vertices[ends[shown]].reshape(-1, 4).round(2).tolist()
    return edges
