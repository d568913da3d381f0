"""The explainable classifier, and the space of mosaic features that it works in."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from aocones.core.types import Array
from aocones.diagnosis.card import Linear, Space
from aocones.diagnosis.cases import NEEDS, Case

_PENALTY = 1 / 0.3
_BEYOND_THE_KNOWN = 1.5


def fit_space(cases: Sequence[Case]) -> Space:
    """The space of these cases' features. One that needs a scale or an eccentricity is used only if all have it."""
    seen = sorted({name for case in cases for name in case.features})
    names = [name for name in seen if name not in NEEDS or all(name in case.features for case in cases)]
    table = _table(cases, names)
    centres, spreads = np.nanmean(table, axis=0), np.maximum(np.nanstd(table, axis=0), 0.01)
    known, subjects = np.nan_to_num((table - centres) / spreads), np.array([case.subject for case in cases])
    # How far a new subject's images lie from the others' is the measure of what is still familiar.
    gaps = [KDTree(known[subjects != each]).query(known[subjects == each])[0] for each in np.unique(subjects)]
    furthest = _BEYOND_THE_KNOWN * float(np.quantile(np.concatenate(gaps), 0.98))
    return Space(
        names=names,
        centres=centres.tolist(),
        spreads=spreads.tolist(),
        known=known.round(3).tolist(),
        furthest=furthest,
    )


def standardised(space: Space, cases: Sequence[Case]) -> Array:
    """The cases' features in SDs from the training mean. One that too few cones leave undefined counts as average."""
    return np.asarray(np.nan_to_num((_table(cases, space.names) - space.centres) / space.spreads))


def why_unfamiliar(space: Space, cases: Sequence[Case]) -> list[str]:
    """For each case, why the classifier cannot judge it; empty if it is like some training image."""
    values, reasons = standardised(space, cases), []
    distances, nearest = map(np.asarray, KDTree(space.known).query(values))
    for case, own, distance, index in zip(cases, values, distances, nearest, strict=True):
        if lacking := next((name for name in space.names if name in NEEDS and name not in case.features), None):
            reasons.append(f"the classifier was trained with {NEEDS[lacking]}, which this image lacks")
        else:
            oddest = space.names[np.abs(own - space.known[index]).argmax()].replace("_", " ")
            reasons.append(f"unlike any training image, most of all in {oddest}" * bool(distance > space.furthest))
    return reasons


def fit_linear(values: Array, labels: Array, classes: int) -> Linear:
    """Fit a logistic regression in which the classes weigh the same, however many images each has."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(alpha=_PENALTY, class_weight="balanced", max_iter=1000).fit(values, labels)
    terms = np.column_stack([fitted.coef_, fitted.intercept_])
    table = np.zeros((classes, terms.shape[1]))
    table[:, -1] = -30
    table[fitted.classes_] = np.concatenate([-terms, terms]) / 2 if len(terms) == 1 else terms
    return Linear(weights=table[:, :-1].tolist(), intercepts=table[:, -1].tolist())


def linear_logits(linear: Linear, values: Array) -> Array:
    """A logit for each class, from each row of standardised features."""
    return np.asarray(values @ np.transpose(linear.weights) + linear.intercepts)


def explain(space: Space, linear: Linear, values: Array, chosen: int) -> str:
    """The features that speak most for the chosen class, in SDs from the training mean."""
    pulls = values * (np.array(linear.weights[chosen]) - np.mean(linear.weights, axis=0))
    strongest = [index for index in np.argsort(-pulls)[:3] if pulls[index] > 0]
    return "; ".join(f"{space.names[index].replace('_', ' ')} {values[index]:+.1f} SD" for index in strongest)


def _table(cases: Sequence[Case], names: Sequence[str]) -> Array:
    return np.reshape([[case.features.get(name, np.nan) for name in names] for case in cases], (-1, len(names)))
