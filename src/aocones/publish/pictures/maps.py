"""Maps of density, spacing, dark cones and diameter, as figures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import AbstractPathEffect, withStroke
from matplotlib.ticker import MaxNLocator

from aocones.core.detection import Areas, Detection
from aocones.core.image import Image
from aocones.core.scale import Scale
from aocones.core.traits import ConeClass
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.formats.images.reading import encode_tiff
from aocones.formats.layout import MAPS
from aocones.mosaic.maps import local_means
from aocones.mosaic.meridians import MERIDIANS
from aocones.mosaic.units import Unit
from aocones.publish.pictures.figures import new_figure, to_png, to_svg
from aocones.results.measurements.maps import Mapped

_NO_VALUE = "0.78"
_LABELS = {
    "density": ("Cones/mm²", "Cones/px²"),
    "spacing": ("Inter-cell distance (µm)", "Inter-cell distance (px)"),
    "dark": ("Share of cones that are dark",) * 2,
    "diameter": ("Inner-segment diameter (µm)", "Inner-segment diameter (px)"),
}


def draw_maps(stem: str, found: Detection, mapped: Mapped) -> dict[str, bytes]:
    """Each map as a calibrated TIFF and as a figure, by their names in the results folder."""
    files, grid, um_per_px = {}, mapped.grid, found.points.um_per_px
    unit = Unit.usual(Scale(um_per_px) if um_per_px else None)
    planes, traits = [("density", grid.density, -2), ("spacing", grid.spacing, 1)], found.traits
    if traits.classes is not None:
        is_dark = np.where(traits.classes == ConeClass.UNKNOWN, np.nan, traits.classes == ConeClass.DARK)
        planes.append(("dark", local_means(grid, found.points.xy, is_dark), 0))
    if traits.diameters_px is not None:
        planes.append(("diameter", local_means(grid, found.points.xy, traits.diameters_px), 1))
    for name, plane, power in planes:
        values, start = plane * np.float32(unit.convert(1, power) or 1), f"{MAPS}/{stem}-{name}"
        files[f"{start}.tif"] = encode_tiff(Image(values, um_per_px=um_per_px and um_per_px * grid.step))
        figure = _map_figure(name, values, mapped, found.areas, um_per_px)
        files[f"{start}.png"], files[f"{start}.svg"] = to_png(figure, 200), to_svg(figure)
    return files


def _map_figure(name: str, values: Array, mapped: Mapped, areas: Areas, um_per_px: float | None) -> Figure:
    grid, window = mapped.grid, mapped.grid.window
    figure = new_figure(7, float(np.clip(5.6 * window.height / window.width + 0.9, 3, 9)))
    axes = figure.subplots()
    height, width = (grid.step * length for length in values.shape)
    extent = window.left, window.left + width, window.top + height, window.top
    imaged = areas.imaged_at(grid.nodes.reshape(-1, 2)).reshape(values.shape)
    axes.imshow(imaged, ListedColormap(["white", _NO_VALUE]), vmin=0, vmax=1, extent=extent, interpolation="nearest")
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.ones(1)
    if name == "density":
        # From zero, so that loss looks like loss. Under a foveal peak the periphery would be all one colour.
        colours, norm = "viridis", PowerNorm(0.5 if known.max() > 3 * np.median(known) else 1, 0, known.max() or 1)
    elif name == "dark":
        colours, norm = "cividis", PowerNorm(0.5, 0, 1)
    else:
        colours, norm = "magma_r", PowerNorm(1, *np.quantile(known, (0, 0.99)))
    drawn = axes.imshow(values, colours, norm, extent=extent, interpolation="nearest")
    bar = figure.colorbar(drawn, label=_LABELS[name][um_per_px is None], shrink=0.85, ticks=MaxNLocator(6))
    if um_per_px and name == "density":
        bar.ax.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlim=(window.left, window.right), ylim=(window.bottom, window.top), xticks=[], yticks=[])
    _scale_bar(axes, window, um_per_px)
    key = _draw_landmarks(axes, mapped)
    if (imaged & np.isnan(values)).any():
        key.append(
            Patch(color=_NO_VALUE, label="Ungradable or unclear" + ("" if name == "density" else ", or no cones"))
        )
    if key:
        axes.legend(handles=key, loc="upper right", bbox_to_anchor=(1, 0), ncols=3, frameon=False, fontsize=8)
    return figure


def _scale_bar(axes: Axes, window: Window, um_per_px: float | None) -> None:
    most = window.width * (um_per_px or 1) / 5
    decade = 10 ** np.floor(np.log10(most))
    length = decade * max(step for step in (1, 2, 5) if step * decade <= most)
    span = window.left, window.left + length / (um_per_px or 1)
    axes.plot(
        span, (-0.025,) * 2, "k", lw=3, solid_capstyle="butt", clip_on=False, transform=axes.get_xaxis_transform()
    )
    label = f"{length:g} {'µm' if um_per_px else 'px'}"
    axes.annotate(label, (0, -0.025), (0, -5), "axes fraction", "offset points", va="top", size=9)


def _draw_landmarks(axes: Axes, mapped: Mapped) -> list[Patch | Line2D]:
    key: list[Patch | Line2D] = []
    outlined: list[AbstractPathEffect] = [withStroke(linewidth=2.5, foreground="black")]
    for window in mapped.outlines:
        box = Rectangle((window.left, window.top), window.width, window.height, fill=False, ec="white", lw=1)
        axes.add_patch(box).set_path_effects(outlined)
    if mapped.outlines:
        key.append(Line2D([], [], marker="s", ls="", mfc="white", mec="black", label="Window"))
    if fovea := mapped.figures.fovea:
        key += axes.plot(fovea.x, fovea.y, "P", mfc="white", mec="black", ms=7, label="Foveal centre")
    for meridian in MERIDIANS if mapped.frame else ():
        assert mapped.frame is not None
        place = 0.5 + 0.5j + 0.47 * np.exp(-1j * mapped.frame.bearing(meridian))
        style = {"color": "white", "weight": "bold", "ha": "center", "va": "center", "path_effects": outlined}
        axes.text(place.real, place.imag, meridian[0].upper(), style, transform=axes.transAxes)
    return key
