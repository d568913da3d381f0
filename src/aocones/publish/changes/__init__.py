"""The comparisons of a study's visits: which images show the same retina, what changed, and how that is said.

The order of one day's images makes no difference. Only typed figures are kept of each pair.
"""

__all__ = ["comparing", "comparisons", "sides", "text"]
