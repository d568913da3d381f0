"""Stitching an eye's tiles into a folder that the other commands take as it stands.

Each tile's count is kept, so a run goes on from where it stopped, and a changed table redoes only the layout.
"""

__all__ = ["job", "stitch"]
