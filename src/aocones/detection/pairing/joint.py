"""From the two readings of a pair to one list of cones, each with its class."""

from dataclasses import dataclass, replace

import numpy as np

from aocones.core.detection import Areas
from aocones.core.errors import PairError
from aocones.core.points import inside
from aocones.core.traits import ConeClass, Traits
from aocones.core.types import Array, Mask
from aocones.detection.pairing.alignment import align
from aocones.detection.pairing.candidates import Candidates
from aocones.detection.pairing.choosing import cone_scores, with_doubtful_dark_cones
from aocones.detection.pairing.trust import Trust
from aocones.detection.peaks import Peaks
from aocones.detection.sources import Reading
from aocones.detection.traits.diameters import measure_diameters
from aocones.detection.traits.modality import CLEARLY, looks_split
from aocones.detection.traits.reflectance import Light

_FEWEST_TO_TELL = 20
"""Fewer marks than this may be false, and so say nothing of their image's modality."""
_DOUBTFUL, _MOST_UNWITNESSED = 0.5, 0.08
"""A score, and a share of the count. Over half of such marks can be false in simulated achromatopsia."""
_MOSTLY_DARK = 0.8
_MOST_UNSEEN = 0.05
"""Of the count. Dark cones that may lie unseen beyond this put the figures in doubt."""


@dataclass(frozen=True, eq=False)
class Joint:
    """The cones of a pair, in the pixels of the image that shows them better, which is its lead."""

    reading: Reading
    """Of the lead image. Its peaks have their traits."""
    lead: int
    split: int
    """Both are 0 for the first image and 1 for the second."""
    shift: tuple[float, float]
    """Add it to a place in the lead image to get that in the other."""


def join(first: Reading, second: Reading, threshold: float) -> Joint:
    """The order of the two changes no cone. Raises a `PairError` unless they are two modalities of the same pixels."""
    if first.image.shape != second.image.shape:
        sizes = (" × ".join(map(str, each.image.shape[::-1])) for each in (first, second))
        raise PairError("they differ in size: {} and {} px".format(*sizes))
    cell = max(first.areas.cell, second.areas.cell)
    readings = [replace(each, areas=each.areas.coarsened(cell)) for each in (first, second)]
    at_split = _which_is_split(readings, threshold)
    split, confocal = readings[at_split], readings[1 - at_split]
    proven = align(confocal, split, threshold)
    shift = np.array(proven or (0, 0), float)

    def light_at(which: Mask) -> Light:
        return Light.of(confocal.image, Peaks(own.xy + shift, own.split_scores, own.sizes)[which])

    own = Candidates.of(replace(confocal.peaks, xy=confocal.peaks.xy - shift), split.peaks, threshold)
    on_hole = np.zeros(len(own.xy), bool)
    on_hole[own.in_split] = light_at(own.in_split).is_hole
    trust = Trust(own, confocal.areas, split.areas, on_hole)
    areas = _joint_areas(trust)
    scores = with_doubtful_dark_cones(trust, cone_scores(trust) * areas.gradable_at(own.xy))

    is_cone = scores > threshold
    traits = _traits(trust, split, light_at(is_cone), scores)
    faults = (
        areas.fault,
        "" if proven else _unproven(trust),
        _unseen_cones(trust, is_cone, traits.dark_fraction or 0),
        _unwitnessed(trust, scores, traits.dark_fraction or 0),
    )
    areas = replace(areas, fault=next(filter(None, faults), ""))
    leads_split = own.split_scores[is_cone].sum() >= own.confocal_scores[is_cone].sum()
    peaks = Peaks.join([own.peaks(scores)[is_cone], own.peaks(scores)[(scores > 0) & ~is_cone]])
    peaks = replace(peaks, traits=traits.followed_by(len(peaks) - int(is_cone.sum())))
    if leads_split:
        return Joint(Reading(peaks, areas, split.image), at_split, at_split, tuple(shift.tolist()))
    reading = Reading(replace(peaks, xy=moved_within(peaks.xy, shift, areas, split.image.shape)), areas, confocal.image)
    return Joint(reading, 1 - at_split, at_split, tuple((-shift).tolist()))


def moved_within(xy: Array, shift: Array | tuple[float, float], areas: Areas, shape: tuple[int, int]) -> Array:
    """Places in one image of a pair as places in the other. One that would leave the gradable area stays as it is."""
    moved = xy + shift
    return np.where((inside(moved, shape) & areas.gradable_at(moved))[:, None], moved, xy)


def _which_is_split(readings: list[Reading], threshold: float) -> int:
    cones = [each.peaks[each.peaks.scores > threshold].from_the_top() for each in readings]
    looks = [
        looks_split(each.image, own) * min(1, len(own) / _FEWEST_TO_TELL)
        for each, own in zip(readings, cones, strict=True)
    ]
    if min(looks) > CLEARLY or max(looks) < -CLEARLY:
        raise PairError(f"{'both are' if looks[0] > 0 else 'neither is a'} split-detector image{'s' * (looks[0] > 0)}")
    return int(looks[1] > looks[0])


def _joint_areas(trust: Trust) -> Areas:
    imaged = trust.confocal.imaged & trust.split.imaged
    gradable = trust.gradable & imaged
    main = [each for each in (trust.split, trust.confocal) if each.gradable_px > gradable.sum() * each.cell**2 / 2]
    faults = [each.fault for each in (trust.split, trust.confocal) if each.gradable_px or not gradable.any()]
    doubt = min((each.doubt for each in main), default=max(trust.split.doubt, trust.confocal.doubt))
    return Areas(imaged, gradable, doubt, trust.split.cell, fault="; ".join(dict.fromkeys(filter(None, faults))))


def _traits(trust: Trust, split: Reading, light: Light, scores: Array) -> Traits:
    """Of the candidates that are cones. `light` is theirs."""
    own, is_cone = trust.candidates, scores > trust.candidates.threshold
    by_split = trust.split.gradable_at(own.xy)
    shows_light = ~trust.may_fade(trust.confocal) | trust.at_candidates(trust.shows_holes)
    classes = light.classes(shows_light[is_cone])
    reflectances = light.reflectances(classes == ConeClass.REFLECTIVE)
    reflectances[~shows_light[is_cone] & (classes == ConeClass.UNKNOWN)] = np.nan
    classes[~by_split[is_cone]] = ConeClass.UNKNOWN
    cones = Peaks(own.split_xy, own.split_scores * by_split, own.sizes)[is_cone]
    return Traits(classes, measure_diameters(split.image, cones, split.areas), reflectances)


def _unseen_cones(trust: Trust, is_cone: Mask, dark_fraction: float) -> str:
    """A sentence, if the cones that the confocal image alone counts are likely to be far too few."""
    own = trust.candidates
    compared, alone = is_cone & trust.in_both, np.count_nonzero(is_cone & ~trust.split.gradable_at(own.xy))
    unseen = np.count_nonzero(compared & ~own.in_confocal) / max(int(np.sum(compared & own.in_confocal)), 1)
    if alone * max(unseen, dark_fraction / max(1 - dark_fraction, 0.01)) <= _MOST_UNSEEN * is_cone.sum():
        return ""
    return "many cones are dark, and the split image is ungradable in part, so the dark cones there are not counted"


def _unproven(trust: Trust) -> str:
    """A sentence, if both images show cones on the same retina, and yet these could not be seen to meet."""
    own = trust.candidates
    if min(np.count_nonzero(each & trust.in_both) for each in (own.in_split, own.in_confocal)) < _FEWEST_TO_TELL / 2:
        return ""
    return "the cones of the two images do not clearly meet, and are too few to be sure; check that these are a pair"


def _unwitnessed(trust: Trust, scores: Array, dark_fraction: float) -> str:
    """A sentence, if many cones rest on a doubtful split mark alone."""
    own = trust.candidates
    is_cone = scores > own.threshold
    # Where most cones are dark, a confocal spot is a rod, and no witness.
    is_doubtful = (
        own.split_scores < _DOUBTFUL if dark_fraction > _MOSTLY_DARK else (scores < _DOUBTFUL) & ~own.in_confocal
    )
    doubtful = np.count_nonzero(is_cone & is_doubtful)
    if doubtful <= _MOST_UNWITNESSED * is_cone.sum():
        return ""
    return f"{doubtful:,} marks are doubtful in the split image and unseen in the confocal one, so they may be debris"
