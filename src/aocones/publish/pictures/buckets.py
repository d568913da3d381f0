"""The MTSSL paper's picture of a whole image: its patches, coloured by the fifth of the densities that each is in."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import BoundaryNorm

from aocones.core.types import Array, Mask
from aocones.publish.pictures.figures import new_figure, to_png

PATCH_PX = 150
_BUCKETS = 5


def bucket_patches(density: Array, gradable: Mask) -> tuple[Array, Array]:
    """Per patch, its bucket from 0 to 4, or NaN if it is mostly ungradable; and the edges, in cones a patch."""

    def sums(plane: Array) -> Array:
        rows = np.add.reduceat(plane, np.arange(0, plane.shape[0], PATCH_PX), axis=0, dtype=np.float64)
        return np.add.reduceat(rows, np.arange(0, plane.shape[1], PATCH_PX), axis=1)

    area = sums(gradable)
    graded = area >= 0.25 * area.max()
    # Patches cut by the edge or by blur are scaled up, or they would all fall in the lowest bucket.
    counts = sums(density)[graded] / area[graded] * PATCH_PX**2
    edges = np.quantile(counts, np.linspace(0, 1, _BUCKETS + 1))
    buckets = np.full(area.shape, np.nan)
    buckets[graded] = np.searchsorted(edges[1:-1], counts)
    return buckets, edges


def draw_buckets(grey: Array, density: Array, gradable: Mask) -> bytes:
    """A PNG of the patches' buckets over `grey`, which is the image at any size."""
    buckets, edges = bucket_patches(density, gradable)
    height, width = density.shape
    figure = new_figure(7.5, 6)
    axes = figure.subplots()
    axes.imshow(grey, cmap="gray", extent=(0, width, height, 0))
    colours = colormaps["viridis"].resampled(_BUCKETS)
    extent = 0, PATCH_PX * buckets.shape[1], PATCH_PX * buckets.shape[0], 0
    drawn = axes.imshow(
        buckets, colours, BoundaryNorm(np.arange(_BUCKETS + 1) - 0.5, _BUCKETS), alpha=0.55, extent=extent
    )
    axes.set(xlim=(0, width), ylim=(height, 0), xlabel="x (px)", ylabel="y (px)")
    bar = figure.colorbar(drawn, label=f"Percentile, and cones per {PATCH_PX} px patch", shrink=0.8)
    labels = [f"{20 * at}–{20 * at + 20}%: {edges[at]:.0f}–{edges[at + 1]:.0f}" for at in range(_BUCKETS)]
    bar.set_ticks(range(_BUCKETS), labels=labels)
    return to_png(figure)
