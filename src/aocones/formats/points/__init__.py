"""Cone positions in the files of aocones and of other tools.

Whatever a file's origin and unit, its points come out as x, y pixels from 0. Where either is unclear, the file is
refused and nothing is guessed.
"""

__all__ = ["area_rois", "other_tools", "reading", "text"]
