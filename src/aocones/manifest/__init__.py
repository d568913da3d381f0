"""From the paths and tables that a user gives to typed entries: an image with its subject, eye, visit, place and scale.

Everyday spellings give the same entries as clean ones. What is ambiguous is refused, with the cause.
"""

__all__ = [
    "cunefare",
    "entry",
    "inputs",
    "locations",
    "modalities",
    "montages",
    "pairs",
    "positions",
    "reading",
    "scaling",
    "tiles",
    "timeline",
    "visits",
]
