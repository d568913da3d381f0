"""The plots of a whole study, which are also written as files."""

from aocones.publish.findings import Finding
from aocones.publish.pictures.chart import Plot, Style
from aocones.publish.pictures.colours import styles_by_name
from aocones.publish.pictures.eccentricity import Sample, eccentricity_plot, has_place_on_plot
from aocones.publish.report.contents import Contents
from aocones.publish.study import Study

PLOT_FILES = (_ECCENTRICITY,) = ("figures/density-eccentricity",)
_MOST_REASONS = 3
"""The table gives every row its own."""


def study_plots(study: Study, contents: Contents) -> dict[str, Plot]:
    """By the names of their files, without the ending."""
    plots = {}
    points, profile = (
        [Sample.of(each, contents.link_to(each)) for each in part if has_place_on_plot(each)]
        for part in (study.summary, study.profile)
    )
    if any(each.percent_of_norm for each in (*points, *profile)):
        plots[_ECCENTRICITY] = eccentricity_plot(points, profile, group_styles(study))
    return plots


def group_styles(study: Study) -> dict[str, Style]:
    """The look of each of the manifest's groups, which is the same in every plot."""
    is_control = {each.columns.get("group", ""): each.is_control(study.run.controls) for each in study.summary}
    return styles_by_name(is_control, (name for name in is_control if is_control[name]))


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
        return "no eccentricity is given, as a column of the manifest can"
    return f"the status is {whole.region.status.replace('_', ' ')}"
