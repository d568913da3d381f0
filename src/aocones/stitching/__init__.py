"""From an eye's tiles to montages: which tiles overlap, where each lies, and which shows each place best.

A tile is placed only by matches that are far better than chance, or by a user. Pixels are never blended, and cones are
those that were counted in the tiles' own pixels. It reads and writes no file.
"""

__all__ = ["joins", "layout", "mosaic", "nominal", "rendering", "repeats", "tile"]
