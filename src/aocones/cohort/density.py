"""Cone density by group and eccentricity."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from aocones.cohort.estimates import Estimate, GroupData, estimate_groups, grouped
from aocones.cohort.mixed import Point
from aocones.cohort.observations import CASES, FEWEST_SUBJECTS, Case, Sample

_RING_EDGES_MM = (0, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 4, 6, 8, 12)
"""Each is also an edge of a profile's bands."""


@dataclass(frozen=True)
class DensityLevel:
    """The groups' densities at one eccentricity, in cones/mm²."""

    name: str
    """The eccentricity aimed at in half of the subjects or more, or else a ring such as "1 to 1.5 mm"."""
    eccentricity_mm: float
    """The mean of its samples'."""
    expected: float
    """The mean of what histology gives at its samples. Every sample is adjusted to a place with this density."""
    estimates: tuple[Estimate, ...]


def estimate_densities(samples: Sequence[Sample]) -> list[DensityLevel]:
    """From the centre outwards. At each eccentricity, an eye counts only with its first visit there.

    Groups come in the order in which the samples first name them.
    """
    planned, fewest = grouped(samples, lambda each: each.planned), max(FEWEST_SUBJECTS, _subjects(samples) / 2)
    shared = {name for name, own in planned.items() if name and _subjects(own) >= fewest}
    levels = grouped(samples, lambda each: each.planned if each.planned in shared else _ring(each))
    order = list(dict.fromkeys(each.eye.group for each in samples))
    found = [_level(name, _first_visits(own), order) for name, own in levels.items()]
    return sorted(found, key=lambda level: level.eccentricity_mm)


def _subjects(samples: Sequence[Sample]) -> int:
    return len({each.eye.subject for each in samples})


def _ring(sample: Sample) -> str:
    outer = min(bisect_right(_RING_EDGES_MM, sample.eccentricity_mm), len(_RING_EDGES_MM) - 1)
    return f"{_RING_EDGES_MM[outer - 1]:g} to {_RING_EDGES_MM[outer]:g} mm"


def _first_visits(samples: Sequence[Sample]) -> list[Sample]:
    eyes = grouped(samples, lambda each: each.eye)
    firsts = {eye: min(each.time for each in own) for eye, own in eyes.items()}
    return [each for each in samples if each.time == firsts[each.eye]]


def _level(name: str, samples: Sequence[Sample], order: Sequence[str]) -> DensityLevel:
    expected, groups = fmean(each.expected for each in samples), grouped(samples, lambda each: each.eye.group)
    data = {
        group: GroupData(
            [(each.eye, each.density) for each in groups[group]],
            {case: list(_eye_means(groups[group], case, expected)) for case in CASES},
            "with a usable density here",
        )
        for group in order
        if group in groups
    }
    estimates = tuple(map(_not_below_zero, estimate_groups(data)))
    return DensityLevel(name, fmean(each.eccentricity_mm for each in samples), expected, estimates)


def _eye_means(samples: Sequence[Sample], case: Case, expected: float) -> Iterator[Point]:
    """Scaled by histology, so that a group does not look denser for having been sampled nearer to the fovea."""
    for eye, own in grouped(samples, lambda each: each.eye).items():
        hidden, lost = (
            [value / each.expected for each in own if (value := each.density.case(which)) is not None]
            for which in CASES
        )
        if case == "lost" and lost:
            yield Point((eye.subject, eye.side), 1, expected * fmean(lost))
        elif hidden:
            # The few clear marks of an unreadable sample can still show that the eye is denser than its other samples.
            yield Point((eye.subject, eye.side), 1, expected * max(fmean(hidden), fmean(lost)))


def _not_below_zero(estimate: Estimate) -> Estimate:
    if estimate.figure is None or estimate.versus is not None:
        return estimate
    return replace(estimate, figure=replace(estimate.figure, low=max(estimate.figure.low, 0.0)))
