"""Plots over time: of one place's regions and lesions, and of every eye in a study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from aocones.publish.eyes.course import EyeCourse
from aocones.publish.pictures.chart import Chart, Plot, Point, Series, Style
from aocones.publish.pictures.colours import MERIDIAN_STYLES, MOST_COLOURS, key_of_groups, styles_by_name
from aocones.publish.report.contents import Contents
from aocones.publish.report.wording import estimate, joined
from aocones.visits.lesions import Lesion
from aocones.visits.regions import RegionAtVisit, RegionCourse

_WHOLE = Style("#1a2230", "circle", ())
_CHANGE = "Change since the first visit (%)"
_NO_FIGURE = Style(marker="cross"), "No figure"


def region_plot(eye: EyeCourse) -> Plot | None:
    """The whole place and its regions, at each visit. Of many regions, those that lose most are drawn."""
    courses = {each.place.name: each.course for each in eye.regions if each.course and each.place.kind != "sector"}
    if not courses:
        return None
    whole, *others = courses
    drawn = sorted(others, key=lambda name: _worst_change(courses[name]))[:MOST_COLOURS]
    styles = {whole: _WHOLE} | _line_styles([name for name in others if name in drawn])

    def chart(label: str, point: Callable[[float, RegionAtVisit], Point], level: float | None) -> Chart:
        lines = [
            Series(list(map(point, _times(eye), courses[name].visits, strict=True)), styles[name]) for name in styles
        ]
        return _over_time(eye, label, lines[::-1], level)

    charts = [*([chart("Cones/mm²", _density, None)] if eye.um_per_px else []), chart(_CHANGE, _change, 0)]
    caption = joined(
        "A bar on a density reaches down to the figure that holds if unsettled cones are lost."
        if eye.um_per_px
        else "",
        "A bar on a change is its 95% interval.",
        f"The {len(drawn)} of {len(others)} regions that lose most are drawn." if len(drawn) < len(others) else "",
        between=" ",
    )
    return Plot(charts, [*((style, name) for name, style in styles.items()), *_crosses(charts)], caption)


def lesion_plot(eye: EyeCourse) -> Plot | None:
    """The area of the largest lesions at each visit. None if there are none, or the scale is unknown."""
    if not (eye.lesions and eye.um_per_px):
        return None
    lesions = {f"lesion {number}": each for number, each in enumerate(eye.lesions, 1)}
    largest = sorted(lesions, key=lambda name: -max(each.area_px or 0 for each in lesions[name].visits))[:MOST_COLOURS]
    styles = _line_styles([name for name in lesions if name in largest])
    chart = _over_time(eye, "Lesion area (mm²)", [Series(_areas(eye, lesions[name]), styles[name]) for name in styles])
    key = [(style, name) for name, style in styles.items()]
    if any(point.span for series in chart.series for point in series.points):
        key.append((Style(marker="bar"), "Up to: if the ungradable retina beside it is lost"))
    caption = f"The {len(largest)} largest of {len(lesions)} are drawn." if len(largest) < len(lesions) else ""
    return Plot([chart], [*key, *_crosses([chart])], caption)


def cohort_plot(contents: Contents, styles: Mapping[str, Style]) -> Plot | None:
    """A line for each place that has dates, in its group's colour. None if there is none."""
    series, groups = [], {}
    for followed in contents.courses:
        eye, link = followed.course, contents.link_to_course(followed)
        if (whole := eye.regions[0].course) and _has_dates(eye):
            name, group = contents.eye_of(eye.about).name, eye.about.get("group", "")
            groups[group] = replace(styles.get(group, Style()), dashes=())
            points = [
                _labelled(_change(time, visit), name, link)
                for time, visit in zip(_times(eye), whole.visits, strict=True)
            ]
            series.append(Series(points, groups[group], eye.about.get("subject", "")))
    if not series:
        return None
    chart = Chart("Years since the first visit", _CHANGE, series, level=0)
    key = key_of_groups(groups, groups) if any(groups) else []
    return Plot(
        [chart], [*key, (Style(marker="bar"), "95% interval, which spans hidden and lost cones"), *_crosses([chart])]
    )


def _labelled(point: Point, name: str, link: str) -> Point:
    figure = estimate(point.y, *point.span, "+.1f", "%") if point.y is not None and point.span else ""
    return replace(point, label=joined(name, figure, between=": "), link=link)


def _has_dates(eye: EyeCourse) -> bool:
    return all(visit.years is not None for visit in eye.visits)


def _times(eye: EyeCourse) -> list[float]:
    return [visit.years or 0 if _has_dates(eye) else at for at, visit in enumerate(eye.visits)]


def _over_time(eye: EyeCourse, label: str, series: Sequence[Series], level: float | None = None) -> Chart:
    if _has_dates(eye):
        return Chart(f"Years since {eye.visits[0].name}", label, series, level=level)
    return Chart(
        "Visits, in order", label, series, level=level, categories=[str(at + 1) for at in range(len(eye.visits))]
    )


def _line_styles(names: Sequence[str]) -> dict[str, Style]:
    styles = styles_by_name(names)
    return {
        name: replace(styles[name], dashes=MERIDIAN_STYLES[name].dashes if name in MERIDIAN_STYLES else ())
        for name in names
    }


def _worst_change(course: RegionCourse) -> tuple[bool, float]:
    """A key that sorts a proven loss first, and then by size."""
    is_lost = any(each.verdict == "loss" for each in course.visits)
    return not is_lost, min(each.density_change_percent or 0 for each in course.visits)


def _density(time: float, visit: RegionAtVisit) -> Point:
    hidden, lost = visit.density_per_mm2, visit.density_if_lost_per_mm2
    return Point(time, hidden, (lost, hidden) if hidden is not None and lost is not None and lost < hidden else None)


def _change(time: float, visit: RegionAtVisit) -> Point:
    """The first visit has no change of its own, and is zero."""
    low, high = visit.change_low_percent, visit.change_high_percent
    return Point(
        time, visit.density_change_percent if time else 0, None if low is None or high is None else (low, high)
    )


def _areas(eye: EyeCourse, lesion: Lesion) -> list[Point]:
    areas = [(visit.area_mm2, visit.area_if_lost_mm2) for visit in lesion.visits]
    return [
        Point(time, area, (area, most) if area is not None and most is not None and most > area else None)
        for time, (area, most) in zip(_times(eye), areas, strict=True)
    ]


def _crosses(charts: Sequence[Chart]) -> list[tuple[Style, str]]:
    points = (point for chart in charts for series in chart.series for point in series.points)
    return [_NO_FIGURE] if any(point.y is None for point in points) else []
