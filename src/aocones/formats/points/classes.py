"""Picking the cones from marks of several classes."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from aocones.core.errors import InputError
from aocones.core.types import Mask
from aocones.formats.tables.text import plain_name

_CONE = re.compile(r"(?<![a-z])[lms]?cones?(?![a-z])")
_ROD = re.compile(r"(?<![a-z])rods?(?![a-z])")
_NEGATION = re.compile(r"(?<![a-z])(no|not|non|false|deleted|removed|rejected)(?![a-z])")
_WAYS_OF_MARKING = {"auto", "automatic", "automated", "manual", "added", "detected", "model", "user"}
"""These say who marked a cone, and not what was marked."""
_MOST_NAMED = 6
"""Classes that one line of a message has room for."""


def names_cones_and_rods(classes: Sequence[str]) -> bool:
    """Whether free text, such as the names of selections, tells the two apart."""
    names = set(map(plain_name, set(classes)))
    return any(map(_is_cone, names)) and any(_ROD.search(name) and not _CONE.search(name) for name in names)


def which_are_cones(classes: Sequence[str]) -> Mask:
    """Which marks are cones, by their classes. Marks of one class are all kept; of several, one must name cones."""
    counts = Counter(classes)
    names = {each: plain_name(each) or each for each in counts}
    if len(set(names.values())) <= 1 or set(names.values()) <= _WAYS_OF_MARKING:
        return np.ones(len(classes), bool)
    cones = {each for each, name in names.items() if _is_cone(name)}
    if not cones or "" in counts:
        listed = ", ".join(f"{each or 'no class'} ({count:,})" for each, count in counts.most_common(_MOST_NAMED))
        raise InputError(
            f"it holds marks of several classes, and it is unclear which class is the cones: {listed}; "
            "save a copy with the cones alone, or name their class 'cone'"
        )
    return np.array([each in cones for each in classes])


def _is_cone(name: str) -> bool:
    return bool(_CONE.search(name)) and not _ROD.search(name) and not _NEGATION.search(name)
