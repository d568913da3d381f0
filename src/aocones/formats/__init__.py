"""Files in and out: bytes become arrays and rows, and back.

This is the only layer that converts coordinates. A file that cannot be used raises an `InputError` that names it and
the cause. Every write is atomic.
"""

__all__ = ["cards", "files", "images", "layout", "locks", "pictures", "points", "suffixes", "tables"]
