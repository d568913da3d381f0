"""The plots of a cohort's estimates, with their intervals."""

from collections.abc import Callable, Mapping, Sequence

from aocones.cohort.density import DensityLevel
from aocones.cohort.estimates import Estimate, Figure
from aocones.publish.pictures.chart import Chart, Plot, Point, Series, Style

_IF_LOST = Style(is_hollow=True), "If unsettled cones are lost"
_INTERVAL = Style(marker="bar"), "95% interval"
_MOST_NAMED, _LONGEST_NAME = 3, 12
"""More or longer names would run together under the axis. The key always has them."""


def rate_plot(rates: Sequence[Estimate], styles: Mapping[str, Style]) -> Plot | None:
    """Each group's rate of change. None if all are withheld."""
    if not (figures := _of_groups(rates)):
        return None
    fits = len(figures) <= _MOST_NAMED and all(name.isascii() and len(name) <= _LONGEST_NAME for name in figures)
    series = [
        each
        for at, (name, figure) in enumerate(figures.items())
        for each in _series([(at, figure, 1)], styles.get(name, Style()))
    ]
    chart = Chart(
        "Group", "Change in density a year (%)", series, level=0, categories=[name if fits else "" for name in figures]
    )
    return Plot([chart], _key(list(figures), styles, series))


def density_plot(levels: Sequence[DensityLevel], styles: Mapping[str, Style]) -> Plot | None:
    """Each group's density at each eccentricity, in cones/mm² and against histology. None if all are withheld."""
    figures = [(level, _of_groups(level.estimates)) for level in levels]
    if not (names := list(dict.fromkeys(name for _, own in figures for name in own))):
        return None

    # At a few planned places, the groups stand side by side and do not hide each other's intervals.
    categories = [each.name for each in levels] if len(levels) <= _MOST_NAMED else []

    def place(level: DensityLevel, name: str) -> float:
        return (
            levels.index(level) + 0.6 * ((names.index(name) + 0.5) / len(names) - 0.5)
            if categories
            else level.eccentricity_mm
        )

    def chart(label: str, factor: Callable[[DensityLevel], float], level: float | None) -> Chart:
        series = []
        for name in names:
            own = [(place(each, name), groups[name], factor(each)) for each, groups in figures if name in groups]
            series += _series(own, styles.get(name, Style()))
        return Chart(
            "Eccentricity" if categories else "Eccentricity (mm)", label, series, level=level, categories=categories
        )

    charts = [
        chart("Cones/mm²", lambda _: 1, None),
        chart("Percent of the histological norm", lambda each: 100 / each.expected, 100),
    ]
    return Plot(charts, _key(names, styles, charts[0].series))


def _of_groups(estimates: Sequence[Estimate]) -> dict[str, Figure]:
    return {each.group: each.figure for each in estimates if each.figure and each.versus is None}


def _series(figures: Sequence[tuple[float, Figure, float]], style: Style) -> list[Series]:
    """`figures` holds each one's place, and what to multiply it by. Its second case is a series of its own."""
    hidden = [Point(x, by * each.hidden, (by * each.low, by * each.high)) for x, each, by in figures]
    lost = [Point(x, by * each.lost, is_ok=False) for x, each, by in figures if each.lost != each.hidden]
    return [Series(points, style) for points in (lost, hidden) if points]


def _key(names: Sequence[str], styles: Mapping[str, Style], series: Sequence[Series]) -> list[tuple[Style, str]]:
    has_cases = any(not point.is_ok for each in series for point in each.points)
    return [*((styles.get(name, Style()), name) for name in names), _INTERVAL, *([_IF_LOST] if has_cases else [])]
