"""From a results folder's records to its tables, figures, report and exports.

`study` gathers the typed findings, with any corrections, and can do so without writing. Each kind of result becomes a
row in one function, and nothing reads a row back.
"""

__all__ = ["changes", "cohort", "export", "eyes", "findings", "outputs", "pictures", "report", "rows", "study"]
