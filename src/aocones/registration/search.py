"""Finding where one image lies on another, with no guess to start from. Visits and tiles both begin here."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aocones.core.types import Array
from aocones.registration.patterns import Patterns

_BLOCK = 4000
"""How many places a pattern is compared with at a time, which bounds the memory."""


@dataclass(frozen=True, eq=False)
class Matches:
    """Places in one image, the places in another that look most like them, and how alike they are."""

    sources: Array
    targets: Array
    likeness: Array

    def __getitem__(self, which: Array) -> Matches:
        return Matches(self.sources[which], self.targets[which], self.likeness[which])


def best_matches(own: Patterns, anchors: Array, other: Patterns, targets: Array, turns: Sequence[complex]) -> Matches:
    """For each of `anchors`, the most alike of `targets` at any of the `turns`. No target is taken twice."""
    wanted = np.concatenate([own.around(anchors, turn) for turn in turns])
    best, matches = np.full(len(anchors), -1.0), np.zeros((len(anchors), 2))
    for start in range(0, len(targets), _BLOCK):
        block = targets[start : start + _BLOCK]
        likeness = (wanted @ other.around(block).T).reshape(len(turns), len(anchors), -1).max(axis=0)
        better = likeness.max(axis=1) > best
        best[better], matches[better] = likeness.max(axis=1)[better], block[likeness.argmax(axis=1)[better]]
    # Many anchors that take one target would agree on a map to a point.
    order = np.argsort(-best)
    return Matches(anchors, matches, best)[order[np.unique(matches[order], axis=0, return_index=True)[1]]]


def agreed_similarity(matches: Matches, slack_px: float, tries: int = 4000) -> tuple[Array, Matches] | None:
    """The 2 × 3 matrix of the shift, turn and magnification on which most matches agree, and those matches."""
    if len(matches.sources) < 3:
        return None
    matrix, agreeing = cv2.estimateAffinePartial2D(
        matches.sources, matches.targets, ransacReprojThreshold=slack_px, maxIters=tries, confidence=0.9999
    )
    return None if matrix is None or agreeing is None else (matrix, matches[agreeing[:, 0] > 0])
