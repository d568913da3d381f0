"""Which of a pair's candidates are cones."""

import numpy as np

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.types import Array, Mask
from aocones.detection.pairing.trust import WIDE, Trust

_SURE_SPLIT = 0.5
"""No confocal spot displaces a split cone that scores this."""
_SURE_SPOT = 0.8
"""Both its least score, and its least size as a share of the split cones'."""
_RESOLVED_SPOT = 0.7
"""A spot that scores this is a cone where there are no rods, whatever the split image shows."""
_FIRM_SPLIT = 0.6
"""Debris seldom scores this in a poor image. In a clear one it does, but not as high as the cones there."""
_LEAST_SEEN = 0.25
"""Reflective cones for each dark one."""
_MOSAIC_COVER, _DARK_MOSAIC_COVER = 0.6, 0.45
"""The share of the retina that undoubted cones fill in a mosaic, and in one where many dark cones are doubtful."""
_CONFOCAL_WEIGHT = 0.6
_ROOM = 0.7
"""In cone sizes, how far a doubtful split mark, and a spot that only the confocal image counts, must be from a better
mark. Rods lie nearer than that to some cone."""


def cone_scores(trust: Trust) -> Array:
    """Each candidate's score from the images that are believed at its place. It is 0 if it is a rod or has no room."""
    own = trust.candidates
    alone = ~trust.split.gradable_at(own.xy)
    # With no split peak at all a spot must be fair, and where that image is clear, sure and of a cone's size.
    is_sure = (own.confocal_scores > _SURE_SPOT) & (own.sizes > _SURE_SPOT * trust.size)
    is_fair = (own.confocal_scores > _SURE_SPLIT) & ~trust.at_candidates(trust.split_is_clear)
    is_resolved = (own.confocal_scores > _RESOLVED_SPOT) & trust.at_candidates(trust.shows_no_rods)
    is_possible = (own.split_scores > 0) | is_sure | is_fair | is_resolved
    confocal = own.confocal_scores * (
        alone | trust.may_fade(trust.split) | (is_possible & trust.at_candidates(trust.spots_are_cones))
    )
    # Where cones lie on holes, a doubtful mark that does not is a clump of rods.
    on_rods = trust.at_candidates(trust.shows_holes) & ~trust.on_hole & (own.split_scores < _SURE_SPLIT)
    split = own.split_scores * ~alone * ~(on_rods & ~own.in_confocal)
    higher, lower = np.maximum(split, confocal), np.minimum(split, confocal)
    scores: Array = np.where(higher > own.threshold, higher + lower * (1 - higher) / 2, higher)
    room = np.where(alone | (split >= _SURE_SPLIT), 0, _ROOM)
    counted = np.flatnonzero(scores > own.threshold)
    if len(counted) > 1:
        merit, crowdable = split + _CONFOCAL_WEIGHT * confocal, np.flatnonzero(room)
        distances, near = nearest_to(quick_tree(own.xy[counted]), own.xy[crowdable], range(1, min(4, len(counted)) + 1))
        near = counted[near]
        is_close = distances < room[crowdable, None] * np.maximum(own.sizes[near], own.sizes[crowdable, None])
        is_better = (merit[near] > merit[crowdable, None]) | (scores[crowdable, None] <= own.threshold)
        # The split image runs fine cones together, and takes them for larger than they are.
        is_close &= ~(is_resolved[crowdable, None] & own.in_confocal[near])
        scores[crowdable[(is_close & is_better).any(axis=1)]] = 0
    return scores


def with_doubtful_dark_cones(trust: Trust, scores: Array) -> Array:
    """The scores, with the right number of those doubtful split peaks that the confocal image does not show.

    Such a peak is a dark cone or debris. The reflective cones show how many cones score so low for each that scores
    high, and dark cones are taken to score alike. So many of the likeliest count, and the others do not.
    """
    own = trust.candidates
    compared = trust.in_both & (scores > 0)
    seen, unseen = compared & own.in_confocal, compared & ~own.in_confocal
    is_firm = own.split_scores >= np.maximum(_usual_score(trust, seen & own.in_split), _FIRM_SPLIT)
    firm_seen, weak_seen, firm_unseen = (
        trust.at_candidates(trust.nearby(each, WIDE)) for each in (seen & is_firm, seen & ~is_firm, unseen & is_firm)
    )
    # Where next to no cone reflects, there is nothing to learn from.
    unseen &= firm_seen > _LEAST_SEEN * firm_unseen
    wanted = round(float(np.sum((weak_seen / (firm_seen + 1e-6))[unseen & is_firm])))
    doubtful = np.flatnonzero(unseen & ~is_firm)
    company = trust.at_candidates(trust.nearby(compared & is_firm))[doubtful]
    ranked = doubtful[np.argsort(-(own.split_scores + own.confocal_scores)[doubtful] * np.sqrt(company), kind="stable")]
    scores = scores.copy()
    kept = ranked[:wanted]
    scores[kept] = scores[kept].clip(min=own.threshold + 0.01)
    # In a mosaic that the split image shows poorly, or where dark cones are common, a low score says little.
    cover = trust.at_candidates(trust.cover(seen | (unseen & is_firm)))
    # In a poor part of the split image, only the reflective share of the cones is undoubted.
    cover = np.maximum(cover, trust.at_candidates(trust.cover(seen)) * (1 + firm_unseen / (firm_seen + 1e-6)))
    is_credible = (cover > _MOSAIC_COVER) & ~trust.at_candidates(trust.split_is_clear)
    is_credible |= (cover > _DARK_MOSAIC_COVER) & (firm_unseen > firm_seen / 2)
    refused = ranked[wanted:][~is_credible[ranked[wanted:]]]
    scores[refused] = scores[refused].clip(max=own.threshold)
    return scores


def _usual_score(trust: Trust, cones: Mask) -> Array:
    """For each candidate, the mean split score of these cones nearby. It is 0 where there are none."""
    sums, counts = (trust.nearby(each, WIDE) for each in (cones * trust.candidates.split_scores, cones))
    return trust.at_candidates(sums / (counts + 1e-6))
