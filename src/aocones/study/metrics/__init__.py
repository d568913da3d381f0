"""Every mosaic metric, from points that any tool made.

`table.measure_study` is the way in.
"""

__all__ = ["measure", "table"]
