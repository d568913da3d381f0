"""Overlays, maps and plots, as the bytes of their files.

Nothing here writes a file or changes a figure. The plotting library is slow to load, so `overlay` and `chart`, which
every count uses, do without it.
"""

__all__ = [
    "backdrop",
    "bland_altman",
    "change",
    "chart",
    "chart_files",
    "colours",
    "eccentricity",
    "figures",
    "image",
    "layout",
    "maps",
    "overlay",
    "scale_bar",
    "series",
    "training",
    "voronoi",
]
