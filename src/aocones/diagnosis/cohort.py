"""A labelled cohort, checked before anything is learnt from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aocones.core.errors import InputError
from aocones.core.types import Array
from aocones.diagnosis.cases import Case
from aocones.formats.tables.text import is_missing, plain_name
from aocones.manifest.entry import Entry

FEWEST_SUBJECTS = 5
_LABEL_COLUMNS = ("diagnosis", "label", "class", "group")


def read_labels(entries: Sequence[Entry], column: str | None) -> list[str]:
    """Each entry's class, in the spelling that the class first has."""
    if nameless := next((entry for entry in entries if is_missing(entry.subject)), None):
        raise InputError(
            f"{nameless.label} has no subject. The manifest needs a subject column, filled in every row: "
            "with one person's images on both sides of a split, a classifier scores well by knowing the person"
        )
    tables = [{plain_name(name): text for name, text in entry.columns.items()} for entry in entries]
    wanted = (plain_name(column),) if column else _LABEL_COLUMNS
    if (name := next((name for name in wanted if name in tables[0]), None)) is None:
        raise InputError(
            f"the manifest has no column named {' or '.join(wanted)}; name the classes' column with `label`"
        )
    spellings: dict[str, str] = {}
    for entry, table in zip(entries, tables, strict=True):
        if is_missing(table.get(name, "")):
            raise InputError(f"{entry.label} has no {name}")
    return [spellings.setdefault(table[name].casefold(), table[name]) for table in tables]


def require_enough_subjects(subjects: Sequence[str], labels: Sequence[str], classes: Sequence[str], what: str) -> None:
    """Raise an `InputError` unless there are two classes or more, each with enough subjects."""
    if len(classes) < 2:
        raise InputError(f"every image is of one class, {classes[0]!r}; a classifier needs at least two")
    for name in classes:
        count = len({subject.casefold() for subject, label in zip(subjects, labels, strict=True) if label == name})
        if count < FEWEST_SUBJECTS:
            raise InputError(
                f"the class {name!r} has {count} {what}, and at least {FEWEST_SUBJECTS} are needed; "
                "add subjects, or merge the class or leave it out"
            )


@dataclass(frozen=True, eq=False)
class Cohort:
    """The cases that can be classified, with their true classes."""

    cases: Sequence[Case]
    labels: Array
    """Each case's class, as its index in `classes`."""
    classes: Sequence[str]

    @classmethod
    def of(cls, cases: Sequence[Case], labels: Sequence[str], classes: Sequence[str]) -> Cohort:
        """Keep the cases that have no problem. Raises an `InputError` if any file failed, or no case is left."""
        if failed := next((case for case in cases if case.failed), None):
            raise InputError(failed.problem)
        kept = [(case, classes.index(label)) for case, label in zip(cases, labels, strict=True) if not case.problem]
        if not kept:
            raise InputError("none of the images is gradable")
        return cls([case for case, _ in kept], np.array([label for _, label in kept]), classes)

    @cached_property
    def subjects(self) -> Array:
        """Each case's subject."""
        return np.array([case.subject for case in self.cases])

    @cached_property
    def eyes(self) -> Array:
        """Each case's eye, as a number."""
        return np.unique([case.eye for case in self.cases], axis=0, return_inverse=True)[1].ravel()

    def is_constant_within(self, groups: Array) -> bool:
        """Whether all the cases of each group, such as an eye or a subject, have one class."""
        return len(set(zip(groups.tolist(), self.labels.tolist(), strict=True))) == len(set(groups.tolist()))

    def shuffled_labels(self, rng: np.random.Generator) -> Array:
        """Shuffle the labels, among whole subjects if each has one class, to keep what is not independent."""
        if not self.is_constant_within(self.subjects):
            return rng.permutation(self.labels)
        _, first, owners = np.unique(self.subjects, return_index=True, return_inverse=True)
        return rng.permutation(self.labels[first])[owners]
