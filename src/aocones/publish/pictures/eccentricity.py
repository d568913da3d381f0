"""Density against eccentricity, beside the norm."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from aocones.core.detection import Status
from aocones.mosaic.meridians import MERIDIANS
from aocones.mosaic.norms import expected_density
from aocones.publish.findings import BothCases, Finding
from aocones.publish.pictures.figures import new_figure, open_frame

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#000000")
_MARKERS = "osD^vP"
_NO_FIGURE_HEIGHT = 0.98
"""Crosses go along the top of the axes, where they cannot be read as a density of zero."""
_UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False}
"""A density of zero lies on the axis, and must show whole."""


@dataclass(frozen=True)
class Sample:
    """An image, a window or a band, as it is plotted. It has both of its figures or neither."""

    image: str
    eccentricity_mm: float
    is_ok: bool
    density_per_mm2: BothCases | None
    percent_of_norm: BothCases | None
    meridian: str = ""
    subject: str = ""
    group: str = ""

    @classmethod
    def of(cls, finding: Finding) -> Sample:
        """The sample of a finding, which must have an eccentricity."""
        region, percent = finding.region, finding.norm.percent
        names = region.meridian or "", finding.columns.get("subject", ""), finding.columns.get("group", "")
        density = finding.density_per_mm2 if percent else None
        return cls(finding.label, region.eccentricity_mm or 0, region.status == Status.OK, density, percent, *names)


_Reading = Callable[[Sample], BothCases | None]
_PANELS: dict[str, _Reading] = {
    "Cones/mm²": lambda sample: sample.density_per_mm2,
    "Percent of the histological norm": lambda sample: sample.percent_of_norm,
}


def eccentricity_figure(points: Sequence[Sample], profile: Sequence[Sample]) -> Figure:
    """Windows and crops as points and profiles as lines, in cones/mm² and as a percentage of the norm.

    A bar reaches down to the figure that holds if ungradable cones are lost. A sample with no figure is a cross.
    """
    samples, figure = [*points, *profile], new_figure(10, 4.2)
    absolute, relative = panels = figure.subplots(1, 2, sharex=True)
    places = [each.eccentricity_mm for each in samples]
    reach = np.linspace(0.6 * min(places), 1.1 * max(0.1, *places), 200)
    curves = [expected_density(reach, meridian) for meridian in MERIDIANS]
    absolute.fill_between(reach, np.min(curves, axis=0), np.max(curves, axis=0), color="0.85", lw=0)
    key = [(*absolute.plot(reach, expected_density(reach), "--", color="0.35", lw=1), "Histology (Curcio et al. 1990)")]
    relative.axhline(100, ls="--", color="0.35", lw=1)
    series_of = _series_naming(samples)
    for number, name in enumerate(dict.fromkeys(map(series_of, samples))):
        colour, marker = _COLOURS[number], _MARKERS[number % len(_MARKERS)]
        own_points, own_bands = ([each for each in part if series_of(each) == name] for part in (points, profile))
        for axes, read in zip(panels, _PANELS.values(), strict=True):
            _draw_points(axes, own_points, read, colour, marker)
            _draw_lines(axes, own_bands, read, colour)
            _draw_open_cases(axes, [*own_points, *own_bands], read, colour)
        key += (
            [(Line2D([], [], ls="-" if own_bands else "", color=colour, marker=marker, ms=4.5), name)] if name else []
        )
    handles, labels = zip(*key, *_symbols_used(samples), strict=True)
    # A legend leaves out a label that starts with an underscore, and would read $ as mathematics.
    legend = absolute.legend(handles, ["·"] * len(handles), frameon=False, fontsize=8)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label[:40], parse_math=False)
    absolute.yaxis.set_major_formatter("{x:,.0f}")
    for axes, label in zip(panels, _PANELS, strict=True):
        axes.set(xlabel="Eccentricity (mm)", ylabel=label, xlim=(0, None), ylim=(0, 1.08 * axes.dataLim.y1))
        open_frame(axes)
    return figure


def _series_naming(samples: Sequence[Sample]) -> Callable[[Sample], str]:
    """What to colour by: the first of group, subject and meridian that varies, and not too much."""
    kinds = ("group", "subject", "meridian")
    kind = next(
        (each for each in kinds if 1 < len({getattr(sample, each) for sample in samples}) <= len(_COLOURS)), None
    )
    return lambda sample: (getattr(sample, kind) or "not given") if kind else ""


def _symbols_used(samples: Sequence[Sample]) -> list[tuple[Line2D, str]]:
    symbols, measured = [], [(each, each.percent_of_norm) for each in samples if each.percent_of_norm]
    if any(percent.lost < percent.hidden for _, percent in measured):
        symbols.append((Line2D([], [], ls="", marker="|", ms=9, color="0.3"), "Down to: if ungradable cones are lost"))
    if len(measured) < len(samples):
        symbols.append((Line2D([], [], ls="", marker="x", ms=4.5, color="0.3"), "Ungradable or faint: no figure"))
    if not all(each.is_ok for each, _ in measured):
        symbols.append((Line2D([], [], ls="", marker="o", ms=4.5, mfc="white", mec="0.3"), "Status not ok"))
    return symbols


def _draw_open_cases(axes: Axes, samples: Sequence[Sample], read: _Reading, colour: str) -> None:
    figures = [(each.eccentricity_mm, read(each)) for each in samples]
    if spans := [(x, cases.lost, cases.hidden) for x, cases in figures if cases and cases.lost < cases.hidden]:
        places, low, high = zip(*spans, strict=True)
        axes.vlines(places, low, high, colour, lw=1, alpha=0.8)
        axes.plot(places, low, "_", color=colour, ms=5, **_UNCLIPPED)
    if blank := [x for x, cases in figures if cases is None]:
        axes.plot(
            blank, [_NO_FIGURE_HEIGHT] * len(blank), "x", color=colour, ms=4.5, transform=axes.get_xaxis_transform()
        )


def _draw_points(axes: Axes, samples: Sequence[Sample], read: _Reading, colour: str, marker: str) -> None:
    for is_ok, fill in ((True, colour), (False, "white")):
        places = [
            (each.eccentricity_mm, cases.hidden) for each in samples if each.is_ok == is_ok and (cases := read(each))
        ]
        x, y = np.reshape(places, (-1, 2)).T
        axes.plot(x, y, ls="", alpha=0.8, mfc=fill, color=colour, marker=marker, ms=4.5, **_UNCLIPPED)


def _draw_lines(axes: Axes, bands: Sequence[Sample], read: _Reading, colour: str) -> None:
    lines = defaultdict(list)
    for band in bands:
        # A line breaks at a band with no figure, and does not bridge what may be a lesion.
        figure = cases.hidden if (cases := read(band)) else np.nan
        lines[band.image, band.meridian].append((band.eccentricity_mm, figure, band.is_ok))
    for line in lines.values():
        x, y, usable = np.array(line).T
        axes.plot(x, y, ".-", ms=2, color=colour, lw=1.3 if len(lines) < 5 else 0.6, alpha=0.85)
        axes.plot(x[usable == 0], y[usable == 0], "o", ms=3.5, mfc="white", mec=colour, **_UNCLIPPED)
