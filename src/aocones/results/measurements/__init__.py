"""The figures of one image, of its windows and of its bands.

They are frozen objects that depend on that image alone, so a record can keep them. Nothing here makes a table or a
picture.
"""

__all__ = ["figures", "image", "maps", "peak", "places", "regions"]
