"""Cross-validation by subject, beside the same run on shuffled labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from aocones.core.types import Array, Progress
from aocones.diagnosis.card import ClassifierSettings
from aocones.diagnosis.cohort import Cohort
from aocones.evaluation.classification import Scores, score

Learner = Callable[[Array, Array, Array, int], Array]
"""From the numbers of the cases to learn from, their labels, the numbers of those to test and a seed: test logits."""
LabelsAndLogits = tuple[Array, Array]
"""The result of one trial: each case's label, and its logits."""
_CHEAP_TRIALS = 10


@dataclass(frozen=True, eq=False)
class Validation:
    """One classifier's scores on subjects that it had not seen, with real labels and with shuffled ones."""

    name: str
    real: dict[str, Scores]
    """The scores with the real labels, by level: image, and eye where each eye has one class."""
    shuffled: dict[str, Scores]
    sharpness: dict[str, float]
    logits: Array
    """Each case's logits in the first trial."""

    @property
    def beats_shuffled(self) -> bool:
        """Whether the whole 95% interval of its F1 by image lies above the F1 on shuffled labels."""
        return self.real["image"].by_name["f1"].low > self.shuffled["image"].by_name["f1"].value


def cross_validate(
    name: str, cohort: Cohort, learner: Learner, settings: ClassifierSettings, progress: Progress
) -> Validation:
    """Run `learner` on folds of whole subjects, in as many trials with shuffled labels as with real ones."""
    trials = max(settings.trials, _CHEAP_TRIALS) if settings.kind == "features" else settings.trials
    rng, runs = np.random.default_rng(settings.seed), []
    for number, labels in enumerate([cohort.labels] * trials + [cohort.shuffled_labels(rng) for _ in range(trials)]):
        logits, folds = (
            np.zeros((len(labels), len(cohort.classes))),
            _folds(cohort.subjects, labels, settings.folds, rng),
        )
        for fold in range(settings.folds):
            learnt, tested = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if len(tested):
                logits[tested] = learner(learnt, labels[learnt], tested, int(rng.integers(2**31)))
            progress(f"Validating {name}", number * settings.folds + fold + 1, 2 * trials * settings.folds)
        runs.append((labels, logits))
    return summarise(name, cohort, runs[:trials], runs[trials:])


def summarise(
    name: str, cohort: Cohort, real: Sequence[LabelsAndLogits], shuffled: Sequence[LabelsAndLogits]
) -> Validation:
    """Score the trials by image and, where each eye has one class, by eye; and calibrate the logits."""
    levels = {"image": np.arange(len(cohort.cases))} | (
        {"eye": cohort.eyes} if cohort.is_constant_within(cohort.eyes) else {}
    )
    validation = Validation(name, {}, {}, {}, real[0][1])
    for level, groups in levels.items():
        first = np.unique(groups, return_index=True)[1]
        for scores, trials in ((validation.real, real), (validation.shuffled, shuffled)):
            answers = [(labels[first], pool(logits, groups).argmax(axis=1)) for labels, logits in trials]
            scores[level] = score(answers, cohort.subjects[first], cohort.classes)
        logits = np.concatenate([pool(logits, groups) for _, logits in real])
        validation.sharpness[level] = _sharpness(
            logits, np.tile(cohort.labels[first], len(real)), len(set(cohort.subjects))
        )
    return validation


def pool(logits: Array, groups: Array) -> Array:
    """The mean logits of each group. They are not summed, since one eye's crops are not independent evidence."""
    sums = np.column_stack([np.bincount(groups, column) for column in logits.T])
    sizes = np.bincount(groups)[:, None]
    means: Array = sums / sizes
    return means


def _folds(subjects: Array, labels: Array, folds: int, rng: np.random.Generator) -> Array:
    """Each case's fold. Subjects are dealt whole, class by class, so that each class is in every training part."""
    _, first, owners = np.unique(subjects, return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(first)), labels[first]))
    return np.argsort(order)[owners] % folds


def _sharpness(logits: Array, labels: Array, subjects: int) -> float:
    """Temperature scaling for equally likely classes. As in Platt's method, few subjects never prove certainty."""
    classes, weights = logits.shape[1], 1 / np.bincount(labels)[labels]
    targets = (subjects * np.eye(classes)[labels] + 1) / (subjects + classes)

    def loss(factor: float) -> float:
        return float(-weights @ (targets * log_softmax(factor * logits, axis=1)).sum(axis=1))

    return float(minimize_scalar(loss, bounds=(0, 20), method="bounded").x)
