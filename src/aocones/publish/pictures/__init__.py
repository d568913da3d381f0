"""Overlays, maps and plots, as the bytes of their files.

Nothing here writes a file or changes a figure. The plotting library is slow to load, so `overlay`, which every count
uses, does without it.
"""

__all__ = [
    "backdrop",
    "bland_altman",
    "change",
    "eccentricity",
    "figures",
    "image",
    "layout",
    "maps",
    "overlay",
    "training",
    "voronoi",
]
