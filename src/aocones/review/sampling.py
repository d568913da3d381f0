"""A montage's windows while it is reviewed, and the edits that name them."""

from dataclasses import astuple

import numpy as np

from aocones.core.errors import InputError
from aocones.core.window import Window
from aocones.results.grading.lines import Edit
from aocones.results.grading.replay import Grading
from aocones.results.grading.verdicts import Moves, moves_in
from aocones.results.measurements.places import Places
from aocones.results.places import FrozenPlaces
from aocones.results.records import Record
from aocones.results.settings import MapSettings

_SAME_PLACE_PX = 0.01


class Sampling:
    """`origin` is the count that `grading` began from. `settings` are None unless the results were mapped."""

    def __init__(self, record: Record, origin: Record, grading: Grading, settings: MapSettings | None) -> None:
        self._grading, self._whole = grading, Window.of(record.shape)
        self._frozen = settings and FrozenPlaces(record, origin, grading.start, settings)
        self._side_px = settings.window_um / record.um_per_px if settings and record.um_per_px else 0
        self._latest: tuple[Moves, Places] | None = None

    @property
    def places(self) -> Places | None:
        """As the edits leave them. None unless the results were mapped."""
        if not self._frozen:
            return None
        moves = moves_in(self._grading.standing)
        if not (self._latest and self._latest[0] == moves):
            self._latest = moves, self._frozen.after(moves)
        return self._latest[1]

    @property
    def windows(self) -> dict[str, Window]:
        """Those that have a place, by their names."""
        return self.places.windows if self.places else {}

    def spelled_out(self, edit: Edit) -> Edit:
        """The edit as its log holds it, with the bounds of the windows that it bears on."""
        if edit.action == "move_fovea":
            return edit.model_copy(update={"windows": self._windows_round(edit.fovea)})
        if edit.action == "move_window":
            return edit.model_copy(update={"bounds": self._bounds_at(edit)})
        if not (edit.window or edit.bounds):
            return edit
        window = self.windows.get(edit.window or "")
        if not (window and edit.is_verdict):
            raise InputError("there is no such window")
        if edit.bounds and not np.allclose(edit.bounds, astuple(window), rtol=0, atol=_SAME_PLACE_PX):
            raise InputError("that window was moved meanwhile")
        if self._grading.review_of_window(window).review == "rejected":
            raise InputError("that window is rejected; undo that, or make a region of it gradable")
        return edit.model_copy(update={"bounds": astuple(window)})

    def _bounds_at(self, edit: Edit) -> tuple[float, ...]:
        samples = self.places.samples if self.places else ()
        if not any(each.name == edit.window and each.can_be_placed for each in samples):
            raise InputError("there is no such window")
        centre = self._on_image(edit.at)
        if not self._grading.areas.imaged_at(np.array([centre]))[0]:
            raise InputError("that place was not imaged")
        return astuple(Window.around(centre, self._side_px).within(self._whole))

    def _windows_round(self, fovea: tuple[float, float] | None) -> dict[str, tuple[float, ...]]:
        """Windows follow the foveal centre, but for those that the grader has worked in or placed."""
        if not self._frozen:
            raise InputError("these results have no maps; run map first")
        grading = self._grading
        placed = {edit.window for edit in grading.standing if edit.action == "move_window"}
        staying = {
            name: window
            for name, window in self.windows.items()
            if name in placed or (not grading.accepted and grading.review_of_window(window).review)
        }
        windows = self._frozen.after(Moves(self._on_image(fovea), staying)).windows
        return {name: astuple(window) for name, window in windows.items()}

    def _on_image(self, place: tuple[float, float] | None) -> tuple[float, float]:
        if place is None or not self._whole.holds(np.array([place]))[0]:
            raise InputError("that place is outside the image")
        return place
