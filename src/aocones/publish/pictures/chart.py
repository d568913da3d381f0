"""What a plot shows. The report draws it as part of its page, and `chart_files` as a file."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Marker = Literal["circle", "square", "diamond", "dot", "cross", "bar", "band"]
"""A cross, a bar and a band are only for keys."""
NEUTRAL = "#4d5663"
NO_FIGURE_HEIGHT = 0.98
"""Crosses go this far up the plot, where they cannot be read as a figure of zero."""
_MOST_STEPS = 5
"""More labels would run into each other on a telephone."""
_MARGIN = 0.05
_ROOM_FOR_CROSSES = 0.08
_MOST_LABELLED_POINTS = 1500


@dataclass(frozen=True)
class Style:
    """How a series looks."""

    colour: str = NEUTRAL
    marker: Marker | None = "circle"
    dashes: tuple[float, ...] | None = None
    """The lengths of the dashes and gaps of the line that joins the points. Empty if it is solid; None for no line."""
    is_hollow: bool = False


@dataclass(frozen=True)
class Point:
    """One figure on a plot."""

    x: float
    y: float | None
    """None is drawn as a cross along the top. A line breaks there, so that it never bridges what may be a lesion."""
    span: tuple[float, float] | None = None
    """The ends of a bar through it."""
    is_ok: bool = True
    """If not, it is hollow."""
    label: str = ""
    link: str = ""


@dataclass(frozen=True)
class Series:
    """Points that look alike."""

    points: Sequence[Point]
    style: Style
    subject: str = ""
    """By which a reader can pick it out."""

    @property
    def marked_points(self) -> list[Point]:
        """Those that get a mark. On a line of dots, only those do that say more than the line."""
        if self.style.marker != "dot":
            return list(self.points) if self.style.marker else []
        known = [False, *(each.y is not None for each in self.points), False]
        return [
            each
            for at, each in enumerate(self.points)
            if each.y is None or each.span or not each.is_ok or not (known[at] or known[at + 2])
        ]


@dataclass(frozen=True)
class Band:
    """A shaded range behind the series."""

    x: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    colour: str = NEUTRAL


@dataclass(frozen=True)
class Axis:
    """An axis's ends, and the labels of its ticks by their values."""

    low: float
    high: float
    ticks: dict[float, str]

    @classmethod
    def over(cls, values: Iterable[float], headroom: float = 0) -> Axis:
        """An axis with round ticks that takes in zero and all of `values`, so that a small change looks small."""
        known = [0.0, *filter(math.isfinite, values)]
        low, high = min(known), max(known)
        if not (margin := _MARGIN * (high - low)):
            return cls(0, 1, {0: "0", 1: "1"})
        low, high = low - margin * (low < 0), high + margin + headroom * (high - low)
        decade = math.floor(math.log10((high - low) / _MOST_STEPS))
        step = next(size for each in (1, 2, 5, 10) if (high - low) / (size := each * 10.0**decade) <= _MOST_STEPS + 1)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        ticks = (step * at for at in range(math.ceil(low / step), math.floor(high / step) + 1))
        return cls(low, high, {tick: f"{tick:,.{decimals}f}".replace("-", "−") if tick else "0" for tick in ticks})

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)

    def percent(self, value: float) -> str:
        """A value's place from the left, as a page writes it."""
        return f"{self.share(value):.2%}"

    def percent_from_top(self, value: float) -> str:
        """A value's place on an upright axis, as a page writes it."""
        return f"{1 - self.share(value):.2%}"


@dataclass(frozen=True)
class Chart:
    """One plot."""

    x_label: str
    y_label: str
    series: Sequence[Series]
    bands: Sequence[Band] = ()
    level: float | None = None
    """Where a dashed line runs across it."""
    categories: Sequence[str] = ()
    """The names of the places 0, 1, 2 and so on, if x is no quantity."""

    @cached_property
    def is_crowded(self) -> bool:
        """Whether it has too many marks for each to be a link with a label."""
        return sum(len(series.marked_points) for series in self.series) > _MOST_LABELLED_POINTS

    @cached_property
    def x_axis(self) -> Axis:
        """Its horizontal axis."""
        if self.categories:
            return Axis(-0.5, len(self.categories) - 0.5, dict(enumerate(self.categories)))
        return Axis.over(point.x for series in self.series for point in series.points)

    @cached_property
    def y_axis(self) -> Axis:
        """Its vertical axis."""
        points = [point for series in self.series for point in series.points]
        return Axis.over(
            [
                *(point.y for point in points if point.y is not None),
                *(end for point in points for end in point.span or ()),
                *(end for band in self.bands for end in (*band.low, *band.high)),
                self.level or 0,
            ],
            _ROOM_FOR_CROSSES * any(point.y is None for point in points),
        )


@dataclass(frozen=True)
class Plot:
    """Charts that stand side by side, and the key that they share."""

    charts: Sequence[Chart]
    key: Sequence[tuple[Style, str]] = ()
    caption: str = ""

    @property
    def subjects(self) -> list[str]:
        """Those that can be picked out."""
        return sorted({series.subject for chart in self.charts for series in chart.series} - {""})
