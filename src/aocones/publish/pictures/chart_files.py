"""Plots as SVG and PNG files, for papers and slides."""

import math
import textwrap
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from aocones.publish.pictures.chart import NEUTRAL, NO_FIGURE_HEIGHT, Chart, Plot, Point, Style
from aocones.publish.pictures.figures import new_figure, open_frame, to_png, to_svg
from aocones.publish.pictures.fonts import fonts_for

_MARKERS = {"circle": "o", "square": "s", "diamond": "D", "dot": ".", "cross": "x", "bar": "|", "band": "s", None: ""}
_CHART_INCHES = 5, 3.9
_KEY_COLUMNS_A_CHART = 1.5
_LETTERS_A_LINE = 46
"""A longer name is folded, never cut."""
_KEY_LINE_INCHES = 0.19
_UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False}
"""A figure of zero lies on the axis, and must show whole."""


def plot_files(plot: Plot) -> dict[str, bytes]:
    """The plot as SVG, and as PNG at print resolution, by those endings.

    An SVG keeps its names as text. A PNG needs a font on this computer, and numbers the names that it has none for.
    """
    figure = draw_plot(plot)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        svg = to_svg(figure)
    for number, text in enumerate((text for legend in figure.legends for text in legend.get_texts()), 1):
        if fonts_for(text.get_text()) is None:
            text.set_text(f"Name {number}: see the SVG file")
    return {"svg": svg, "png": to_png(figure, 300)}


def draw_plot(plot: Plot) -> Figure:
    """The charts side by side, with the key below them, where it can hide nothing."""
    labels = [_folded(label) for _, label in plot.key]
    columns = int(_KEY_COLUMNS_A_CHART * len(plot.charts))
    lines = math.ceil(len(labels) / columns) * max((label.count("\n") + 1 for label in labels), default=0)
    figure = new_figure(_CHART_INCHES[0] * len(plot.charts), _CHART_INCHES[1] + _KEY_LINE_INCHES * lines)
    for axes, chart in zip(figure.subplots(1, len(plot.charts), squeeze=False)[0], plot.charts, strict=True):
        _draw_chart(axes, chart)
    if labels:
        # A legend leaves out a label that starts with an underscore, and would read $ as mathematics.
        handles = [Line2D([], [], **_look(style)) for style, _ in plot.key]
        legend = figure.legend(
            handles, ["·"] * len(labels), loc="outside lower left", ncols=columns, frameon=False, fontsize=8,
            handlelength=3,
        )  # fmt: skip
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False, family=[*(fonts_for(label) or ()), "sans-serif"])
    return figure


def _folded(label: str) -> str:
    """East Asian letters are twice as wide as others."""
    label = label.encode(errors="replace").decode()
    is_wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in label)
    return textwrap.fill(label, _LETTERS_A_LINE // (2 if is_wide else 1))


def _look(style: Style) -> dict[str, Any]:
    return {
        "color": style.colour,
        "marker": _MARKERS[style.marker],
        "ms": {"bar": 9, "band": 9, "diamond": 4}.get(style.marker or "", 4.5),
        "mfc": "white" if style.is_hollow else (style.colour, 0.16) if style.marker == "band" else style.colour,
        "mew": 0 if style.marker == "band" else 1,
        "ls": "" if style.dashes is None else (0, style.dashes) if style.dashes else "-",
        "lw": 1.1,
    }


def _draw_chart(axes: Axes, chart: Chart) -> None:
    for band in chart.bands:
        axes.fill_between(band.x, band.low, band.high, color=band.colour, alpha=0.16, lw=0)
    if chart.level is not None:
        axes.axhline(chart.level, ls=(0, (4, 3)), color=NEUTRAL, lw=1)
    by_style: dict[Style, list[Point]] = {}
    for series in chart.series:
        by_style.setdefault(series.style, []).extend(series.marked_points)
        if series.style.dashes is not None:
            heights = [math.nan if each.y is None else each.y for each in series.points]
            axes.plot([each.x for each in series.points], heights, **_look(replace(series.style, marker=None)))
    for style, points in by_style.items():
        _draw_points(axes, points, style)
    x, y = chart.x_axis, chart.y_axis
    axes.set_xticks(list(x.ticks), list(x.ticks.values()), parse_math=False)
    axes.set_yticks(list(y.ticks), list(y.ticks.values()))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, xlim=(x.low, x.high), ylim=(y.low, y.high))
    open_frame(axes)


def _draw_points(axes: Axes, points: Sequence[Point], style: Style) -> None:
    look = _look(replace(style, dashes=None)) | _UNCLIPPED
    if spans := [(each.x, *each.span) for each in points if each.span]:
        places, low, high = zip(*spans, strict=True)
        axes.vlines(places, low, high, style.colour, lw=1, alpha=0.8)
    hollow: dict[str, Any] = {"mfc": "white"} | ({"marker": "o", "ms": 3.5} if style.marker == "dot" else {})
    for is_ok, changes in ((False, hollow), (True, {})):
        if own := [(each.x, each.y) for each in points if each.y is not None and each.is_ok == is_ok]:
            axes.plot(*zip(*own, strict=True), **look | changes)
    if blank := [each.x for each in points if each.y is None]:
        crosses: dict[str, Any] = look | {"marker": "x", "transform": axes.get_xaxis_transform()}
        axes.plot(blank, [NO_FIGURE_HEIGHT] * len(blank), **crosses)
