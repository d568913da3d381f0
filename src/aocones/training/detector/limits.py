"""Fitting the limits in a default detector's card to its finished network."""

from collections.abc import Sequence

import numpy as np

from aocones.core.image import Image
from aocones.detection.card import Limits
from aocones.detection.detect import detect
from aocones.detection.model import Model
from aocones.detection.pyramid import scan_pyramid
from aocones.detection.quality import find_areas
from aocones.detection.scan import Scanner
from aocones.training.detector.synthetic import empty_example, open_gaps
from aocones.training.examples import Example

_GUARDS = {"rod_crowding": 0.82, "unlike_score": 0.3}
"""These rest on the shape of a mosaic more than on the network, and are not searched for."""
_DOUBTS = 0.2, 0.15, 0.1, 0.07, 0.05
_EMPTY_FIELDS = 400
_MOST_PASSING = 0.005
"""Of the empty fields. Some of them are smooth lumps that no reader could tell from a few large cones."""
_GAP_SCORES = 0, 0.35, 0.5, 0.65
_GAP_IMAGES = 120
_LEAST_GAIN = 0.005
"""A higher gap score must make the count fall by this much more of the cones that are taken out."""


def fit_limits(model: Model, left_out: Sequence[Example], effort: float) -> Limits:
    """`left_out` are marked images that the network has not seen. `effort`, up to 1, is the share of trials to make."""
    rng = np.random.default_rng(0)
    model = model.with_limits(certain_doubt=_certain_doubt(rng, model, round(effort * _EMPTY_FIELDS)), **_GUARDS)
    if not (bright := [example for example in left_out if example.intact and not example.directional]):
        return model.card.limits
    whole = [bright[at % len(bright)] for at in range(max(1, round(effort * _GAP_IMAGES)))]
    thinned = [open_gaps(rng, example) for example in whole]
    removed = sum(len(before.xy) - len(after.xy) for before, after in zip(whole, thinned, strict=True))
    trials, falls = [model.with_limits(gap_score=each) for each in _GAP_SCORES], []
    for trial in trials:
        before, after = (
            sum(detect(Image(each.pixels, each.imaged), model=trial).count for each in examples)
            for examples in (whole, thinned)
        )
        falls.append((before - after) / max(removed, 1))
    return next(
        trial.card.limits for trial, fall in zip(trials, falls, strict=True) if fall >= max(falls) - _LEAST_GAIN
    )


def _certain_doubt(rng: np.random.Generator, model: Model, fields: int) -> float:
    """The highest limit at which next to no empty field has any gradable area."""
    everywhere, passing = np.ones((200, 200), bool), np.zeros(len(_DOUBTS))
    for _ in range(fields):
        scan = scan_pyramid(Scanner(empty_example(rng, (200, 200)).pixels, everywhere, model))
        passing += [find_areas(everywhere, scan.ungradable, scan.peaks, doubt).gradable.any() for doubt in _DOUBTS]
    return next(
        (doubt for doubt, count in zip(_DOUBTS, passing, strict=True) if count <= _MOST_PASSING * fields), _DOUBTS[-1]
    )
