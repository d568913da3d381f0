"""Maps of density, spacing, dark cones and diameter, as figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import AsinhNorm, LogNorm, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import AbstractPathEffect, withStroke

from aocones.core.detection import Areas, Detection
from aocones.core.image import Image
from aocones.core.scale import Scale
from aocones.core.traits import ConeClass
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.formats.images.reading import encode_tiff
from aocones.mosaic.maps import local_means
from aocones.mosaic.meridians import MERIDIANS
from aocones.mosaic.units import Unit
from aocones.publish.pictures.figures import new_figure, to_png_and_svg
from aocones.publish.pictures.gaps import GAP_CONES, gap_outlines
from aocones.publish.pictures.scale_bar import scale_bar
from aocones.results.measurements.figures import SampleWindow
from aocones.results.measurements.maps import Mapped

_NO_VALUE, _GAP = "0.78", "#00e5ff"
_LABELS = {
    "density": ("Cones/mm²", "Cones/px²"),
    "spacing": ("Inter-cell distance (µm)", "Inter-cell distance (px)"),
    "dark": ("Share of cones that are dark",) * 2,
    "diameter": ("Inner-segment diameter (µm)", "Inner-segment diameter (px)"),
}
_TICKS: dict[str, tuple[Sequence[float], Sequence[float]]] = {
    "density": ((0, 5e3, 1e4, 2e4, 5e4, 1e5, 2.5e5), (0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.06)),
    "spacing": ((2, 3, 5, 7, 10, 15, 20), (4, 6, 10, 15, 20, 30, 40)),
    "dark": ((0, 0.05, 0.2, 0.5, 1),) * 2,
    "diameter": ((2, 4, 6, 8, 10, 12), (4, 8, 12, 16, 20, 24)),
}
"""With a scale and without. They span each colour bar, so that a colour means the same in every map of every study."""


def draw_maps(found: Detection, mapped: Mapped) -> dict[str, bytes]:
    """Each map as a calibrated TIFF and as a figure, by how their files' names end."""
    files, grid, um_per_px = {}, mapped.grid, found.points.um_per_px
    unit = Unit.usual(Scale(um_per_px) if um_per_px else None)
    planes, traits = [("density", grid.density, -2), ("spacing", grid.spacing, 1)], found.traits
    values_of: dict[tuple[str, int], Array] = {}
    if traits.classes is not None:
        is_dark = np.where(traits.classes == ConeClass.UNKNOWN, np.nan, traits.classes == ConeClass.DARK)
        values_of["dark", 0] = is_dark
    if traits.diameters_px is not None:
        values_of["diameter", 1] = traits.diameters_px
    means = local_means(grid, found.points.xy, list(values_of.values()))
    planes += [(name, plane, power) for (name, power), plane in zip(values_of, means, strict=True)]
    for name, plane, power in planes:
        gaps = gap_outlines(found) if name == "density" else []
        values = plane * np.float32(unit.convert(1, power) or 1)
        files[f"{name}.tif"] = encode_tiff(Image(values, um_per_px=um_per_px and um_per_px * grid.step))
        figure = _map_figure(name, values, mapped, found.areas, um_per_px, gaps)
        files[f"{name}.png"], files[f"{name}.svg"] = to_png_and_svg(figure, 200)
    return files


def _map_figure(
    name: str, values: Array, mapped: Mapped, areas: Areas, um_per_px: float | None, gaps: Sequence[Array]
) -> Figure:
    grid, window = mapped.grid, mapped.grid.window
    figure = new_figure(7, float(np.clip(5.6 * window.height / window.width + 1.1, 3, 9)))
    axes = figure.subplots()
    height, width = (grid.step * length for length in values.shape)
    extent = window.left, window.left + width, window.top + height, window.top
    imaged = areas.imaged_at(grid.nodes.reshape(-1, 2)).reshape(values.shape)
    ticks = _TICKS[name][um_per_px is None]
    drawn = ScalarMappable(*_colour_scale(name, ticks)[::-1])
    colours = drawn.to_rgba(values, bytes=True)
    colours[np.isnan(values)] = 255
    colours[np.isnan(values) & imaged, :3] = round(255 * float(_NO_VALUE))
    axes.imshow(colours, extent=extent, interpolation="none")
    beyond = {"density": "max", "dark": "neither"}.get(name, "both")
    bar = figure.colorbar(drawn, ax=axes, label=_LABELS[name][um_per_px is None], shrink=0.85, extend=beyond)
    bar.set_ticks(ticks, labels=[f"{tick:,g}" for tick in ticks])
    bar.minorticks_off()
    axes.set(xlim=(window.left, window.right), ylim=(window.bottom, window.top), xticks=[], yticks=[])
    _scale_bar(axes, window, um_per_px)
    key = _draw_landmarks(axes, mapped)
    if gaps:
        axes.add_collection(PolyCollection(gaps, facecolors="none", edgecolors=_GAP, linewidths=1), autolim=False)
        key.append(Patch(fc="0.2", ec=_GAP, label=f"No cones seen where {GAP_CONES} or more would fit"))
    if (imaged & np.isnan(values)).any():
        key.append(
            Patch(color=_NO_VALUE, label="Ungradable or unclear" + ("" if name == "density" else ", or no cones"))
        )
    if key:
        figure.legend(handles=key, loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _colour_scale(name: str, ticks: Sequence[float]) -> tuple[str, Normalize]:
    if name == "density":
        # From zero, so that loss looks like loss; then by ratios, so that the periphery is not all one colour.
        return "inferno", AsinhNorm(ticks[1], 0, ticks[-1])
    if name == "dark":
        return "cividis", PowerNorm(0.5, 0, 1)
    return "viridis_r", (LogNorm if name == "spacing" else Normalize)(ticks[0], ticks[-1])


def _scale_bar(axes: Axes, window: Window, um_per_px: float | None) -> None:
    bar = scale_bar(window.width, um_per_px)
    span = window.left, window.left + bar.share * window.width
    axes.plot(
        span, (-0.025,) * 2, "k", lw=3, solid_capstyle="butt", clip_on=False, transform=axes.get_xaxis_transform()
    )
    axes.annotate(bar.label, (0, -0.025), (0, -5), "axes fraction", "offset points", va="top", size=9)


def _draw_landmarks(axes: Axes, mapped: Mapped) -> list[Patch | Line2D]:
    key: list[Patch | Line2D] = []
    outlined: list[AbstractPathEffect] = [withStroke(linewidth=2.5, foreground="black")]
    placed = [each for each in mapped.figures.windows if each.centre]
    for sample, window in zip(placed, mapped.outlines, strict=True):
        box = Rectangle((window.left, window.top), window.width, window.height, fill=False, ec="white", lw=1)
        axes.add_patch(box).set_path_effects(outlined)
        _label_window(axes, sample, window)
    if placed:
        label = "Window" + " (* moved: see its note)" * any(each.moved_um for each in placed)
        key.append(Line2D([], [], marker="s", ls="", mfc="white", mec="black", label=label))
    if fovea := mapped.figures.fovea:
        key += axes.plot(fovea.x, fovea.y, "P", mfc="white", mec="black", ms=7, label="Foveal centre")
    for meridian in MERIDIANS if mapped.frame else ():
        assert mapped.frame is not None
        place = 0.5 + 0.5j + 0.47 * np.exp(-1j * mapped.frame.bearing(meridian))
        style = {"color": "white", "weight": "bold", "ha": "center", "va": "center", "path_effects": outlined}
        axes.text(place.real, place.imag, meridian[0].upper(), style, transform=axes.transAxes)
    return key


def _label_window(axes: Axes, sample: SampleWindow, window: Window) -> None:
    """With its eccentricity. The windows of one meridian lie in a row, so their labels run across it."""
    label = sample.name.partition(" ")[2].replace("um", "µm") + "*" * bool(sample.moved_um)
    text = {"color": "white", "size": 8, "bbox": {"fc": "black", "alpha": 0.6, "lw": 0, "pad": 1.2}}
    style: dict[str, Any] = {**text, "textcoords": "offset points", "in_layout": False}
    if sample.region.meridian in ("superior", "inferior"):
        axes.annotate(label, (window.right, window.centre[1]), (4, 0), ha="left", va="center", **style)
    elif sample.region.meridian:
        axes.annotate(label, (window.centre[0], window.top), (0, 4), ha="center", va="bottom", rotation=90, **style)
    else:
        axes.annotate(label, (window.left, window.bottom), (-2, -2), ha="right", va="top", **style)
