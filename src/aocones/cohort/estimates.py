"""A figure for each group and each difference of groups, which spans hidden and lost cones."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from aocones.cohort.mixed import Mean, Point, fit_mean
from aocones.cohort.observations import CASES, FEWEST_SUBJECTS, Case, Eye, Reading


@dataclass(frozen=True)
class Figure:
    """An estimate if unsettled cones are hidden and if they are lost, with 95% limits that hold for either."""

    hidden: float
    lost: float
    low: float
    high: float
    p_value: float | None = None
    """For a difference of groups: the largest that any case gives."""


@dataclass(frozen=True)
class Support:
    """What an estimate rests on."""

    subjects: int
    eyes: int
    rows: int
    unsettled_rows: int
    """Those of the `rows` whose value depends on whether cones are hidden or lost."""
    unreadable_rows: int
    """Those of the `unsettled_rows` that have a value only if their cones are lost."""
    left_out_rows: int
    """These are not among the `rows`: they have a value in neither case."""

    @classmethod
    def of(cls, readings: Sequence[tuple[Eye, Reading]]) -> Support:
        """The counts of these rows."""
        used = [(eye, reading) for eye, reading in readings if not reading.is_left_out]
        return cls(
            subjects=len({eye.subject for eye, _ in used}),
            eyes=len({eye for eye, _ in used}),
            rows=len(used),
            unsettled_rows=sum(reading.hidden != reading.lost for _, reading in used),
            unreadable_rows=sum(reading.hidden is None for _, reading in used),
            left_out_rows=len(readings) - len(used),
        )


@dataclass(frozen=True)
class Estimate:
    """The mean of a group, or that mean less the mean of the group `versus`."""

    group: str
    versus: str | None
    figure: Figure | None
    """None if it is withheld."""
    support: Support
    withheld: str = ""
    """Why there is no figure."""


@dataclass(frozen=True)
class GroupData:
    """One group's rows, and the points that they give the model in each case."""

    readings: Sequence[tuple[Eye, Reading]]
    points: Mapping[Case, Sequence[Point]]
    requirement: str
    """What a subject must have to count, as in "with a usable density"."""

    @property
    def shortage(self) -> str:
        """What it lacks for an estimate; empty if nothing."""
        subjects = min(len({point.path[0] for point in each}) for each in self.points.values())
        if subjects >= FEWEST_SUBJECTS:
            return ""
        return f"needs {FEWEST_SUBJECTS} subjects {self.requirement}, and has {subjects}"


def estimate_groups(groups: Mapping[str, GroupData]) -> list[Estimate]:
    """Each group in its order, and then each group less each one before it."""
    means = {name: _fit_cases(data) for name, data in groups.items() if not data.shortage}
    estimates = [
        Estimate(name, None, _spanning(*means[name], means[name]), Support.of(data.readings))
        if name in means
        else Estimate(name, None, None, Support.of(data.readings), f"the group {data.shortage}")
        for name, data in groups.items()
    ]
    return [*estimates, *_differences(groups, means)]


def grouped[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items by their key, in the order in which the keys first appear."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _fit_cases(data: GroupData) -> tuple[Mean, Mean]:
    hidden, lost = (data.points[case] for case in CASES)
    mean = fit_mean(hidden)
    return mean, mean if lost == hidden else fit_mean(lost)


def _differences(groups: Mapping[str, GroupData], means: Mapping[str, tuple[Mean, Mean]]) -> Iterator[Estimate]:
    for versus, name in combinations(groups, 2):
        support = Support.of([*groups[name].readings, *groups[versus].readings])
        if reasons := [f"the group {each} {groups[each].shortage}" for each in (name, versus) if each not in means]:
            yield Estimate(name, versus, None, support, "; ".join(reasons))
            continue
        # One group's cones may be hidden while the other's are lost.
        cases = [first.minus(second) for first, second in product(means[name], means[versus])]
        has_one_sign = len({each.value > 0 for each in cases}) == 1
        p_value = max(each.p_value(_span(cases)) for each in cases) if has_one_sign else 1.0
        yield Estimate(name, versus, _spanning(cases[0], cases[-1], cases, p_value), support)


def _spanning(hidden: Mean, lost: Mean, cases: Sequence[Mean], p_value: float | None = None) -> Figure:
    limits = [limit for each in cases for limit in each.interval(_span(cases))]
    return Figure(hidden.value, lost.value, min(limits), max(limits), p_value)


def _span(cases: Sequence[Mean]) -> float:
    """How far apart the cases lie, in the largest of their standard errors."""
    values, error = [each.value for each in cases], float(max(each.variance for each in cases) ** 0.5)
    return (max(values) - min(values)) / error if error else 0
