"""The cones of one image while a grader edits them. A cone keeps its number, whatever becomes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from aocones.core.detection import Detection
from aocones.core.errors import InputError
from aocones.core.traits import CLASS_NAMES, Traits
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.detection.peaks import EXCLUSION, REACH, Peaks
from aocones.mosaic.sizes import LONE_CONE_SIZE

Place = tuple[float, float]
_CLICK_ERROR_PX = 3
"""How far a click may miss a small cone. A judgement: it is under the spacing of the finest cones that are counted."""
_DOUBLING_SHARE = 0.4
"""Of a cone's size. Its bright spot lies within this, and the centres of its neighbours lie twice as far away."""
_NEIGHBOURS = 6
_SIZES_SAMPLED = 5000
"""Enough for a median to 1%, and few enough to take no time on a montage."""


class Fate(IntEnum):
    """What has become of a cone."""

    MARKED = 0
    RETURNED = 1
    """Its region was marked ungradable, and then gradable."""
    COVERED = 2
    """Its region is marked ungradable."""
    REPLACED = 3
    """The grader could not see it, and marked the same cone again."""
    GONE = 4
    """Deleted, cleared or moved, or added by an edit that was undone."""


COUNTED = (Fate.MARKED, Fate.RETURNED)


@dataclass(frozen=True, eq=False)
class ConeChange:
    """One edit's change to the fates of some cones, with what is needed to undo it."""

    numbers: Array
    before: Array
    after: Fate | Array
    """One for all the cones, or one for each."""
    replaced_at: Place | None = None
    """Where the mark lies that stands for a replaced cone."""


@dataclass(frozen=True)
class ClassChange:
    """One edit's change to the class of a cone."""

    number: int
    before: int
    after: int


class GradedCones:
    """An image's cones as a grader's edits leave them. The model's are numbered first, and then the grader's own."""

    def __init__(self, start: Detection) -> None:
        self._model = Peaks.of(start)
        self._added = np.empty((0, 2))
        self._model_fates, self._added_fates = np.zeros(len(self._model), np.uint8), np.empty(0, np.uint8)
        # A copy, by the cones' numbers.
        self.traits = start.traits.followed_by(0)
        self._replaced_at: dict[int, Place] = {}
        # Detections run from the top row down, which finds those in a window without an index.
        self._rows = np.ascontiguousarray(start.points.xy[:, 1])
        sample = start.sizes[:: 1 + len(start.sizes) // _SIZES_SAMPLED]
        self.typical_size = float(np.median(sample)) if len(sample) else LONE_CONE_SIZE
        self.count = len(self._model)

    @property
    def added(self) -> Array:
        """The positions of the grader's own marks that are counted."""
        xy: Array = self._added[_among(self._added_fates, COUNTED)]
        return xy

    @property
    def removed(self) -> Peaks:
        """The model's cones that the grader deleted, cleared or moved."""
        return self._model[self._model_fates == Fate.GONE]

    @property
    def deleted_count(self) -> int:
        """How many of the model's cones are not counted."""
        return len(self._model) + len(self.added) - self.count

    @property
    def returned_count(self) -> int:
        """How many cones came back with their region."""
        return sum(int(np.sum(fates == Fate.RETURNED)) for fates in (self._model_fates, self._added_fates))

    def counted(self) -> Peaks:
        """The cones that count, from the top row down. A grader's own have a score of 1 and the typical size."""
        added = self.added
        own = Peaks(added, np.ones(len(added)), np.full(len(added), self.typical_size))
        cones = Peaks.join([self._model[_among(self._model_fates, COUNTED)], own])
        return replace(cones, traits=self.counted_traits()).from_the_top()

    def counted_in(self, window: Window) -> Peaks:
        """Those of `counted` that lie in `window`, in no order."""
        numbers, xy = self.within(window)
        sizes = self._values_of(numbers, self._model.sizes, self.typical_size)
        return Peaks(xy, self.scores_of(numbers), sizes, self.traits[numbers])

    def counted_traits(self) -> Traits:
        """Those of the cones that count, in the order of their numbers."""
        return self.traits[_among(self.fates, COUNTED)]

    def within(self, window: Window, fates: Sequence[Fate] = COUNTED) -> tuple[Array, Array]:
        """The numbers and positions of the cones in `window` that have one of `fates`."""
        low, high = np.searchsorted(self._rows, (window.top, window.bottom))
        model = low + np.flatnonzero(
            window.holds(self._model.xy[low:high]) & _among(self._model_fates[low:high], fates)
        )
        added = np.flatnonzero(window.holds(self._added) & _among(self._added_fates, fates))
        numbers = np.concatenate([model, len(self._model) + added])
        return numbers, np.concatenate([self._model.xy[model], self._added[added]])

    def scores_of(self, numbers: Array) -> Array:
        """The scores of the cones with these numbers. A grader's own mark has 1."""
        return self._values_of(numbers, self._model.scores, 1)

    @property
    def fates(self) -> Array:
        """The `Fate` of every cone, by its number."""
        return np.concatenate([self._model_fates, self._added_fates])

    def places_of(self, numbers: Array) -> Array:
        """The positions of the cones with these numbers."""
        xy, own = np.empty((len(numbers), 2)), numbers >= len(self._model)
        xy[~own], xy[own] = self._model.xy[numbers[~own]], self._added[numbers[own] - len(self._model)]
        return xy

    def reaches_of(self, numbers: Array) -> Array:
        """How near to each of these cones another mark must be to stand for the same cone."""
        sizes = self._values_of(numbers, self._model.sizes, self.typical_size)
        own = numbers >= len(self._model)
        sizes[own] = [self._size_near(place) for place in self.places_of(numbers[own])]
        reaches: Array = _DOUBLING_SHARE * sizes
        return reaches

    def doubled_by(self, place: Place) -> Array:
        """The numbers of the counted cones that a mark at `place` would stand for again, from the nearest."""
        numbers, xy = self.within(Window.around(place, 2 * REACH))
        distances = np.hypot(*(xy - place).T)
        nearest = np.argsort(distances, kind="stable")[:_NEIGHBOURS]
        doubled: Array = numbers[nearest][distances[nearest] < self.reaches_of(numbers[nearest])]
        return doubled

    def is_numbered(self, number: int) -> bool:
        """Whether a cone has ever had that number."""
        return number < len(self._model) + len(self._added)

    def has(self, number: int) -> bool:
        """Whether a cone of that number is counted."""
        added = number - len(self._model)
        return (
            self.is_numbered(number)
            and int(self._model_fates[number] if added < 0 else self._added_fates[added]) in COUNTED
        )

    def plan(self, numbers: Array, after: Fate | Array, replaced_at: Place | None = None) -> ConeChange:
        """The change that gives these cones the fate `after`."""
        return ConeChange(numbers, self._fates_of(numbers), after, replaced_at)

    def plan_replacement(self, place: Place, unseen: Sequence[Fate], moved: int | None) -> list[ConeChange]:
        """Takes out the cone that a mark at `place` would double, among those of the fates `unseen`, if any.

        `moved` is the number of the cone that is moved there, or None for a new mark.
        """
        places = [place]
        if moved is None:
            # A mark between two cones may have been taken for this one. It then stands for the other.
            places += [self._replaced_at[number] for number in self._same_cones(place, [Fate.REPLACED]).tolist()]
        for each in places:
            same = self._same_cones(each, unseen)
            if len(doubled := same[same != moved]):
                return [self.plan(doubled[:1], Fate.REPLACED, each)]
        return []

    def number(self, place: Place, moved: int | None) -> ConeChange:
        """Gives a new mark its number for good, and returns the change that makes it count.

        It keeps the traits of the cone that was `moved` there.
        """
        self.traits = self.traits.followed_by(1, like=moved)
        self._added = np.vstack([self._added, [place]])
        self._added_fates = np.append(self._added_fates, np.uint8(Fate.GONE))
        return self.plan(np.array([len(self._model) + len(self._added) - 1]), Fate.MARKED)

    def plan_class(self, number: int, name: str | None) -> ClassChange:
        """The change that gives a cone the class of this name."""
        if self.traits.classes is None:
            raise InputError("only the cones of a confocal and split pair have classes")
        if name is None:
            raise InputError("say which class")
        return ClassChange(number, int(self.traits.classes[number]), CLASS_NAMES.index(name))

    def switch_class(self, change: ClassChange, on: bool) -> None:
        """Makes the change, or takes it back."""
        assert self.traits.classes is not None
        self.traits.classes[change.number] = change.after if on else change.before

    def switch(self, change: ConeChange, on: bool) -> None:
        """Makes the change, or takes it back."""
        numbers, after = change.numbers, np.full_like(change.before, change.after)
        old, new = (change.before, after) if on else (after, change.before)
        own = numbers >= len(self._model)
        self._model_fates[numbers[~own]] = new[~own]
        self._added_fates[numbers[own] - len(self._model)] = new[own]
        self.count += int(_among(new, COUNTED).sum() - _among(old, COUNTED).sum())
        if on and change.replaced_at:
            self._replaced_at[int(numbers[0])] = change.replaced_at

    def _same_cones(self, place: Place, fates: Sequence[Fate]) -> Array:
        """The numbers of those that a mark at `place` could stand for, from the nearest."""
        numbers, xy = self.within(Window.around(place, 2 * REACH), fates)
        distances = np.hypot(*(xy - place).T)
        reach = np.maximum(EXCLUSION * self._values_of(numbers, self._model.sizes, self.typical_size), _CLICK_ERROR_PX)
        near = distances <= reach
        nearest_first: Array = numbers[near][np.argsort(distances[near], kind="stable")]
        return nearest_first

    def _size_near(self, place: Array) -> float:
        """That of the model's nearest cones, since a montage's typical size is not that of its fovea."""
        numbers, xy = self.within(Window.around(place, 2 * REACH), list(Fate))
        of_model = numbers < len(self._model)
        nearest = numbers[of_model][np.argsort(np.hypot(*(xy[of_model] - place).T))[:_NEIGHBOURS]]
        return float(np.median(self._model.sizes[nearest])) if len(nearest) else self.typical_size

    def _fates_of(self, numbers: Array) -> Array:
        fates, own = self._values_of(numbers, self._model_fates, Fate.GONE), numbers >= len(self._model)
        fates[own] = self._added_fates[numbers[own] - len(self._model)]
        return fates

    def _values_of(self, numbers: Array, of_model: Array, of_added: float) -> Array:
        values, model = np.full(len(numbers), of_added, of_model.dtype), numbers < len(self._model)
        values[model] = of_model[numbers[model]]
        return values


def _among(values: Array, fates: Sequence[Fate]) -> Mask:
    wanted: Mask = np.array([fate in fates for fate in Fate])[values]
    return wanted
