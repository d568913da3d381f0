"""Graders' edits: their logs, and the cones and areas that a log leaves.

A log is only ever appended to, and applies to a frozen copy of the cones that its grader began from.
`edits.Edits.replay` is the one way from a log to its cones.
"""

__all__ = [
    "adjudication",
    "carrying",
    "cones",
    "differences",
    "edits",
    "extents",
    "lines",
    "logs",
    "replay",
    "status",
    "verdicts",
]
