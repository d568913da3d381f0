"""The geometry of a cone mosaic: Voronoi cells, metrics, maps, profiles, windows and norms.

It takes positions and areas, works in pixels, and neither reads a file nor runs a network. A figure that is undefined
is None, never 0.
"""

__all__ = [
    "cells",
    "faint",
    "fourier",
    "fovea",
    "maps",
    "meridians",
    "metrics",
    "norms",
    "rasters",
    "sharpness",
    "sizes",
    "summit",
    "units",
    "windows",
]
