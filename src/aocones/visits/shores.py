"""The test for a lesion that has grown by a ring of cones, which is too thin to fill any window."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.types import Array
from aocones.visits.clusters import FALSE_PATCH_RATE, groups_of
from aocones.visits.tracks import EMPTY, Tracks
from aocones.visits.visit import Visit

_FEWEST_PLACES = 7
"""Of a gap's empty places, which are a spacing apart. With its margin, such a gap has room for about 25 cones."""
_CHANCE_ON_A_SHORE = 0.1
"""Cones beside a shadow go out far more often than the 1 in 100 of an open field."""


def shores(source: Visit, cones: Tracks) -> Iterator[Array]:
    """For each wide gap among the `cones` of `source`, the numbers of the first ring of cones round it."""
    height, width = source.found.points.shape
    step, tree = float(np.median(cones.spacing)), quick_tree(cones.xy)
    places = np.mgrid[0:width:step, 0:height:step].reshape(2, -1).T
    places = places[source.covers(places)]
    # Cones that the other visit does not cover are not among `cones`, but their retina is no gap.
    places = places[nearest_to(quick_tree(source.xy), places)[0] > EMPTY * step]
    distance, nearest = nearest_to(tree, places)
    is_empty = distance > EMPTY * cones.spacing[nearest]
    places, spacing = places[is_empty], cones.spacing[nearest[is_empty]]
    for gap in groups_of(places, np.full(len(places), step)):
        if len(gap) >= _FEWEST_PLACES:
            near = tree.query_ball_point(places[gap], (EMPTY + 1) * spacing[gap])
            yield np.unique(np.concatenate(list(near))).astype(np.intp)


def is_eroded(gone: int, cones: int, shores: int) -> bool:
    """Whether so many of a shore's `cones` are `gone` that chance would do it on none of so many `shores`."""
    return gone > 0 and bool(bdtrc(gone - 1, cones, _CHANCE_ON_A_SHORE) * shores < FALSE_PATCH_RATE)
