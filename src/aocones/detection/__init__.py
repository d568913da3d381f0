"""From an image to its cones, its gradable area and a status.

It needs no torch, and writes nothing. A small image, a huge one and one in layers go through the same functions; only
`sources` knows which it has.
"""

__all__ = [
    "baselines",
    "card",
    "detect",
    "imaged",
    "interval",
    "marked",
    "model",
    "pairing",
    "peak_check",
    "peaks",
    "prepare",
    "pyramid",
    "quality",
    "runtime",
    "scan",
    "sources",
    "tiles",
    "traits",
    "ways_up",
]
