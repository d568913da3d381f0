"""Change between images of one retina: its verdict and its patches, and over a series its regions and lesions.

It takes detections and writes nothing. Retina whose cones may be hidden or lost widens the interval or gives
`cannot_tell`; it is never left out unsaid.
"""

__all__ = [
    "balance",
    "change",
    "compare",
    "histories",
    "ledger",
    "lesions",
    "new_retina",
    "patches",
    "places",
    "rate",
    "rate_map",
    "regions",
    "repeatability",
    "series",
    "visit",
    "zones",
]
