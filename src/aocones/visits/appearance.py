"""How the pixels look where cones have gone, beside the first visit's and beside the cones that remain.

Blur keeps a patch's light, and both blur and shadow keep a trace of its pattern. Loss keeps neither.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import j0

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.types import Array, Mask
from aocones.visits.tracks import FAINT, Direction, Tracks
from aocones.visits.visit import Visit

_GRID = (np.mgrid[-3:4, -3:4].reshape(2, -1).T * 0.19) @ np.array([1, 1j])
_OFFSETS = _GRID[np.abs(_GRID) < 0.6]
"""Where a cone and the ground round it are sampled, in spacings from its centre."""
_SLOPES = np.column_stack([np.ones(len(_OFFSETS)), _OFFSETS.real, _OFFSETS.imag])
_WITHOUT_SLOPE = (np.eye(len(_OFFSETS)) - _SLOPES @ np.linalg.pinv(_SLOPES)).astype(np.float32)
_GROUND_SAMPLES = len(_OFFSETS) // 5
"""The darkest fifth of a cone's samples lie on the ground between cones."""
_REFERENCE_CONES = 40
"""Enough to average out how cones differ in brightness."""
_AT_ONCE = 20_000

# The figures below are from discs erased or blurred in repeats of the confocal training eyes.
_DARK = 0.7
"""95% of erased discs are darker than 1.0, and 95% of blurred ones are lighter than 0.6."""
_DARKER = 0.4
"""95% of erased discs darken by more than this. Ground that was dark already, as under a vessel, proves nothing."""
_FLAT = 0.5
"""Erased discs have under 0.2 of the mosaic's texture, and a mosaic that noise or blur made ungradable over 0.6."""
_TEXTURED = 0.2
"""95% of blurred discs have less texture than this."""
ALIKE = 0.45
"""The share of the remaining cones' likeness that shows a cone to be there: about half way from an erased disc."""
_LEAST_USUAL_LIKENESS = 0.5
"""Keeps what `ALIKE` asks of 19 cones over 3 SD above chance in the poorest pair."""
_NEARLY_AS_ALIKE = 0.9
"""A cone that is partly erased has less than this share of the remaining cones' likeness."""
_LIKENESS_SD = 0.3
"""The SD of one cone's likeness to an erased disc."""
_SAME_SHADING = 0.5
"""A correlation of the cones' levels at the two visits. Erased discs stay under 0.3; most blurred ones exceed it."""
_COPIED_SHADING = 0.7
"""Blurred discs in repeats of split images exceed it. Chance seldom does, though shading is smooth."""
_GRAINY = 0.1
"""Four fifths of blurred discs have less texture than this."""
_ROUGH = 2
"""Times the usual texture of a patch."""
_NEXT_RING = 1.2
"""In spacings: just past a cone's neighbours."""
_BLANK = 0.01
"""Texture under this is about a grey level's rounding."""
_TRACE_SD = 2.5
"""Chance passes this in under 1 patch in 100."""
_MOST_EVIDENCE = 100
"""In cones. In a larger patch, a likeness too slight to be that of its cones would be significant."""

_WIDE_OFFSETS = (np.mgrid[-6:7, -6:7].reshape(2, -1).T * 0.25) @ np.array([1, 1j])
_BELL = np.exp(-0.5 * (np.abs(_WIDE_OFFSETS) / 0.55) ** 2)
_RINGS = j0(2 * np.pi * np.abs(_WIDE_OFFSETS))
_MOSAIC_FILTER = _BELL * (_RINGS - np.average(_RINGS, weights=_BELL))
"""Passes only the frequency at which cones repeat, so a faint mosaic shows through coarser mottling."""


@dataclass(frozen=True, eq=False)
class Appearance:
    """How each of the `places` looks at the two visits."""

    places: Tracks
    in_other: bool
    """Whether it is measured in the other image of each visit's pair."""
    level: Array
    """Its mean grey level in the target."""
    level_before: Array
    darkness: Array
    """In the target: 0 if it is as bright as the mosaic nearby, and 1 if as dark as the ground between its cones."""
    darkness_before: Array
    """The same darkness, in the source."""
    texture: Array
    """Its contrast in the target, at the size of a cone, over that of the mosaic nearby."""
    likeness: Array
    """The correlation of the two visits' pixels over the cone."""
    usual_likeness: Array
    """The mean likeness of the cones that remain nearby."""

    @cached_property
    def emptied(self) -> Mask:
        """Which places have, with their neighbours, turned flat and as dark as the ground."""
        darkness, before, texture = self._local_means(7, self.darkness, self.darkness_before, self.texture)
        emptied: Mask = (darkness > _DARK) & (darkness - before > _DARKER) & (texture < _FLAT)
        return emptied

    @property
    def went_out(self) -> Mask:
        """Which places have each by itself turned nearly as dark as the ground."""
        went_out: Mask = (self.darkness > _DARK) & (self.darkness - self.darkness_before > _DARKER)
        return went_out

    @property
    def unchanged(self) -> Mask:
        """Which places each by itself look as they did. One that has lost its mark must do so beyond doubt."""
        beyond_doubt = np.maximum(_NEARLY_AS_ALIKE * self.usual_likeness, _TRACE_SD * _LIKENESS_SD)
        is_alike = self.likeness > np.where(self.places.clarity_there < FAINT, beyond_doubt, self._alike)
        unchanged: Mask = is_alike & (self.texture > _TEXTURED) & (self.darkness - self.darkness_before < _DARKER)
        return unchanged

    def is_bare(self, patch: Array) -> bool:
        """Whether a patch is flat and dark, however dark it was before, and keeps nothing of its cones or shading."""
        looks_bare = np.median(self.darkness[patch]) > _DARK and np.median(self.texture[patch]) < _TEXTURED
        return bool(looks_bare) and not (self.shows_trace(patch) or self._keeps_shading(patch))

    def lie_clear_of_edge(self, patch: Array) -> Mask:
        """Which places of a flat patch are not beside a much rougher one, as those on its edge are."""
        xy, spacing, texture = self.places.xy[patch], self.places.spacing[patch], self.texture[patch]
        rough = quick_tree(xy[texture > _ROUGH * np.median(texture) + _GRAINY])
        is_clear: Mask = nearest_to(rough, xy)[0] > _NEXT_RING * spacing
        return is_clear

    @property
    def still_there(self) -> Mask:
        """Which places, with their neighbours, show the other visit's cones, though the model did not mark them."""
        (likeness,) = self._local_means(19, self.likeness)
        still_there: Mask = ~self.emptied & (likeness > self._alike)
        return still_there

    def shows_trace(self, patch: Array) -> bool:
        """Whether a dark patch keeps something of its cones, as one in shadow does. Shading can outlast a lesion."""
        above_chance = self.likeness[patch].mean() * min(len(patch), _MOST_EVIDENCE) ** 0.5 / _LIKENESS_SD
        return bool(above_chance > _TRACE_SD)

    def could_be_blur(self, patch: Array) -> bool:
        """Whether a patch that is no darker is smooth, or is brighter and darker just where it was before."""
        return bool(np.median(self.texture[patch]) < _TEXTURED) or self._keeps_shading(patch)

    def is_blank(self, patch: Array) -> bool:
        """Whether a patch has next to no texture, not even noise."""
        return bool(np.median(self.texture[patch]) < _BLANK)

    def is_new_tissue(self, patch: Array, may_be_smooth: bool) -> bool:
        """Whether a patch has some grain, and is no plain copy of its earlier shading."""
        has_grain = may_be_smooth or np.median(self.texture[patch]) > _GRAINY
        return bool(has_grain) and not self._keeps_shading(patch, _COPIED_SHADING)

    @property
    def _alike(self) -> Array:
        return np.asarray(ALIKE * self.usual_likeness.clip(_LEAST_USUAL_LIKENESS))

    def _keeps_shading(self, patch: Array, least: float = _SAME_SHADING) -> bool:
        before, after = (values[patch] - values[patch].mean() for values in (self.level_before, self.level))
        correlation = before @ after / (np.linalg.norm(before) * np.linalg.norm(after) + 1e-20)
        return bool(correlation > max(least, _TRACE_SD / len(patch) ** 0.5))

    def _local_means(self, count: int, *values: Array) -> list[Array]:
        """The means of `values` over up to `count` of the nearest places, but not those of another patch."""
        xy = self.places.xy
        distances, near = nearest_to(quick_tree(xy), xy, range(1, count + 1))
        close = distances < count**0.5 * self.places.spacing[:, None]
        return [np.sum(np.pad(each, (0, 1))[near] * close, axis=1) / close.sum(axis=1) for each in values]


@dataclass(frozen=True, eq=False)
class _Samples:
    values: Array
    """A row for each place."""

    @cached_property
    def level(self) -> Array:
        return np.asarray(self.values.mean(axis=1))

    @property
    def ground(self) -> Array:
        return np.asarray(np.sort(self.values, axis=1)[:, :_GROUND_SAMPLES].mean(axis=1))

    @property
    def centred(self) -> Array:
        return np.asarray(self.values - self.level[:, None])

    @cached_property
    def detail(self) -> Array:
        """Without level or slope. Taking the level out first leaves a flat patch with none, not with rounding error."""
        return np.asarray(self.centred @ _WITHOUT_SLOPE)

    @property
    def contrast(self) -> Array:
        return np.asarray(np.linalg.norm(self.detail, axis=1) + 1e-20)


def appearance(direction: Direction, places: Tracks, intact: Tracks, in_other: bool = False) -> Appearance:
    """Measure how `places` look beside the `intact` cones, which both visits show. Both visits need their pixels.

    With `in_other`, those are the pixels of the other image of each visit's pair.
    """
    tree, parts = quick_tree(intact.xy), []
    for start in range(0, len(places), _AT_ONCE):
        some = places[np.arange(start, min(start + _AT_ONCE, len(places)))]
        near = tree.query(some.xy, k=list(range(1, 1 + min(_REFERENCE_CONES, tree.n))))[1]
        used, near = np.unique(near, return_inverse=True)
        near = near.reshape(len(some), -1)
        before, after = _both(direction, some, in_other)
        mosaic_before, mosaic_after = _both(direction, intact[used], in_other)
        parts.append(
            (
                after.level,
                before.level,
                _darkness(after, mosaic_after, near),
                _darkness(before, mosaic_before, near),
                after.contrast / mosaic_after.contrast[near].mean(axis=1),
                _likeness(before, after),
                _likeness(mosaic_before, mosaic_after)[near].mean(axis=1),
            )
        )
    return Appearance(places, in_other, *map(np.concatenate, zip(*parts, strict=True)))


def keeps_mosaic(direction: Direction, places: Tracks, in_other: bool = False) -> bool:
    """Whether the target still ripples where the source had its cones. `places` must be away from remaining cones."""
    places = places[np.arange(0, len(places), 1 + len(places) // _MOST_EVIDENCE)]
    before, after = (each.centred @ _MOSAIC_FILTER for each in _both(direction, places, in_other, _WIDE_OFFSETS))
    agreement = before * after
    # Rounding error in a flat patch is no ripple.
    noise = np.linalg.norm(agreement) + 1e-6 * np.linalg.norm(before * before)
    return bool(agreement.sum() > _TRACE_SD * noise)


def _darkness(own: _Samples, mosaic: _Samples, near: Array) -> Array:
    level, ground = mosaic.level[near].mean(axis=1), mosaic.ground[near].mean(axis=1)
    darkness: Array = (level - own.level) / (level - ground + 1e-20)
    return darkness


def _likeness(before: _Samples, after: _Samples) -> Array:
    likeness: Array = np.sum(before.detail * after.detail, axis=1) / (before.contrast * after.contrast)
    return likeness


def _both(direction: Direction, places: Tracks, in_other: bool, pattern: Array = _OFFSETS) -> tuple[_Samples, _Samples]:
    offsets = places.spacing[:, None] * pattern
    before = _sample(direction.source, in_other, places.xy, offsets)
    return before, _sample(direction.target, in_other, places.there, offsets * direction.turn)


def _sample(visit: Visit, in_other: bool, xy: Array, offsets: Array) -> _Samples:
    pixels, cell = visit.pixels, visit.found.areas.cell
    if in_other and visit.other:
        pixels, cell, xy = visit.other.pixels(), 1, xy + visit.other.shift
    elif visit.full_pixels:
        pixels, cell = visit.full_pixels(), 1
    assert pixels is not None
    places = (np.array([xy[:, 1:] + offsets.imag, xy[:, :1] + offsets.real]) + 0.5) / cell - 0.5
    return _Samples(np.nan_to_num(map_coordinates(pixels, places, np.float64, order=1, mode="nearest")))
