"""A z-score map as a figure. Its colours mean the same in every eye and every study."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from aocones.core.text import span_of
from aocones.mosaic.meridians import MERIDIANS
from aocones.publish.cohort.local import ScoredMap
from aocones.publish.pictures.figures import new_figure, to_png_and_svg

_EDGES = (-5, -4, -3, -2, 2, 3, 4, 5)
_COLOURS = ("#67001f", "#b2182b", "#e0705a", "#f8c3a5", "#f6f1dc", "#c5dfee", "#7ab4d6", "#2f79b5", "#053061")
"""One for each interval of the edges, and one beyond each end."""
_NO_CONTROLS, _UNKNOWN = "#d9d9d9", "#6f6a85"


def draw_z_map(scored: ScoredMap) -> tuple[bytes, bytes]:
    """The figure as PNG and as SVG."""
    local, z, below, imaged = scored.local, scored.z, scored.below, scored.imaged
    figure = new_figure(7, float(np.clip(5.2 * z.shape[0] / z.shape[1] + 1.6, 3.8, 9)))
    axes, offsets = figure.subplots(), local.frame.offsets_um(local.xy) / 1000
    x, y, half = offsets.real, offsets.imag, local.step * local.frame.um_per_px / 2000
    extent = x.min() - half, x.max() + half, y.max() + half, y.min() - half
    unknown = imaged & np.isnan(local.percent)
    ground = ListedColormap(["white", _NO_CONTROLS, _UNKNOWN])
    axes.imshow(imaged.astype(int) + unknown, ground, vmin=0, vmax=2, extent=extent, interpolation="nearest")
    steps = BoundaryNorm(_EDGES, len(_COLOURS), extend="both")
    drawn = axes.imshow(z, ListedColormap(_COLOURS), steps, extent=extent, interpolation="nearest")
    label = f"Density as a z-score ({span_of(scored.subjects, 'd')} controls)"
    figure.colorbar(drawn, label=label, spacing="proportional", shrink=0.85, ticks=_EDGES)

    key: list[Artist] = []
    if below.any() and min(z.shape) > 1:
        axes.contour(x, y, below, levels=[0.5], colors="black", linewidths=0.7)
        key.append(Line2D([], [], color="black", lw=0.7, label="Below the normal range"))
    if unknown.any():
        key.append(Patch(color=_UNKNOWN, label="Ungradable or unclear: hidden or lost"))
    if (imaged & ~unknown & np.isnan(z)).any():
        key.append(Patch(color=_NO_CONTROLS, label="Too few controls"))
    if x.min() < 0 < x.max() and y.min() < 0 < y.max():
        key += axes.plot(0, 0, "P", mfc="white", mec="black", ms=7, label="Foveal centre")
    if key:
        figure.legend(handles=key, loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    left, right = MERIDIANS[1::-1] if local.frame.eye == "OD" else MERIDIANS[:2]
    centre = "nominal fovea" if scored.is_nominal else "fovea"
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.set(xlabel=f"← {left}    mm from the {centre}    {right} →", ylabel="← inferior    mm    superior →")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{abs(round(value, 6)):g}")
    return to_png_and_svg(figure, 200)
