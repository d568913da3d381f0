"""Change between images of one retina: its verdict, its patches of loss and its rate.

It takes detections and writes nothing. Retina whose cones may be hidden or lost widens the interval or gives
`cannot_tell`; it is never left out unsaid.
"""

__all__ = ["change", "compare", "patches", "rate", "repeatability", "visit", "zones"]
