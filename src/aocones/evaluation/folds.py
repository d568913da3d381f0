"""Dealing subjects into folds."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from aocones.core.errors import InputError


def deal_subjects(subjects: Sequence[str], folds: int, seed: int) -> list[set[str]]:
    """`subjects` has an entry per image. Each subject goes whole to one fold, and folds come out near in size."""
    images = Counter(subjects)
    if len(images) < folds:
        raise InputError(f"{folds} folds need at least {folds} subjects, and there are {len(images)}")
    dealt: list[set[str]] = [set() for _ in range(folds)]
    names = sorted(images)
    for index in np.random.default_rng(seed).permutation(len(names)):
        min(dealt, key=lambda fold: sum(images[subject] for subject in fold)).add(names[index])
    return dealt
