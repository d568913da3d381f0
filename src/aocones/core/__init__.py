"""The frozen types and the errors that every layer shares.

Coordinates are x, y floats from 0, with pixel centres on integers. An unknown scale is None. Nothing here reads or
writes a file.
"""

__all__ = [
    "choices",
    "detection",
    "errors",
    "extras",
    "grid",
    "image",
    "neighbours",
    "points",
    "scale",
    "strict",
    "text",
    "threads",
    "traits",
    "types",
    "version",
    "window",
]
