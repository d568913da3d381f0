"""Whether one method counts better than another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import wilcoxon

from aocones.evaluation.matching import Match


@dataclass(frozen=True)
class PairedTest:
    """How often each of two methods counted better, and the p-value of the difference."""

    pairs: int
    """The number of subjects. An image that has no subject counts as one."""
    first_better: int
    second_better: int
    p_value: float


def compare_counts(first: Sequence[Match], second: Sequence[Match], subjects: Sequence[str]) -> PairedTest:
    """The two-sided Wilcoxon signed-rank test on count RMSE. It pairs subjects, whose images are not independent."""
    units = np.unique([subject.casefold() or f" {at}" for at, subject in enumerate(subjects)], return_inverse=True)[1]
    errors = ([(each.detected_count - each.manual_count) ** 2 for each in matches] for matches in (first, second))
    own, other = (np.sqrt(np.bincount(units, squares) / np.bincount(units)) for squares in errors)
    p_value = float(wilcoxon(own, other).pvalue) if (own != other).any() else 1.0
    return PairedTest(len(own), int((own < other).sum()), int((other < own).sum()), p_value)
