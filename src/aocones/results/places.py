"""The places on a montage whose review has begun. They rest on the cones that its graders began from."""

from collections.abc import Sequence
from functools import cached_property

from aocones.core.detection import Detection
from aocones.core.window import Window
from aocones.mosaic.cells import find_cells
from aocones.mosaic.windows import cut_to_image
from aocones.results.grading.edits import Edits
from aocones.results.grading.lines import Edit
from aocones.results.grading.verdicts import Moves, moves_in
from aocones.results.measurements.figures import GIVEN, NOMINAL, Fovea
from aocones.results.measurements.peak import survey
from aocones.results.measurements.places import Places, find_places
from aocones.results.records import Record
from aocones.results.run import read_run
from aocones.results.settings import MapSettings


class FrozenPlaces:
    """`start` is the cones of `origin`, the count that the edits apply to. `record` is the image's latest count."""

    def __init__(self, record: Record, origin: Record, start: Detection, settings: MapSettings) -> None:
        self._record, self._origin, self._start, self._settings = record, origin, start, settings

    def after(self, moves: Moves) -> Places:
        """They differ from the model's only by a grader's `moves`."""
        record = self._record
        return find_places(self._start, record.scale, record.entry, self._settings, lambda: self._fovea, moves)

    @cached_property
    def _fovea(self) -> Fovea | None:
        """As it was found when the review began. If it was not looked for then, as it is found in the same cones."""
        origin, record = self._origin, self._record
        for each in (origin, record) if record.has_cones_of(origin) else (origin,):
            if (figures := each.measurements.map) and not each.is_outdated:
                if figures.fovea and figures.fovea.source not in (GIVEN, NOMINAL):
                    return figures.fovea
                if each.scale == record.scale and not (figures.fovea and figures.fovea.source == GIVEN):
                    return None
        start = self._start
        centre = survey(start, find_cells(start.points.xy, Window.of(start.points.shape), start.areas), None).centre
        return Fovea(*centre) if centre else None


def windows_after(done: Sequence[Edit], edits: Edits) -> dict[str, Window]:
    """Where the edits `done` leave an image's windows. No cone is read unless it has since been counted otherwise."""
    record, moves = edits.record, moves_in(done)
    figures, whole = record.measurements.map, Window.of(record.shape)
    if not (figures and figures.windows and record.um_per_px):
        return {}
    is_stored = not done or (record.has_cones_of(edits.origin) and not record.is_outdated)
    if not is_stored and (settings := read_run(edits.results).sampling):
        return FrozenPlaces(record, edits.origin, edits.start(), settings).after(moves).windows
    windows = {
        each.name: cut_to_image(each.centre, each.side_um / record.um_per_px, whole)
        for each in figures.windows
        if each.centre and each.side_um and not moves.fovea
    }
    return windows | dict(moves.windows)
