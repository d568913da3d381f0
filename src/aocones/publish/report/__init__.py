"""HTML reports.

A page is one file that loads nothing from anywhere, and all of the user's text in it is escaped.
"""

__all__ = ["certainty", "page", "writing"]
