"""Each eye's visits in one frame of reference: its regions, its lesions and its cones over time.

The frame is that of a first image, and every figure is of the same retina at each visit. An eye whose first images do
not overlap has a frame for each.
"""

__all__ = ["centre", "course", "measuring", "rows", "text"]
