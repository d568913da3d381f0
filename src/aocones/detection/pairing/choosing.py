"""Which of a pair's candidates are cones."""

import numpy as np

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.types import Array
from aocones.detection.pairing.trust import Trust

_SURE_SPLIT = 0.5
"""No confocal spot displaces a split cone that scores this."""
_CONFOCAL_WEIGHT = 0.6
_SPLIT_ROOM, _CONFOCAL_ROOM = 0.6, 0.7
"""In cone sizes, how far a doubtful split mark, and a spot that only the confocal image counts, must be from a better
mark. Rods lie nearer than that to some cone."""


def cone_scores(trust: Trust) -> Array:
    """Each candidate's score from the images that are believed at its place. It is 0 if it is a rod or has no room."""
    own = trust.candidates
    alone = ~trust.split.gradable_at(own.xy)
    # Where the split image is clear it misses no cone altogether.
    is_possible = (own.split_scores > 0) | ~trust.at_candidates(trust.split_is_clear)
    confocal = own.confocal_scores * (alone | (is_possible & trust.at_candidates(trust.spots_are_cones)))
    # Where cones lie on holes, a doubtful mark that does not is a clump of rods.
    on_rods = trust.at_candidates(trust.shows_holes) & ~trust.on_hole & (own.split_scores < _SURE_SPLIT)
    split = own.split_scores * ~alone * ~(on_rods & ~own.in_confocal)
    higher, lower = np.maximum(split, confocal), np.minimum(split, confocal)
    scores = np.where(higher > own.threshold, higher + lower * (1 - higher) / 2, higher)
    room = np.where(alone | (split >= _SURE_SPLIT), 0, np.where(split > own.threshold, _SPLIT_ROOM, _CONFOCAL_ROOM))
    counted = np.flatnonzero(scores > own.threshold)
    if len(counted) > 1:
        merit, crowdable = split + _CONFOCAL_WEIGHT * confocal, np.flatnonzero(room)
        distances, near = nearest_to(quick_tree(own.xy[counted]), own.xy[crowdable], range(1, min(4, len(counted)) + 1))
        near = counted[near]
        is_close = distances < room[crowdable, None] * np.maximum(own.sizes[near], own.sizes[crowdable, None])
        is_better = (merit[near] > merit[crowdable, None]) | (scores[crowdable, None] <= own.threshold)
        scores[crowdable[(is_close & is_better).any(axis=1)]] = 0
    return scores


def missed_dark_cones(
    trust: Trust,
    scores: Array,
) -> Array:
    """The numbers of the best candidates under the threshold, as many as the split image has missed of dark cones.

    The reflective cones show what share of all cones it misses nearby. That many dark ones have no other witness.
    """
    own = trust.candidates
    compared = (scores > own.threshold) & trust.in_both
    seen_twice, seen_once = (trust.nearby(compared & own.in_confocal & each) for each in (own.in_split, ~own.in_split))
    odds = trust.at_candidates(np.minimum(seen_once / (seen_twice + 1e-3), 1))
    missed = round(float(odds[compared & trust.on_hole & ~own.in_confocal].sum()))
    spare = np.flatnonzero((scores > 0) & (scores <= own.threshold) & trust.in_both)
    merit = (own.split_scores + own.confocal_scores)[spare] * np.sqrt(odds[spare])
    return np.asarray(spare[np.argsort(-merit, kind="stable")[:missed]])
