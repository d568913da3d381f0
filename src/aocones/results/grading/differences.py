"""What two gradings of one image share, and where they differ.

An adjudicator's log names differences by their order here, so these rules are part of the edit log's format.
"""

from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from aocones.core.neighbours import nearest_to, one_to_one, quick_tree
from aocones.core.points import values_at
from aocones.core.traits import CLASS_NAMES, ConeClass
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.results.grading.areas import GraderLabel, Part
from aocones.results.grading.cones import COUNTED, ClassChange, Fate
from aocones.results.grading.replay import Grading
from aocones.results.grading.verdicts import Moves, moves_in

_MARK_PX = 0.02
_LABEL_NAMES = {GraderLabel.HIDDEN: "hidden", GraderLabel.GRADABLE: "gradable", GraderLabel.LOST: "lost"}


@dataclass(frozen=True, eq=False)
class DisputedArea:
    """The cells of `part` that are `where`, and each grader's labels for them."""

    part: Part
    where: Mask
    labels: tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class Difference:
    """One thing to settle. Each tuple has an item for each grader."""

    kind: Literal["places", "rejection", "area", "cone", "class"]
    bounds: Window
    says: tuple[str, ...]
    """What each made of it, in a few words."""
    numbers: Array = field(default_factory=lambda: np.empty(0, np.intp))
    """Of the cones in question, as the adjudicator's are numbered."""
    fates: tuple[Array, ...] = ()
    area: DisputedArea | None = None


def start_from_shared(settled: Grading, sides: tuple[Grading, Grading]) -> list[Difference]:
    """Gives `settled`, which has no edits yet, what both `sides` agree on. Returns the rest, from the top down.

    A disputed cone is numbered but not counted, and a disputed area is left as the model had it.
    """
    labels = tuple(each.retina.labels for each in sides)
    differs = labels[0] != labels[1]
    if (agreed := ~differs & (labels[0] != GraderLabel.NOTHING.value)).any():
        everywhere = slice(None), slice(None)
        settled.retina.switch(settled.retina.plan_labels(everywhere, agreed, labels[0][agreed]), on=True)
    cones = _SharedCones(settled, sides, differs)
    disputed = np.flatnonzero(cones.fates[0] != cones.fates[1])
    xy = settled.cones.places_of(disputed)

    def in_area(kind: Literal["rejection", "area"], area: DisputedArea) -> Difference:
        (rows, columns), cell = area.part, settled.areas.cell
        bounds = Window(*(cell * np.array([columns.start, rows.start, columns.stop, rows.stop]) - 0.5).tolist())
        inside = bounds.holds(xy) & values_at(area.where, xy - cell * np.array([columns.start, rows.start]), cell)
        says = tuple(_label_name(each, settled.start.areas.gradable[area.part][area.where]) for each in area.labels)
        says = tuple(each.review or "edited" for each in sides) if kind == "rejection" else says
        numbers = disputed[inside]
        return Difference(kind, bounds, says, numbers, tuple(each[numbers] for each in cones.fates), area)

    if (sides[0].review == "rejected") != (sides[1].review == "rejected"):
        whole = slice(0, differs.shape[0]), slice(0, differs.shape[1])
        areas = [in_area("rejection", DisputedArea(whole, differs, tuple(each[differs] for each in labels)))]
    else:
        areas = [in_area("area", each) for each in _disputed_areas(labels, differs)]
    singles = [cones.difference(number) for number in disputed[~values_at(differs, xy, settled.areas.cell)].tolist()]
    singles = sorted([*singles, *cones.class_differences()], key=lambda each: each.bounds.centre[::-1])
    return [*_differences_of_place(sides), *areas, *singles]


class _SharedCones:
    """Numbers both graders' cones as the adjudicator's, and counts those that both have."""

    def __init__(self, settled: Grading, sides: tuple[Grading, Grading], differs: Mask) -> None:
        self._cones, self._sides, model_count = settled.cones, sides, len(settled.start.points)
        counted = [np.isin(each.cones.fates, COUNTED) for each in sides]
        in_both = counted[0][:model_count] & counted[1][:model_count]
        self._own_numbers = np.where([each[:model_count] for each in counted], np.arange(model_count), -1)
        """For each grader and each of the adjudicator's cones, their own number for it, or -1."""
        rest = [np.setdiff1d(np.flatnonzero(each), np.flatnonzero(in_both)) for each in counted]
        added = []
        for pair in self._paired(rest, differs, settled.areas.cell):
            if of_model := [number for number in pair if 0 <= number < model_count]:
                self._own_numbers[:, of_model[1:]] = -1
                self._own_numbers[:, of_model[0]] = pair
            else:
                self._number_added(pair, settled)
                added.append(pair)
        self._own_numbers = np.hstack([self._own_numbers, np.array(added, np.intp).reshape(-1, 2).T])
        everything = np.arange(self._own_numbers.shape[1])
        self.fates = tuple(self._fates_by(side, model_count) for side in (0, 1))
        """For each grader, what each of the adjudicator's cones would become by following them."""
        shared = np.where(self.fates[0] == self.fates[1], self.fates[0], Fate.GONE).astype(np.uint8)
        self._cones.switch(self._cones.plan(everything, shared), on=True)

    def difference(self, number: int) -> Difference:
        """That over a cone which only one grader has."""
        fates = tuple(each[[number]] for each in self.fates)
        says = tuple("a cone" if each[0] == Fate.MARKED else "no cone" for each in fates)
        return Difference("cone", self._bounds_of(number), says, np.array([number]), fates)

    def class_differences(self) -> list[Difference]:
        """Gives each cone the class that its graders gave it, or none if they differ. Returns those differences."""
        ours = self._cones.traits.classes
        first, second = (side.cones.traits.classes for side in self._sides)
        if ours is None or first is None or second is None:
            return []
        in_first, in_second = self._own_numbers
        first, second = first[in_first], second[in_second]
        has_first, has_second = self._own_numbers >= 0
        classes = np.where(has_first, first, np.where(has_second, second, ours))
        classes[disputed := has_first & has_second & (first != second)] = ConeClass.UNKNOWN
        for number in np.flatnonzero(classes != ours).tolist():
            self._cones.switch_class(ClassChange(number, int(ours[number]), int(classes[number])), on=True)
        return [
            Difference("class", self._bounds_of(at), (CLASS_NAMES[first[at]], CLASS_NAMES[second[at]]), np.array([at]))
            for at in np.flatnonzero(disputed).tolist()
        ]

    def _paired(self, rest: list[Array], differs: Mask, cell: int) -> list[tuple[int, int]]:
        """Each grader's numbers for the cones in `rest`, with -1 for a grader who has no mark on that cone."""
        places = [side.cones.places_of(own) for side, own in zip(self._sides, rest, strict=True)]
        free = [np.flatnonzero(~values_at(differs, xy, cell)) for xy in places]
        pairs = np.empty((2, 0), np.intp)
        if len(free[0]) and len(free[1]):
            distances, nearest = nearest_to(quick_tree(places[1][free[1]]), places[0][free[0]])
            winners, taken = one_to_one(distances / self._sides[0].cones.reaches_of(rest[0][free[0]]), nearest, 1)
            pairs = np.array([rest[0][free[0][winners]], rest[1][free[1][taken]]])
        only_first, only_second = (np.setdiff1d(own, used).tolist() for own, used in zip(rest, pairs, strict=True))
        both = sorted(zip(*pairs.tolist(), strict=True))
        return [*both, *((number, -1) for number in only_first), *((-1, number) for number in only_second)]

    def _number_added(self, pair: tuple[int, int], settled: Grading) -> None:
        """A cone that both added lies halfway between their marks, if that place can be graded."""
        owners = [(side.cones, number) for side, number in zip(self._sides, pair, strict=True) if number >= 0]
        places = np.vstack([cones.places_of(np.array([number])) for cones, number in owners])
        middle = places.mean(axis=0, keepdims=True)
        x, y = (middle if settled.areas.gradable_at(middle)[0] else places)[0].tolist()
        (new,), (cones, number) = self._cones.number((x, y), None).numbers, owners[0]
        for name, values in self._cones.traits.present.items():
            values[new] = cones.traits.present[name][number]

    def _fates_by(self, side: int, model_count: int) -> Array:
        fates: Array = np.where(self._own_numbers[side] >= 0, Fate.MARKED, Fate.GONE).astype(np.uint8)
        fates[:model_count][self._sides[side].cones.fates[:model_count] == Fate.COVERED] = Fate.COVERED
        return fates

    def _bounds_of(self, number: int) -> Window:
        return Window.around(self._cones.places_of(np.array([number]))[0], _MARK_PX)


def _disputed_areas(labels: tuple[Array, ...], differs: Mask) -> list[DisputedArea]:
    """One for each patch that either grader drew, so that two outlines of one vessel are one difference."""
    if not differs.any():
        return []
    drawn = (labels[0] != GraderLabel.NOTHING.value) | (labels[1] != GraderLabel.NOTHING.value)
    _, patches, boxes, _ = cv2.connectedComponentsWithStats(drawn.view(np.uint8), connectivity=8)
    numbers, first_cells = np.unique(patches[differs], return_index=True)
    areas = []
    # OpenCV's own order of patches depends on its version and on its threads.
    for number in numbers[np.argsort(first_cells)].tolist():
        left, top, width, height = boxes[number, :4].tolist()
        part = slice(top, top + height), slice(left, left + width)
        where = differs[part] & (patches[part] == number)
        areas.append(DisputedArea(part, where, tuple(each[part][where] for each in labels)))
    return areas


def _label_name(labels: Array, model_gradable: Mask) -> str:
    """What most of the cells are called."""
    names = {name: labels == label.value for label, name in _LABEL_NAMES.items()}
    untouched = labels == GraderLabel.NOTHING.value
    names |= {"gradable": names["gradable"] | (untouched & model_gradable), "unsettled": untouched & ~model_gradable}
    shares = {name: cells.mean() for name, cells in names.items() if cells.any()}
    commonest = max(shares, key=lambda name: shares[name])
    return commonest if len(shares) == 1 else f"mostly {commonest}"


def _differences_of_place(sides: tuple[Grading, Grading]) -> list[Difference]:
    moves = [moves_in(each.standing) for each in sides]

    def says(moved: Moves) -> str:
        return "moved the foveal centre" if moved.fovea else f"moved {', '.join(moved.windows) or 'nothing'}"

    whole = Window.of(sides[0].start.points.shape)
    return [Difference("places", whole, tuple(map(says, moves)))] if moves != [Moves(), Moves()] else []
