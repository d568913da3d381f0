"""The marks that the page draws: cones, their cells, and the differences between two graders."""

from dataclasses import astuple

import numpy as np
from scipy.spatial import QhullError, Voronoi

from aocones.core.detection import Areas
from aocones.core.traits import ConeClass
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.publish.pictures.overlay import DOUBTFUL_BELOW
from aocones.results.grading.adjudication import Adjudication
from aocones.results.grading.cones import Fate
from aocones.results.grading.differences import Difference
from aocones.results.grading.replay import Grading
from aocones.review.figures import Json

_KINDS = {ConeClass.DARK: 3, ConeClass.UNKNOWN: 4}
"""How the page numbers these classes. Other cones are 0, or 1 if doubtful, or 2 if the grader added them."""
_MOST_SHOWN, _MOST_CELLS = 40_000, 6000


def marks_in(grading: Grading, window: Window, with_cells: bool) -> Json:
    """Each cone is its number, x, y, kind and reach. `cones` is None where too many are in view to tell apart."""
    cones = grading.cones
    crowded: Json = {"cones": None, "edges": [], "disputed": []}
    if window.width * window.height > 4 * _MOST_SHOWN * cones.typical_size**2 and grading.count > _MOST_SHOWN:
        return crowded
    numbers, xy = cones.within(window)
    if len(xy) > _MOST_SHOWN:
        return crowded
    kinds = np.where(numbers >= len(grading.start.points), 2, cones.scores_of(numbers) < DOUBTFUL_BELOW)
    if (classes := cones.traits.classes) is not None:
        kinds = np.select([classes[numbers] == each for each in _KINDS], list(_KINDS.values()), kinds)
    whole = Window.of(grading.start.points.shape)
    return {
        "cones": np.column_stack([numbers, xy.round(2), kinds, cones.reaches_of(numbers).round(1)]).tolist(),
        "edges": _voronoi_edges(xy, whole, grading.areas) if with_cells and len(xy) <= _MOST_CELLS else [],
        "disputed": _disputed_marks(grading, window),
    }


def next_doubtful(grading: Grading, window: Window | None, after: int) -> Json:
    """The next doubtful cone that is still there, from the least sure; `rank` is null after the last."""
    start = grading.start
    doubtful = np.flatnonzero(start.scores < DOUBTFUL_BELOW)
    doubtful = doubtful[window.holds(start.points.xy[doubtful])] if window else doubtful
    doubtful = doubtful[np.argsort(start.scores[doubtful], kind="stable")]
    rank = next((at for at in range(after + 1, len(doubtful)) if grading.cones.has(int(doubtful[at]))), None)
    at = None if rank is None else start.points.xy[doubtful[rank]].tolist()
    return {"rank": rank, "at": at, "total": len(doubtful)}


def list_differences(grading: Grading) -> list[Json]:
    """All that an adjudicator has to settle. They do not change while the image is adjudicated."""
    differences = grading.differences if isinstance(grading, Adjudication) else []
    return [{"kind": each.kind, "bounds": astuple(each.bounds), "says": each.says} for each in differences]


def open_differences(grading: Grading) -> list[Difference]:
    """Those that an adjudicator has not settled yet."""
    if not isinstance(grading, Adjudication):
        return []
    settled = grading.choices
    return [each for number, each in enumerate(grading.differences) if number not in settled]


def _disputed_marks(grading: Grading, window: Window) -> list[list[float]]:
    """The x, y and side of each mark that only one grader has."""
    differences = [each for each in open_differences(grading) if each.fates]
    if not differences:
        return []
    xy = grading.cones.places_of(np.concatenate([each.numbers for each in differences]))
    first, second = (np.concatenate([each.fates[side] for each in differences]) == Fate.MARKED for side in (0, 1))
    marks: list[list[float]] = np.column_stack([xy.round(2), second])[window.holds(xy) & (first | second)].tolist()
    return marks


def _voronoi_edges(xy: Array, whole: Window, areas: Areas) -> list[list[float]]:
    try:
        diagram = Voronoi(xy)
    except QhullError, ValueError:
        return []
    ends = np.array(diagram.ridge_vertices)
    shown = ((ends >= 0) & (whole.holds(diagram.vertices) & areas.gradable_at(diagram.vertices))[ends]).all(axis=1)
    edges: list[list[float]] = diagram.vertices[ends[shown]].reshape(-1, 4).round(2).tolist()
    return edges
