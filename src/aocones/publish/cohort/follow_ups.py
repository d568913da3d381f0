"""A study's paired changes, as the cohort's statistics take them."""

from collections.abc import Iterator, Mapping, Sequence

from aocones.cohort.estimates import grouped
from aocones.cohort.observations import FollowUp, Reading
from aocones.core.detection import Status
from aocones.publish.changes.comparisons import ChangeFigures, Comparison
from aocones.publish.cohort.members import Member
from aocones.publish.findings import Finding
from aocones.visits.balance import Verdict

_WIDEST_LIMIT_PERCENT = 10
"""Images that could not show a loss of this size give no figure to go by."""
_LEAST_SHARE_KEPT = 0.5
"""Visits register until about 70% of the cones are lost. A clear image that keeps this share shows other retina."""


def list_follow_ups(pairs: Sequence[Comparison], members: Mapping[str, Member]) -> Iterator[FollowUp]:
    """One for each later image that has a date, in the order of the members, whether or not it could be compared."""
    by_stem = grouped(pairs, lambda each: each.stem)
    eyes = grouped(members.values(), lambda each: (each.eye.subject, each.eye.side))
    for stem, later in members.items():
        for pair in by_stem.get(stem, ()):
            first = _first_of(pair, eyes[later.eye.subject, later.eye.side])
            apart = later.moment.years_since(first.moment) if first.moment and later.moment else None
            if apart is None:
                continue
            years = pair.years or apart
            change = _measured(pair, pair.figures) if pair.figures else _unmeasured(first.whole, later.whole)
            # Controls are healthy, so their unsettled cones are hidden.
            percent = Reading(change.hidden, change.hidden) if later.is_control else change
            yield FollowUp(later.eye, pair.before or stem, years, percent)


def is_too_poor(verdict: str, figures: ChangeFigures) -> bool:
    """Whether a pair's change is no measurement even of the retina that is not unsettled."""
    is_poor = figures.limit_percent > _WIDEST_LIMIT_PERCENT or not figures.unsettled_fraction
    return verdict == Verdict.CANNOT_TELL and is_poor


def _first_of(pair: Comparison, eye: Sequence[Member]) -> Member:
    """The earlier image, or the eye's earliest if the pair names none."""
    named = [each for each in eye if each.whole.label == pair.before]
    return min(named or eye, key=lambda each: each.moment.time if each.moment else 0)


def _measured(pair: Comparison, figures: ChangeFigures) -> Reading:
    change, lowest = figures.density_change_percent, figures.change_low_percent
    if pair.verdict == Verdict.CANNOT_TELL:
        return Reading(None if is_too_poor(pair.verdict, figures) else change, lowest)
    # The low limit also allows for chance, which the model does itself. Here it would show a loss in every eye.
    unsettled = figures.unsettled_fraction and figures.unsettled_fraction / (1 - figures.not_compared_fraction)
    return Reading(change, max(change - (100 + change) * unsettled, lowest))


def _unmeasured(first: Finding, later: Finding) -> Reading:
    """An image that matches no earlier one may have lost all its cones, unless it is plain that it has not."""
    is_other_retina = later.region.status == Status.OK and _density(later) >= _LEAST_SHARE_KEPT * _density(first)
    return Reading() if is_other_retina or later.is_rejected or first.is_rejected else Reading(None, -100)


def _density(image: Finding) -> float:
    """Per square micrometre, or per pixel if it has no scale."""
    if not (count := image.region.count) or not count.coverage.gradable_px:
        return 0
    return count.cones / count.coverage.gradable_px / (image.scale.um_per_px**2 if image.scale else 1)
