"""Delimited text and workbooks.

A table is read as people save and type it, with each cell as text. It is written so that no cell can run as a formula.
"""

__all__ = ["sheets", "text", "workbooks", "writing"]
