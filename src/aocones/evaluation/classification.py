"""Scores of a classifier, with intervals that resample subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aocones.core.types import Array

_RESAMPLES = 2000


@dataclass(frozen=True)
class Score:
    """One score as a mean over the trials, with its 95% limits."""

    value: float
    low: float
    high: float
    sd: float | None
    """The SD between trials, if there are several."""


@dataclass(frozen=True, eq=False)
class Scores:
    """All the scores of one classifier, and its confusion matrix."""

    by_name: dict[str, Score]
    """Accuracy; precision, recall and F1 as means over the classes; then those three for each class."""
    confusion: Array
    """True classes down and predicted ones across, as a mean over the trials."""


def score(trials: Sequence[tuple[Array, Array]], subjects: Array, classes: Sequence[str]) -> Scores:
    """Score trials, each of which is the true and the predicted class numbers of the same cases of `subjects`."""
    names, owners = np.unique(subjects, return_inverse=True)
    counts = np.zeros((len(trials), len(names), len(classes), len(classes)))
    for own, (true, predicted) in zip(counts, trials, strict=True):
        np.add.at(own, (owners, true, predicted), 1)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES)
    measured, resampled = (
        _figures(counts.sum(axis=1), classes),
        _figures(np.einsum("ds,tsij->dtij", draws, counts), classes),
    )
    by_name = {}
    for name, values in measured.items():
        if np.isfinite(values).all():
            low, high = np.nanquantile(resampled[name].mean(axis=1), (0.025, 0.975)).tolist()
            by_name[name] = Score(
                float(values.mean()), low, high, float(values.std(ddof=1)) if len(values) > 1 else None
            )
    return Scores(by_name, counts.sum(axis=1).mean(axis=0))


def _figures(confusion: Array, classes: Sequence[str]) -> dict[str, Array]:
    """A class with no true case has no scores."""
    right, true, predicted = confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(axis=-1), confusion.sum(axis=-2)
    present = np.where(true > 0, 1, np.nan)
    each = {
        "precision": present * right / np.maximum(predicted, 1),
        "recall": present * right / np.maximum(true, 1),
        "f1": present * 2 * right / np.maximum(true + predicted, 1),
    }
    figures = {"accuracy": right.sum(axis=-1) / true.sum(axis=-1)}
    figures |= {name: np.nanmean(values, axis=-1) for name, values in each.items()}
    return figures | {f"{name}: {label}": each[name][..., at] for at, label in enumerate(classes) for name in each}
