"""Correcting cones in the browser.

The server answers only this computer, under a secret address. An edit is on the disk before it is acknowledged, and
only an adjudicator sees another grader's edits.
"""

__all__ = ["session"]
