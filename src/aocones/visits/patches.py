"""Whether cones that have gone together were lost or hidden, or whether the images leave that open."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.points import values_at
from aocones.core.types import Array, Mask
from aocones.mosaic.rasters import without_dead_pixels
from aocones.visits.appearance import Appearance, appearance, keeps_mosaic
from aocones.visits.clusters import clustered, groups_of, is_too_large_for_chance
from aocones.visits.shapes import is_band, is_blot
from aocones.visits.shores import is_eroded, shores
from aocones.visits.tracks import FADED, FAINT, FIRM, Direction, Tracks

LARGE_PATCH = 25
"""In cones. A patch this large is never put down to chance, however poor the image is round it."""
_SURROUNDINGS = 100
"""How many cones round a smaller patch show how poor the image is there."""
_DEEP = 1.5
"""In spacings. Further than this from any remaining cone, a place gets none of their light."""
_FRINGE = 4
"""In spacings. Marks stop short of retina that the model calls ungradable, so a grader's word on it holds this far."""
_NEAR = 0.75
"""In spacings. Nearly every place in a mosaic is this near to a cone, however badly the visits are aligned."""
_VOTERS = 7
"""A cone and its ring of neighbours. One mark alone that comes back in a lesion may be on debris."""
_SHARP_BORDER = 0.9
"""The clarity of the cones round a patch, from which the image is as good there as the first visit's."""
_AROUND_A_STRAY = 12
"""About two rings of neighbours."""
_FEW_REMAIN = 0.42
"""Under half, so that a cone on the straight edge of a lesion is no stray."""
_BEYOND_DOUBT = 0.95
"""None of 110 blurred discs in real images had this share both gradable and unmarked."""
_UNMARKED_SHARE = 0.8
"""Mild blur leaves firm marks near a third of the cones that fade in it."""
_GRADABLE_SHARE = 0.9
"""A patch counts as gradable if over this share of it is, as an image does."""
EDGE_SPACINGS = 6
"""The depth of the strip along an image's edge that can be smeared, since few of its frames reach there."""
_EDGE_SHARE = 0.1
"""The most of an image's width that the strip takes on each side, so that a small crop is not all edge."""


class Outcome(IntEnum):
    """What the test for patches makes of a cone."""

    COMPARED = 0
    """It is in no patch, and is left to the test of the whole field."""
    LOST = 1
    UNSETTLED = 2
    HIDDEN = 3
    """Still there, by the pixels, a later visit or a grader's word; or in the smeared edge of the image."""


@dataclass(frozen=True, eq=False)
class _Suspects:
    """The cones that have gone together, with a value for each in every array."""

    numbers: Array
    """Among all the firm cones."""
    cones: Tracks
    looks: Appearance | None
    distance: Array
    """From the nearest cone that remains."""
    smeared: Mask
    outcomes: Array

    @cached_property
    def is_deep(self) -> Mask:
        is_deep: Mask = self.distance > _DEEP * self.cones.spacing
        return is_deep

    def unsmeared(self, group: Array) -> Array:
        """The `numbers` of those in a group that are not in the smeared edge of the image."""
        return np.asarray(self.numbers[group[~self.smeared[group]]])


class Patches:
    """Gives each of the firm cones of one direction its `Outcome`, in `outcomes`."""

    def __init__(self, direction: Direction, tracks: Tracks) -> None:
        self._direction, target = direction, direction.target
        self.cones = cones = tracks[tracks.clarity >= FIRM]
        self._shown, hidden = target.shows(cones.there), target.found.areas.hidden_at(cones.there)
        gone = (cones.clarity_there < FAINT) | ~self._shown
        self._intact = cones[~gone]
        self._intact_tree = quick_tree(self._intact.xy)
        strays = _strays(cones, gone)
        self._mosaic = cones[~(gone | strays)] if (~(gone | strays)).any() else self._intact
        self.outcomes = np.where(hidden, Outcome.HIDDEN, Outcome.COMPARED).astype(np.uint8)
        self._emptied = np.zeros(len(cones), bool)
        suspects = np.flatnonzero((clustered(cones.xy, gone & ~hidden, self._shown) | ~self._shown) & ~hidden)
        if len(suspects):
            self.outcomes[suspects] = self._judge(suspects) if len(self._intact) else Outcome.UNSETTLED
        for cones_lost in self._eroded_shores(gone & ~hidden):
            self.outcomes[cones_lost] = Outcome.LOST
        self.outcomes[strays & _near(cones, self.outcomes == Outcome.LOST, _DEEP) & ~hidden] = Outcome.LOST
        self._settle_rims()
        self.outcomes[_come_back(cones, np.isin(self.outcomes, (Outcome.LOST, Outcome.UNSETTLED)))] = Outcome.HIDDEN
        cleared = np.zeros(len(cones), bool)
        for group in _groups(cones, gone & target.cleared_at(cones.there)):
            # A few cones that a grader took out count with the scattered ones, unless they are in the smeared edge.
            in_edge = self._at_edge(cones[group]) & (len(group) < LARGE_PATCH)
            cleared[group] = self._is_real(group[~in_edge])
            self.outcomes[group] = (
                Outcome.LOST if cleared[group[0]] else np.where(in_edge, Outcome.HIDDEN, Outcome.COMPARED)
            )
        for settled, outcome in ((cleared, Outcome.LOST), (hidden, Outcome.HIDDEN)):
            self.outcomes[_near(cones, settled, _FRINGE) & (self.outcomes == Outcome.UNSETTLED) & self._shown] = outcome

    def darkened(self, places: Tracks) -> Tracks:
        """Of some places that the source could not grade, those in a large patch that has turned dark and empty."""
        hidden = self._direction.target.found.areas.hidden_at(places.there)
        places = places[(places.clarity_there < FAINT) & ~hidden]
        found = np.zeros(len(places), bool)
        if looks := self._looks(places):
            for group in _groups(places, looks.emptied & ~self._at_edge(places)):
                found[group] = len(group) >= LARGE_PATCH
        return places[found]

    def _judge(self, suspects: Array) -> Array:
        cones = self.cones[suspects]
        smeared = self._at_edge(cones)
        for group in _groups(cones, np.ones(len(cones), bool)):
            smeared[group] &= not is_blot(cones.xy[group], cones.spacing[group])
        distance = nearest_to(self._intact_tree, cones.xy)[0]
        outcomes = np.full(len(cones), Outcome.UNSETTLED, np.uint8)
        case = _Suspects(suspects, cones, self._looks(cones), distance, smeared, outcomes)
        if case.looks:
            self._judge_darkness(case, case.looks)
        self._judge_tissue(case)
        source, target = self._direction.source, self._direction.target
        if source.other and target.other and np.count_nonzero(outcomes == Outcome.UNSETTLED) >= LARGE_PATCH:
            # What one image of a pair leaves open, the other may settle.
            looks = appearance(self._direction, cones, self._intact, in_other=True)
            other = replace(case, looks=looks, outcomes=np.full_like(outcomes, Outcome.UNSETTLED))
            self._judge_darkness(other, looks)
            self._judge_tissue(other)
            np.copyto(
                outcomes, other.outcomes, where=(outcomes == Outcome.UNSETTLED) & (other.outcomes != Outcome.COMPARED)
            )
        outcomes[smeared & (outcomes != Outcome.LOST)] = Outcome.HIDDEN
        return outcomes

    def _judge_darkness(self, case: _Suspects, looks: Appearance) -> None:
        """In a confocal image a lesion is as dark as the ground between cones."""
        cones, outcomes = case.cones, case.outcomes
        self._emptied[case.numbers] |= looks.emptied
        outcomes[looks.still_there] = Outcome.HIDDEN
        for group in _groups(cones, looks.emptied):
            core = group[case.is_deep[group] & looks.lie_clear_of_edge(group)]
            has_trace = looks.shows_trace(core if len(core) > len(group) / 4 else group) or self._ripples(case, core)
            if self._is_real(case.unsmeared(group)) and not (has_trace or self._is_band(case, group)):
                outcomes[group] = Outcome.LOST
            # The edge of an image can be dark too, but so much of it could be a lesion.
            case.smeared[group] &= len(group) < LARGE_PATCH
        # Ground that was dark already proves nothing, unless a lesion runs on into it or it has turned blank.
        beside_loss = _near(cones, outcomes == Outcome.LOST, _DEEP)
        for group in _groups(cones, outcomes == Outcome.UNSETTLED):
            is_blank = len(group) >= LARGE_PATCH and looks.is_blank(group)
            if (beside_loss[group].any() or is_blank) and looks.is_bare(group) and not self._is_band(case, group):
                outcomes[group] = Outcome.LOST
        # The rim of a lesion is lit by the cones beside it.
        outcomes[_near(cones, outcomes == Outcome.LOST, _DEEP) & (outcomes == Outcome.UNSETTLED)] = Outcome.LOST

    def _judge_tissue(self, case: _Suspects) -> None:
        """In a split-detector image a lesion is no darker. It is sharp tissue with no marks, ringed by clear cones."""
        looks, shown, unmarked = case.looks, self._shown[case.numbers], self._unmarked(case.cones)
        border = self._mosaic.clarity_there[nearest_to(quick_tree(self._mosaic.xy), case.cones.xy)[1]]
        beside_loss = _near(case.cones, case.outcomes == Outcome.LOST, _DEEP)
        for group in _groups(case.cones, case.outcomes == Outcome.UNSETTLED):
            core, shares = group[case.is_deep[group]], (shown[group].mean(), unmarked[group].mean())
            could_be_blur = looks is not None and looks.could_be_blur(group)
            is_lesion = bool(
                shares[0] > _GRADABLE_SHARE and shares[1] > _UNMARKED_SHARE and np.median(border[group]) > _SHARP_BORDER
            )
            if is_lesion and looks and len(core):
                is_lesion = not looks.shows_trace(core)
            if is_lesion and looks and could_be_blur:
                # The model doubts or marks some of nearly every large blurred patch.
                is_beyond_doubt = len(group) >= LARGE_PATCH and len(core) > 0 and float(min(shares)) > _BEYOND_DOUBT
                is_lesion = is_beyond_doubt and looks.is_new_tissue(core, may_be_smooth=bool(beside_loss[group].any()))
                is_lesion = is_lesion and not (self._ripples(case, core) or self._is_band(case, group))
            if is_lesion and self._is_real(case.unsmeared(group)):
                case.outcomes[group] = Outcome.LOST
            elif not len(core) and not (looks and could_be_blur and not looks.emptied[group].any()):
                case.outcomes[group[shown[group]]] = Outcome.COMPARED

    def _settle_rims(self) -> None:
        """The network can carry a mosaic on for a cone's width into a lesion, and can miss dim cones beside one."""
        cones, outcomes = self.cones, self.outcomes
        outer = np.flatnonzero(_near(cones, outcomes == Outcome.LOST, _DEEP) & (outcomes == Outcome.COMPARED))
        if looks := self._looks(cones[outer]):
            outcomes[outer[looks.went_out]] = Outcome.LOST
        inner = np.flatnonzero(_near(cones, outcomes != Outcome.LOST, 2 * _DEEP) & (outcomes == Outcome.LOST))
        if looks := self._looks(cones[inner]):
            outcomes[inner[looks.unchanged]] = Outcome.HIDDEN

    def _ripples(self, case: _Suspects, core: Array) -> bool:
        """In a blank patch, only the cones round it would make the filter respond."""
        assert case.looks is not None
        is_textured = len(core) > 0 and not case.looks.is_blank(core)
        return is_textured and keeps_mosaic(self._direction, case.cones[core], case.looks.in_other)

    def _is_band(self, case: _Suspects, group: Array) -> bool:
        return is_band(case.cones.xy[group], case.distance[group], self._intact_tree)

    def _eroded_shores(self, gone: Mask) -> Iterator[Array]:
        """The cones that have gone dark and flat round a gap of the source, where they are too many for chance."""
        rings = list(shores(self._direction.source, self.cones)) if gone.any() else []
        for ring in rings:
            suspects = ring[gone[ring] & (self.outcomes[ring] != Outcome.HIDDEN) & ~self._at_edge(self.cones[ring])]
            if is_eroded(len(suspects), len(ring), len(rings)) and (looks := self._looks(self.cones[suspects])):
                dark = np.flatnonzero(looks.went_out)
                if is_eroded(len(dark), len(ring), len(rings)) and looks.is_bare(dark):
                    yield suspects[dark]

    def _looks(self, places: Tracks) -> Appearance | None:
        direction = self._direction
        has_pixels = direction.source.pixels is not None and direction.target.pixels is not None
        return appearance(direction, places, self._intact) if has_pixels and len(places) and len(self._intact) else None

    def _is_real(self, patch: Array) -> bool:
        """Whether these cones are more than a poor part of the image would drop by chance."""
        if not 0 < len(patch) < LARGE_PATCH:
            return len(patch) > 0
        count = min(len(patch) + _SURROUNDINGS, len(self.cones))
        around = np.setdiff1d(self._tree.query(self.cones.xy[patch].mean(axis=0), k=count)[1], patch)
        # Other lesions nearby do not make the image poor.
        around = around[~self._emptied[around]]
        faded = np.count_nonzero(self.cones.clarity_there[around] < FADED) / max(len(around), 1)
        return is_too_large_for_chance(len(patch), faded, len(self.cones))

    @cached_property
    def _tree(self) -> KDTree:
        return quick_tree(self.cones.xy)

    def _unmarked(self, cones: Tracks) -> Mask:
        """No firm mark is near, not even one that a fault of the alignment has kept from pairing."""
        target = self._direction.target
        firm = quick_tree(target.xy[target.found.scores >= FIRM * target.clear_score])
        unmarked: Mask = firm.query(cones.there)[0] > _NEAR * cones.spacing * abs(self._direction.turn)
        return unmarked

    @cached_property
    def _depth(self) -> Array:
        """How far inside the target each of its cells lies, in cells."""
        imaged = np.pad(without_dead_pixels(np.ascontiguousarray(self._direction.target.found.areas.imaged)), 1)
        return cv2.distanceTransform(imaged, cv2.DIST_L2, 3)[1:-1, 1:-1]

    @cached_property
    def _width(self) -> float:
        return 2 * float(self._depth.max())

    def _at_edge(self, places: Tracks) -> Mask:
        cell = self._direction.target.found.areas.cell
        strip = np.minimum(EDGE_SPACINGS * places.spacing * abs(self._direction.turn) / cell, _EDGE_SHARE * self._width)
        at_edge: Mask = values_at(self._depth, places.there, cell) < strip
        return at_edge


def _strays(cones: Tracks, gone: Mask) -> Mask:
    """The cones that keep a weak mark though most round them have gone. Debris in a lesion gives such marks."""
    strays = ~gone & (cones.clarity_there < _SHARP_BORDER) & (len(cones) > _AROUND_A_STRAY)
    if strays.any():
        near = nearest_to(quick_tree(cones.xy), cones.xy[strays], range(2, _AROUND_A_STRAY + 2))[1]
        remains = ~gone * np.where(strays, 0.5, 1)
        strays[strays] = remains[near].mean(axis=1) < _FEW_REMAIN
    return strays


def _come_back(cones: Tracks, gone: Mask) -> Array:
    """The numbers of those that are `gone` among neighbours most of which a later visit shows again."""
    numbers = np.flatnonzero(gone)
    if not cones.returns[numbers].any():
        return numbers[:0]
    xy = cones.xy[numbers]
    distances, near = nearest_to(quick_tree(xy), xy, range(1, _VOTERS + 1))
    close = distances < _FRINGE * cones.spacing[numbers, None]
    votes = np.append(cones.returns[numbers], False)[near] & close
    return np.asarray(numbers[2 * votes.sum(axis=1) > close.sum(axis=1)])


def _near(places: Tracks, chosen: Array, spacings: float) -> Mask:
    """Which places lie within so many spacings of a chosen one."""
    reach = spacings * places.spacing
    near: Mask = quick_tree(places.xy[chosen]).query(places.xy, distance_upper_bound=reach.max(initial=0))[0] < reach
    return near


def _groups(places: Tracks, chosen: Mask) -> Iterator[Array]:
    """The numbers of the chosen places, patch by patch."""
    numbers = np.flatnonzero(chosen)
    for group in groups_of(places.xy[numbers], places.spacing[numbers]):
        yield numbers[group]
