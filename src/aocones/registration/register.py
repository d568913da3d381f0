"""Finding the same cones in two images, and proving that they are the same."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from aocones.core.errors import RegistrationError
from aocones.core.neighbours import one_to_one
from aocones.core.types import Array
from aocones.registration.patterns import RADIUS, Patterns
from aocones.registration.search import Matches, agreed_similarity, best_matches
from aocones.registration.view import View
from aocones.registration.warp import Warp

FEWEST_CONES = 30
TURNS = [scale * np.exp(1j * np.radians(angle)) for scale, angle in product((0.93, 1, 1.07), (-10, -5, 0, 5, 10))]
_CONES_IN_A_PATTERN = 47
_ANCHORS = 120
"""How many cones' patterns are sought over the whole of the other image."""
_GUIDE_EVERY = 6
"""One cone in this many is a guide, whose pattern is sought near where it is expected."""
_GUIDE_CANDIDATES = 50
"""How many of the nearest cones each guide is compared with."""
_MOST_GUIDES = 20_000
"""The most guides, however large the images are."""
_MOST_SPREADS = 30
_TRUSTED_NEIGHBOURS = 15
"""How many matched guides say where another is expected: enough to outvote a few that agree by chance."""
_STALE = 2
"""In spacings. A guide is sought again once it is expected this far from where it was last sought."""
_PAIRED = 0.45
"""Two marks this near, as a share of the cone spacing, are the same cone."""
_CLOSE = 0.2
"""Only pairs this near count as evidence for the alignment."""
_SMOOTHING = 2.0
"""How far the final warp is smoothed, in units of about one cone spacing."""
_ROUNDS = 3
"""How often the cones are paired and the warp is fitted again."""
_DECOYS = 3
"""How many wrong alignments, each slipped by a row of cones, show what chance can reach."""
_MOST_TESTED = 3000
"""The most cones on which an alignment is tested against them."""
_LEAST_EVIDENCE = 4.5
"""In SDs above chance. On the training subjects, different eyes reach 3.1 and the same field no less than 5.7."""
_LEAST_EXCESS = 1.3
"""An alignment must also pair this many times as many cones as the best wrong one."""
_MONTAGE_CONES = 20_000
_SURE_ANCHORS = 20
"""Among so many cones the anchors lie far apart, and each agrees by chance under once in 200 times. If this many do,
the excess is not asked for: in a regular mosaic, most cones line up even when they are a row off."""
_MOST_DEGREES = 20


@dataclass(frozen=True, eq=False)
class Registration:
    """The warp from the first image to the second, and the cones that it pairs."""

    warp: Warp
    pairs: Array
    """(N, 2): a cone's number at each visit."""
    spacing_px: float
    """The cone spacing, in the first visit's pixels."""
    evidence: float
    """How many SDs more cones coincide than in an alignment that is wrong by a row of cones."""


def register(before: View, after: View) -> Registration:
    """Align two images by their cones. Raises a `RegistrationError` if they match no better than by chance."""
    if min(len(before.xy), len(after.xy)) < FEWEST_CONES:
        raise RegistrationError(f"an image has fewer than {FEWEST_CONES} gradable cones, too few to know the place by")
    scales = before.found.points.um_per_px, after.found.points.um_per_px
    zoom = scales[0] / scales[1] if scales[0] and scales[1] else 1
    aligner = _Aligner(before, after, zoom)
    rough, agreeing = aligner.search()
    warp = aligner.refine(aligner.guide(rough))
    is_same_retina = agreeing >= _SURE_ANCHORS and min(len(before.xy), len(after.xy)) >= _MONTAGE_CONES
    evidence = aligner.evidence(warp, 1 if is_same_retina else _LEAST_EXCESS)
    if evidence < _LEAST_EVIDENCE or abs(warp.rotation_degrees) > _MOST_DEGREES:
        raise _no_match()
    return Registration(warp, aligner.pair(warp, _PAIRED), aligner.spacing, evidence)


def _no_match() -> RegistrationError:
    return RegistrationError(
        "the images do not show the same retina: their cones match no better than by chance. They must overlap, be "
        "turned by at most 10°, and differ in scale by at most 10% unless both scales are given"
    )


class _Aligner:
    def __init__(self, before: View, after: View, zoom: float) -> None:
        self._before, self._after, self._zoom = before, after, zoom
        self._trees = KDTree(before.xy), KDTree(after.xy)
        reaches = [
            np.median(tree.query(tree.data[:: 1 + tree.n // 2000], k=[2, min(_CONES_IN_A_PATTERN, tree.n)])[0], axis=0)
            / own
            for tree, own in zip(self._trees, (1, zoom), strict=True)
        ]
        self.spacing, self._unit = (np.mean(reaches, axis=0) * (1.1, 1 / RADIUS)).tolist()
        if not self.spacing > 1:
            raise _no_match()
        with_pixels = all(visit.pixels is not None and visit.found.areas.cell == 1 for visit in (before, after))
        self._patterns = [
            Patterns.of_cones(
                visit.xy, visit.pixels if with_pixels else None, visit.found.points.shape, self._unit * own
            )
            for visit, own in ((before, 1), (after, zoom))
        ]

    def search(self) -> tuple[Warp, int]:
        """A similarity on which many patterns' best matches, sought over the whole image, agree; and how many do."""
        # Anchors come from the smaller image, more of which lies in the overlap.
        own = int(len(self._after.xy) < len(self._before.xy))
        sources, targets = self._trees[own].data, self._trees[1 - own].data
        anchors = np.random.default_rng(0).permutation(sources)[:_ANCHORS]
        matches = best_matches(self._patterns[own], anchors, self._patterns[1 - own], targets, TURNS)
        if own:
            matches = Matches(matches.targets, matches.sources, matches.likeness)
        agreed = agreed_similarity(matches, self._zoom * max(self._unit, 0.008 * np.ptp(matches.sources, axis=0).max()))
        if agreed is None or not 0.8 < Warp.affine(agreed[0]).magnification / self._zoom < 1.25:
            raise _no_match()
        matrix, agreeing = agreed
        return self._fit(agreeing.sources, agreeing.targets, matrix, 3 * _SMOOTHING), len(agreeing.sources)

    def guide(self, warp: Warp) -> Warp:
        """Match many more patterns, each near where it is expected, to follow distortion of more than a spacing."""
        guides = self._before.xy[self._after.shows(warp.forward(self._before.xy))]
        guides = np.random.default_rng(0).permutation(guides)[: min(max(len(guides) // _GUIDE_EVERY, 60), _MOST_GUIDES)]
        if len(guides) < 10:
            raise _no_match()
        turn = np.exp(-1j * np.radians(warp.rotation_degrees)) * self._zoom / warp.magnification
        wanted, start, spacing = self._patterns[0].around(guides, turn), warp.forward(guides), self.spacing * self._zoom
        neighbours = np.asarray(KDTree(guides).query(guides, k=9)[1])
        sought_at, matches = start.copy(), self._likeliest_near(wanted, start)
        # Two montages can differ by more than a search reaches, so each round carries what was found further out.
        for _ in range(_MOST_SPREADS):
            moves = matches - start
            steady = (np.linalg.norm(moves[neighbours] - moves[:, None], axis=2) < _PAIRED * spacing).sum(axis=1) >= 4
            if steady.sum() <= 3:
                return warp
            nearest = KDTree(guides[steady]).query(guides, k=min(_TRUSTED_NEIGHBOURS, int(steady.sum())))[1]
            expected = start + np.median(moves[steady][nearest], axis=1)
            if not (again := ~steady & (np.linalg.norm(expected - sought_at, axis=1) > _STALE * spacing)).any():
                break
            sought_at[again], matches[again] = expected[again], self._likeliest_near(wanted[again], expected[again])
        return self._fit(guides[steady], matches[steady], warp.matrix, 1.5 * _SMOOTHING)

    def _likeliest_near(self, wanted: Array, expected: Array) -> Array:
        """For each pattern, the x, y of the most alike of the later image's cones near where it is expected."""
        near = np.asarray(self._trees[1].query(expected, k=min(_GUIDE_CANDIDATES, self._trees[1].n))[1])
        matches = np.empty_like(expected)
        # Sorted guides share candidates, whose patterns are then made once.
        for some in np.array_split(np.argsort(expected[:, 1]), 1 + len(expected) // 500):
            cones, which = np.unique(near[some], return_inverse=True)
            offered = self._patterns[1].around(self._after.xy[cones])[which.reshape(len(some), -1)]
            likeness = (offered @ wanted[some, :, None])[..., 0]
            best = near[some, likeness.argmax(axis=1)]
            matches[some] = self._after.xy[best]
        return matches

    def refine(self, warp: Warp, among: Array | None = None) -> Warp:
        for _ in range(_ROUNDS):
            if len(pairs := self.pair(warp, _PAIRED, among)) > 3:
                warp = self._fit(self._before.xy[pairs[:, 0]], self._after.xy[pairs[:, 1]], warp.matrix, _SMOOTHING)
        return warp

    def pair(self, warp: Warp, reach: float, among: Array | None = None) -> Array:
        among = np.arange(len(self._before.xy)) if among is None else among
        limit = reach * self.spacing * warp.magnification
        distances, partners = map(
            np.asarray, self._trees[1].query(warp.forward(self._before.xy[among]), distance_upper_bound=limit)
        )
        winners, taken = one_to_one(distances, partners, limit)
        return np.column_stack([among[winners], taken])

    def evidence(self, warp: Warp, least_excess: float) -> float:
        """A mosaic is nearly periodic, so chance is this very pair, slipped by a row and fitted as freely."""
        shared = np.flatnonzero(self._after.shows(warp.forward(self._before.xy)))
        if len(shared) < FEWEST_CONES:
            return 0
        middle = np.median(self._before.xy[self.pair(warp, _CLOSE)[:, 0].tolist() or shared], axis=0)
        among = shared[np.argsort(np.linalg.norm(self._before.xy[shared] - middle, axis=1))[:_MOST_TESTED]]
        counts = []
        for turn in range(_DECOYS):
            slip = self.spacing * warp.magnification * np.exp(2j * np.pi * turn / _DECOYS + 0.5j * turn)
            decoy = Warp(warp.matrix + np.array([[0, 0, slip.real], [0, 0, slip.imag]]), warp.displacement, warp.step)
            counts.append(len(self.pair(self.refine(decoy, among), _CLOSE, among)))
        own, chance = len(self.pair(warp, _CLOSE, among)), max(counts)
        return float((own - chance) / np.sqrt(chance + 1)) if own > least_excess * chance else 0

    def _fit(self, source: Array, target: Array, guess: Array, smoothing: float) -> Warp:
        return Warp.fit(source, target, guess, self._before.found.points.shape, smoothing * self._unit)
