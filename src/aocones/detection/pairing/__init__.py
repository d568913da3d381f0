"""A confocal and a split-detector image of the same pixels, read as one.

Each image is read by itself first. `joint.join` then checks that they belong together, and makes one list of cones.
"""

__all__ = ["joint"]
