"""Finding the overlap of two tiles, and proving that it is one.

Visits are months apart, so they are proved by their cones. Tiles are minutes apart and may meet in a lesion, so they
are proved by their pixels, in all modalities at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import fft

from aocones.core.points import inside
from aocones.core.types import Array, Mask, Shape
from aocones.detection.peaks import vertex
from aocones.registration.patterns import SAMPLES_A_UNIT, Patterns
from aocones.registration.search import Matches, agreed_similarity, best_matches
from aocones.registration.warp import Warp

_MOST_LANDMARKS = 1000
_BEST_MATCHES = 80
"""Only so many of the most alike landmarks vote, since in a narrow overlap most have no true match."""
_FEWEST_VOTES = 3
_PATCH, _REACH = 18, 7
"""In samples: the side of a patch, and how far it is slid each way. That is past the next row of cones."""
_MOST_PATCHES = 64
_OWN_PEAK = 2
"""In samples. Further than this from its best place, a patch is in a rival place."""
_AGREEING = 2.5
"""In samples. Eye motion moves a patch up to this far from where the others put it."""
_CHANCE_LEAD = 0.04
"""About how far the best of a patch's wrong places leads the next, in Fisher's z of their correlations."""
_USUAL_SPREAD = 0.155
"""The SD of a patch's z over its wrong places. In a smooth image it is more, and so are the leads that chance gives."""
_MOST_FROM_A_PATCH = 8
"""So that a speck on the optics cannot join two tiles."""
_COST_OF_A_PATCH = 1.5
"""A little over what a patch earns by chance."""
LEAST_EVIDENCE = 14.0
"""For an overlap that was sought anywhere. Unrelated tiles cut from six real images reached under half of this."""
LEAST_IF_EXPECTED = 5.0
"""For an overlap that other joins had already put in that very place."""
_MOST_DEGREES = 20


@dataclass(frozen=True, eq=False)
class TileView:
    """One tile as matching needs it: for each modality, its patterns and the landmarks that they are taken at."""

    shape: Shape
    unit_px: float
    patterns: Mapping[str, Patterns]
    landmarks: Mapping[str, Array]

    @classmethod
    def of(cls, modalities: Mapping[str, tuple[Array, Mask]], unit_px: float) -> Self:
        """From each modality's pixels and where they are imaged. Detail of about `unit_px` is what is matched."""
        patterns = {name: Patterns.of_pixels(*image, unit_px) for name, image in modalities.items()}
        landmarks = {name: each.landmarks(_MOST_LANDMARKS) for name, each in patterns.items()}
        return cls(next(iter(modalities.values()))[0].shape[:2], unit_px, patterns, landmarks)

    def shared_with(self, other: TileView) -> list[str]:
        """The modalities in which both show any detail."""
        return [name for name, xy in self.landmarks.items() if len(xy) and len(other.landmarks.get(name, ()))]


@dataclass(frozen=True, eq=False)
class Overlap:
    """Where a second tile shows the same retina as a first."""

    matrix: Array
    """From the first tile's pixels to the second's."""
    first_xy: Array
    second_xy: Array
    """The same places as `first_xy`."""
    evidence: float
    """About the natural logarithm of the odds against a chance likeness."""


def find_overlap(first: TileView, second: TileView, turns: Sequence[complex], anchors: int) -> Overlap | None:
    """Seek so many of the first tile's landmarks in the second. None if they match no better than by chance."""
    found = [
        best_matches(
            first.patterns[name], first.landmarks[name][:anchors], second.patterns[name], second.landmarks[name], turns
        )
        for name in first.shared_with(second)
    ]
    if not found:
        return None
    pooled = Matches(*map(np.concatenate, zip(*((m.sources, m.targets, m.likeness) for m in found), strict=True)))
    agreed = agreed_similarity(pooled[np.argsort(-pooled.likeness)[:_BEST_MATCHES]], 0.7 * second.unit_px, 2000)
    if agreed is None or len(agreed[1].sources) < _FEWEST_VOTES:
        return None
    guess, tried = Warp.affine(agreed[0]), np.abs(turns)
    shrinking = second.unit_px / first.unit_px / max(guess.magnification, 1e-9)
    is_plausible = tried.min() / 1.15 < shrinking < tried.max() * 1.15 and abs(guess.rotation_degrees) < _MOST_DEGREES
    return confirm_overlap(first, second, guess.matrix) if is_plausible else None


def confirm_overlap(first: TileView, second: TileView, matrix: Array, least: float = LEAST_EVIDENCE) -> Overlap | None:
    """Measure an overlap that `matrix` gives to within a cone or so. None without the `least` evidence."""
    sample_px, best = second.unit_px / SAMPLES_A_UNIT, None
    for _ in range(3):
        guess = Warp.affine(matrix)
        xy, independence = _patch_places(first, second, guess)
        if len(xy) < _FEWEST_VOTES or not first.shared_with(second):
            break
        moves, leads = _best_places(np.arctanh(0.98 * _correlations(first, second, xy, guess).clip(-1, 1)))
        targets = guess.forward(xy) + sample_px * np.column_stack([(moves := moves * _turn(guess)).real, moves.imag])
        clear = leads > _CHANCE_LEAD
        if not (agreed := agreed_similarity(Matches(xy, targets, leads)[clear], _AGREEING * sample_px, 200)):
            break
        matrix = Warp.fit_affine(agreed[1].sources, agreed[1].targets, matrix, first.unit_px * 2)
        errors = np.linalg.norm(Warp.affine(matrix).forward(xy) - targets, axis=1) / sample_px
        earned = np.minimum(leads / _CHANCE_LEAD, _MOST_FROM_A_PATCH) * (errors < _AGREEING)
        # A patch in a blur or a shadow says nothing either way, so it costs little.
        evidence = independence * float(np.maximum(earned - _COST_OF_A_PATCH, -0.5).sum())
        kept = clear & (errors < np.where(leads > 3 * _CHANCE_LEAD, 2, 1) * _AGREEING)
        if best is None or evidence > best.evidence:
            best = Overlap(matrix, xy[kept], targets[kept], evidence)
        moved = np.abs(Warp.affine(matrix).forward(xy) - guess.forward(xy)).max() / sample_px
        if moved < _OWN_PEAK or evidence < 0:
            break
    return best if best and best.evidence > least else None


def _turn(warp: Warp) -> complex:
    return warp.turn / warp.magnification


def _patch_places(first: TileView, second: TileView, guess: Warp) -> tuple[Array, float]:
    """An even grid over the overlap, in the first tile's pixels; and what share of a patch no other covers."""
    side = _PATCH * max(first.unit_px, second.unit_px / guess.magnification) / SAMPLES_A_UNIT

    def grid(step: float) -> Array:
        x, y = (np.arange(0.3 * side, length - 0.3 * side, step) for length in first.shape[::-1])
        xy = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        return np.asarray(xy[inside(guess.forward(xy), second.shape, 0.3 * side * guess.magnification)])

    xy, step = grid(side / 2), side / 2
    if len(xy) > _MOST_PATCHES:
        xy = grid(step := step * (len(xy) / _MOST_PATCHES) ** 0.5)
    return xy, min(1, (step / side) ** 2)


def _correlations(first: TileView, second: TileView, xy: Array, guess: Warp) -> Array:
    """For each patch of the first tile, its correlation with the second at each move from its expected place."""
    side, moves = _PATCH + 2 * _REACH, 2 * _REACH + 1

    def square(width: int) -> Array:
        steps = np.arange(width) - (width - 1) / 2
        return np.asarray((steps + 1j * steps[:, None]).ravel())

    # Both are sampled on the second tile's grid, turned to lie along the first.
    shrinking = second.unit_px / first.unit_px / guess.magnification
    names, expected = first.shared_with(second), guess.forward(xy)
    patches = np.stack([first.patterns[name].sample(xy, square(_PATCH) * shrinking) for name in names])
    fields = np.stack([second.patterns[name].sample(expected, square(side) * _turn(guess)) for name in names])
    patches, fields = patches.reshape(len(names), -1, _PATCH, _PATCH), fields.reshape(len(names), -1, side, side)
    spectra = (fft.rfft2(fields) * fft.rfft2(patches, (side, side)).conj()).sum(axis=0)
    products = fft.irfft2(spectra, (side, side))[:, :moves, :moves]
    squares = np.square(fields).sum(axis=0).reshape(-1, side)
    energies = cv2.boxFilter(squares, -1, (_PATCH, _PATCH), anchor=(0, 0), normalize=False).reshape(-1, side, side)
    energies = energies[:, :moves, :moves]
    # A place that is mostly off the tile could correlate well by its few samples.
    energies = np.maximum(energies, 0.5 * energies.max(axis=(1, 2), keepdims=True))
    return np.asarray(products / np.sqrt(energies * np.square(patches).sum(axis=(0, 2, 3))[:, None, None] + 1))


def _best_places(correlations: Array) -> tuple[Array, Array]:
    """Each patch's best move, as a complex number of samples, and by how much it leads its best rival.

    A mosaic is nearly periodic, so chance is this very patch, slipped by a row of cones.
    """
    patches, last = np.arange(len(correlations)), 2 * _REACH
    rows, columns = np.divmod(correlations.reshape(len(patches), -1).argmax(axis=1), last + 1)
    best, steps = correlations[patches, rows, columns], np.arange(last + 1)
    across, down = steps - columns[:, None, None], steps[:, None] - rows[:, None, None]
    is_rival = np.hypot(across, down) > _OWN_PEAK
    leads = best - np.where(is_rival, correlations, 0).max(axis=(1, 2))
    leads[(np.minimum(rows, columns) == 0) | (np.maximum(rows, columns) == last)] = 0
    leads *= _USUAL_SPREAD / max(_USUAL_SPREAD, np.median(correlations.std(axis=(1, 2))))

    def offset(down: int, right: int) -> Array:
        before, after = (
            correlations[patches, (rows + sign * down).clip(0, last), (columns + sign * right).clip(0, last)]
            for sign in (-1, 1)
        )
        return vertex(before, best, after)

    return columns - _REACH + offset(0, 1) + 1j * (rows - _REACH + offset(1, 0)), leads
