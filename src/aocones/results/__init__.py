"""The results folder: what it keeps of each image and of each run, and how that is written and read again.

Everything stored is typed, and every earlier format opens. A file that someone else has changed is never overwritten.
`marks` is the one source of an image's cones, and `pixels` is the one way back to its image.
"""

__all__ = [
    "detections",
    "drawn",
    "earlier",
    "grading",
    "hand_edits",
    "marks",
    "measurements",
    "outdated",
    "pairs",
    "pixels",
    "places",
    "records",
    "relocating",
    "run",
    "saved_norm",
    "settings",
    "tile_counts",
    "tile_places",
    "traits",
    "writer",
]
