"""What became of each cone of one visit at the other. Both directions are worked out alike."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.types import Array, Mask
from aocones.visits.visit import Visit

FAINT = 0.53
"""The clarity under which the overlays draw a mark as doubtful. Such marks turn up on empty ground too."""
FIRM = 0.7
"""The clarity from which a mark is taken for a cone in a patch."""
FADED = 0.82
"""The clarity under which a clear cone has faded, as 1 in 100 do between same-day images of the training eyes."""
REACH = 0.55
"""In spacings. A mark this near is the same cone: the next cone is about twice as far."""
ROOM = 0.75
"""In spacings. A mark nearer than this to a surer one may be a rod, which lies between cones."""
CORNER = 0.95
"""In spacings. A cone that has three marks this near, on average, can be taken for a rod and left uncounted."""
EMPTY = 1.5
"""In spacings. No place in a mosaic that has lost only single cones is this far from a cone."""
_NEIGHBOURS = 16
"""How many cones set the spacing at a place: about two rings."""
RIM = 0.8
"""In spacings. A cone this near the edge of either image is found or missed by a pixel's chance."""
_PLACES_AT_ONCE = 100_000
_AROUND = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


@dataclass(frozen=True, eq=False)
class Tracks:
    """Places in one visit, usually its cones, and what the other visit shows there."""

    xy: Array
    there: Array
    """Each place in the other visit's pixels."""
    spacing: Array
    """The distance between neighbouring cones round it."""
    clarity: Array
    """The score of its mark over that of a clear one; 0 if it has none."""
    clarity_there: Array
    """The clarity of the other visit's mark there; 0 if it has none."""
    crowded: Mask
    """It lies closer to a stronger or a paired mark than cones do to each other, or in a tight corner there."""
    returns: Mask
    """A visit after both of these shows it."""

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, which: Array) -> Tracks:
        return replace(self, **{field.name: getattr(self, field.name)[which] for field in fields(self)})

    @property
    def reliable(self) -> Mask:
        """Which marks are surely cones, and not rods or guesses."""
        reliable: Mask = (self.clarity >= 1) & ~self.crowded
        return reliable

    @property
    def missing(self) -> Mask:
        """Which places have no mark at the other visit."""
        missing: Mask = self.clarity_there == 0
        return missing


@dataclass(frozen=True, eq=False)
class Direction:
    """One way of following cones between two registered visits: from `source` to `target`."""

    source: Visit
    target: Visit
    move: Callable[[Array], Array]
    """From the source's pixels to the target's."""
    turn: complex
    """The rotation and magnification of that move."""
    paired: Array
    """The numbers of the source's marks that registration paired."""
    seen_later: Array | None = None
    """The x, y of the source's marks that a visit after the target shows."""

    def track_cones(self) -> Tracks:
        """Follow to the target those of the source's marks that lie well inside both images."""
        xy, scores = self.source.xy, self.source.found.scores
        spacing = self._spacing_at(xy)
        distances, near = nearest_to(quick_tree(xy), xy, [2, 3, 4])
        is_surer = (scores[near] > scores[:, None]) | np.isin(near, self.paired)
        crowded = ((distances < ROOM * spacing[:, None]) & is_surer).any(axis=1)
        return self._track(xy, spacing, scores / self.source.clear_score, crowded)

    def track_places(self, xy: Array) -> Tracks:
        """As `track_cones`, for places that have no mark."""
        return self._track(xy, self._spacing_at(xy), np.zeros(len(xy)), np.zeros(len(xy), bool))

    def _track(self, xy: Array, spacing: Array, clarity: Array, crowded: Mask) -> Tracks:
        target, there = self.target, self.move(xy)
        distances, near = nearest_to(quick_tree(target.xy), there, [1, 2, 3, 4])
        distances /= (spacing * abs(self.turn))[:, None]
        has_partner = distances[:, 0] <= REACH
        clarity_there = (target.found.scores[near[:, 0]] / target.clear_score).clip(1e-6) * has_partner
        crowded = crowded | (np.where(has_partner[:, None], distances[:, 1:], distances[:, :3]).mean(axis=1) < CORNER)
        in_view = np.ones(len(xy), bool)
        for step in RIM * spacing[:, None] * _AROUND[:, None]:
            in_view &= self.source.covers(xy + step) & target.covers(there + step * abs(self.turn))
        returns = (
            np.zeros(len(xy), bool) if self.seen_later is None else np.isin(xy @ (1, 1j), self.seen_later @ (1, 1j))
        )
        return Tracks(xy, there, spacing, clarity, clarity_there, crowded, returns)[in_view]

    def _spacing_at(self, places: Array) -> Array:
        """From the marks that both visits have, since rods come and go. Most keep a neighbour through heavy loss."""
        tree = quick_tree(self.source.xy[self.paired])
        nearest = np.asarray(tree.query(tree.data, k=[2])[0])[:, 0]
        ranks = range(1, 1 + min(_NEIGHBOURS, tree.n))
        parts = np.array_split(places, 1 + len(places) // _PLACES_AT_ONCE)
        return np.concatenate([np.median(nearest[nearest_to(tree, part, ranks)[1]], axis=1).clip(1) for part in parts])
