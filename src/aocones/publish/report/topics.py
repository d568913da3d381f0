"""What a study found as a whole, topic by topic."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from aocones.cohort.estimates import Estimate
from aocones.formats.layout import COHORT, REGIONS, REPEATABILITY, TRIAL_SIZES
from aocones.publish.cohort.results import Cohort
from aocones.publish.findings import Finding
from aocones.publish.pictures.chart import Plot, Style
from aocones.publish.pictures.colours import styles_by_name
from aocones.publish.pictures.eccentricity import Sample, eccentricity_plot, has_place_on_plot
from aocones.publish.report.cohort_plots import density_plot, rate_plot
from aocones.publish.report.cohort_tables import density_table, rate_table, repeatability_table, trial_table
from aocones.publish.report.contents import Contents
from aocones.publish.report.tables import Table
from aocones.publish.report.wording import joined
from aocones.publish.study import Study

PLOTTED = ("group-rates", "eye-changes", "group-densities", "group-profiles", "density-eccentricity")
"""The names of the topics that can have a plot."""
_MOST_REASONS = 3
"""The tables give every row its own."""
_BOTH_CASES = "A figure given as a range runs between its two cases: unsettled cones lost, and hidden."


@dataclass(frozen=True)
class Topic:
    """A heading, with any plot and table."""

    name: str
    """Of its place in the page, and of its plot's files."""
    title: str
    text: str = ""
    plot: Plot | None = None
    table: Table | None = None
    table_file: str = ""
    """It has all the table's columns."""


def plot_file(name: str, ending: str) -> str:
    """The name in the results folder of a topic's plot."""
    return f"figures/{name}.{ending}"


def study_topics(study: Study, contents: Contents) -> list[Topic]:
    """Those for which the study has data. One whose figures are all withheld says only why."""
    styles = _group_styles(study)
    topics = [*_of_rates(study.cohort, styles), *_of_eyes(contents, styles), *_of_densities(study.cohort, styles)]
    points, profile = (
        [Sample.of(each, contents.link_to(each)) for each in part if has_place_on_plot(each)]
        for part in (study.summary, study.profile)
    )
    if any(each.percent_of_norm for each in (*points, *profile)):
        plot = eccentricity_plot(points, profile, styles)
        topics.append(
            Topic("density-eccentricity", "Density against eccentricity", why_no_eccentricity_plot(contents), plot)
        )
    # What was found comes before what could not be.
    return sorted([*topics, *_of_precision(study.cohort)], key=lambda topic: not (topic.plot or topic.table))


def _group_styles(study: Study) -> dict[str, Style]:
    """The look of each spelling of each group, which is the same in every plot."""
    is_control = {each.columns.get("group", ""): each.is_control(study.run.controls) for each in study.summary}
    plain = {name: name.strip().casefold() for name in is_control}
    styles = styles_by_name(plain.values(), (plain[name] for name in plain if is_control[name]))
    return {spelling: styles[plain[name]] for name in plain for spelling in (name, name.strip())}


def _of_rates(cohort: Cohort, styles: Mapping[str, Style]) -> Iterator[Topic]:
    if cohort.rates:
        name, title = "group-rates", "Rate of change by group"
        if plot := rate_plot(cohort.rates, styles):
            text = f"Mixed-effects estimates, with eyes within subjects. {_BOTH_CASES}"
            yield Topic(name, title, text, plot, rate_table(cohort.rates), COHORT)
        else:
            yield _withheld(name, title, _reasons(cohort.rates))


def _of_eyes(contents: Contents, styles: Mapping[str, Style]) -> Iterator[Topic]:
    if len(contents.courses) > 1 or any(len(each.course.visits) > 2 for each in contents.courses):
        # A plain count starts sooner without the code that compares visits.
        from aocones.publish.report.course_plots import cohort_plot

        if plot := cohort_plot(contents, styles):
            yield Topic("eye-changes", "Each eye over time", "A line is one place of one eye.", plot, None, REGIONS)


def _of_densities(cohort: Cohort, styles: Mapping[str, Style]) -> Iterator[Topic]:
    for name, title, levels in (
        ("group-densities", "Density by group", cohort.samples),
        ("group-profiles", "Profiles by group", cohort.profiles),
    ):
        if plot := density_plot(levels, styles):
            text = f"Mixed-effects estimates from each eye's first visit. {_BOTH_CASES}"
            yield Topic(name, title, text, plot, density_table(levels), COHORT)
        elif levels:
            fullest = max(levels, key=lambda level: sum(each.support.subjects for each in level.estimates))
            yield _withheld(name, title, [f"at {fullest.name} {reason}" for reason in _reasons(fullest.estimates)])


def _of_precision(cohort: Cohort) -> Iterator[Topic]:
    if any(each.sd_percent for each in cohort.repeatability):
        text = "From images of the same retina on one day. Under each figure is its 95% interval."
        table = repeatability_table(cohort.repeatability)
        yield Topic("repeatability", "Repeatability", text, None, table, REPEATABILITY)
    elif cohort.repeatability:
        yield _withheld(
            "repeatability", "Repeatability", [f"{each.measure} {each.withheld}" for each in cohort.repeatability]
        )
    reasons = [joined(plan.group, plan.withheld, between=": ") for plan in cohort.trials if plan.withheld]
    if table := trial_table(cohort.trials):
        text = "For two equal arms, a two-sided test at 5% and a power of 80%."
        text += f" Withheld for {'; '.join(reasons)}." if reasons else ""
        yield Topic("trial-sizes", "Size of a trial", text, None, table, TRIAL_SIZES)
    elif reasons:
        yield _withheld("trial-sizes", "Size of a trial", reasons)


def _reasons(estimates: Sequence[Estimate]) -> list[str]:
    return [f"for {each.group}, {each.withheld}" for each in estimates if each.versus is None]


def _withheld(name: str, title: str, reasons: Sequence[str]) -> Topic:
    return Topic(name, title, f"Withheld: {'; '.join(reasons)}.")


def why_no_eccentricity_plot(contents: Contents) -> str:
    """A sentence on the images that the plot, the percentage of the norm and the z-score lack. Empty if none."""
    counted = [place for place in contents.places if place.record]
    left_out = [
        place for place in counted if not any(map(has_place_on_plot, (place.whole, *place.windows, *place.bands)))
    ]
    reasons = dict.fromkeys(_why_not_plotted(place.whole) for place in left_out)
    if not reasons:
        return ""
    verb = "is" if len(left_out) == 1 else "are"
    which = "No image is" if len(left_out) == len(counted) else f"{len(left_out):,} of {len(counted):,} {verb} not"
    return f"{which} plotted against eccentricity or set beside the norm: {'; '.join(list(reasons)[:_MOST_REASONS])}."


def _why_not_plotted(whole: Finding) -> str:
    if whole.scale is None:
        return "the scale is unknown"
    if whole.map and whole.map.why_no_profiles:
        return whole.map.why_no_profiles
    if whole.norm_note:
        return whole.norm_note
    if whole.region.eccentricity_mm is None:
        return "the manifest has no eccentricity column, or its cell is empty"
    return f"the status is {whole.region.status.replace('_', ' ')}"
