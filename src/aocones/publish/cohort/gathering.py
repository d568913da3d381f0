"""From a study's findings and comparisons to the statistics of its groups."""

from collections.abc import Iterator, Mapping, Sequence

from aocones.cohort.density import estimate_densities
from aocones.cohort.estimates import Estimate, grouped
from aocones.cohort.observations import FollowUp
from aocones.cohort.rates import estimate_rates
from aocones.cohort.repeatability import Variance
from aocones.cohort.trials import TrialPlan, plan_for_group, plan_from_repeats
from aocones.core.detection import Status
from aocones.mosaic.norms import FURTHEST_MM
from aocones.publish.changes.comparisons import Comparisons
from aocones.publish.cohort.follow_ups import list_follow_ups
from aocones.publish.cohort.members import Member, list_members
from aocones.publish.cohort.repeats import measure_repeatability
from aocones.publish.cohort.results import Cohort
from aocones.publish.cohort.samples import list_samples
from aocones.publish.findings import Finding


def gather_cohort(
    summary: Sequence[Finding], profile: Sequence[Finding], comparisons: Comparisons | None, controls: str | None
) -> Cohort:
    """It is empty unless the study has several subjects."""
    members = list_members(summary, controls)
    if len({each.eye.subject for each in members.values()}) < 2:
        return Cohort()
    samples, bands = (tuple(estimate_densities(list_samples(each, members))) for each in (summary, profile))
    follow_ups = list(list_follow_ups(comparisons.pairs if comparisons else (), members))
    rates = tuple(estimate_rates(follow_ups))
    repeatability, error = measure_repeatability(comparisons.repeats if comparisons else (), members)
    healthy = {each.eye.group for each in members.values() if each.is_control}
    trials = _plan_trials([each for each in rates if not each.versus and each.group not in healthy], follow_ups, error)
    notes = list(_on_missing_images(summary, members)) if samples or bands or rates else []
    notes += _on_densities(summary, profile, members) if samples or bands else ()
    notes += _on_rates(follow_ups, members) if comparisons and comparisons.pairs else ()
    return Cohort(samples, bands, rates, tuple(repeatability), trials, tuple(notes))


def _plan_trials(
    rates: Sequence[Estimate], follow_ups: Sequence[FollowUp], error: Variance | None
) -> tuple[TrialPlan, ...]:
    groups = grouped(follow_ups, lambda each: each.eye.group)
    plans = [plan_for_group(rate, groups[rate.group], error) for rate in rates]
    if error and not any(plan.sizes for plan in plans):
        plans.append(plan_from_repeats(error))
    return tuple(plans)


def _on_missing_images(summary: Sequence[Finding], members: Mapping[str, Member]) -> Iterator[str]:
    if failed := sum(each.image is None and each.region.status == Status.ERROR for each in summary):
        yield f"The groups' figures leave out the images that could not be counted ({failed:,})."
    if nameless := sum(each.is_whole_image for each in summary) - len(members):
        yield f"The groups' figures leave out the images that name no subject ({nameless:,})."


def _on_densities(
    summary: Sequence[Finding], profile: Sequence[Finding], members: Mapping[str, Member]
) -> Iterator[str]:
    placed = {
        each.image.record.stem
        for each in (*summary, *profile)
        if each.image and each.region.eccentricity_mm is not None and each.region.eccentricity_mm <= FURTHEST_MM
    }
    if unplaced := sum(stem not in placed and not each.whole.is_duplicate for stem, each in members.items()):
        yield f"The groups' densities leave out the images that have no usable eccentricity ({unplaced:,})."
    if any(
        not each.moment and (each.whole.columns.get("date") or each.whole.columns.get("visit"))
        for each in members.values()
    ):
        yield "The visits cannot be put in order, so the groups' densities are of all visits and not of the first."


def _on_rates(follow_ups: Sequence[FollowUp], members: Mapping[str, Member]) -> Iterator[str]:
    followed = {(each.eye.subject, each.eye.side) for each in follow_ups}
    if not followed:
        yield "The groups' rates of change need a date for each image."
    elif unfollowed := len({(each.eye.subject, each.eye.side) for each in members.values()} - followed):
        yield f"The groups' rates leave out the eyes that have no later visit ({unfollowed:,})."
