"""Wording that several messages share."""

from collections.abc import Sequence

_NAMES_SHOWN = 5


def some_of(names: Sequence[str]) -> str:
    """List the first few names for a message, and say how many more there are."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def span_of(values: Sequence[float], spec: str) -> str:
    """The lowest to the highest in the format `spec`, or one value if they read the same."""
    low, high = format(min(values), spec), format(max(values), spec)
    return low if low == high else f"{low} to {high}"
