"""What the function of every command returns."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

_ROWS_SHOWN = 30
"""In a notebook. Of a longer table, the first and the last show."""


@dataclass(frozen=True, eq=False, repr=False)
class Outputs:
    """What every command's function returns, beside its own results.

    Attributes:
        folder: Where the files were written.
        notes: What the user should know, a sentence each: files that were set aside, figures that are missing.
        errors: Why each input that failed did so. The other inputs are not affected.
    """

    folder: Path
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    errors: tuple[str, ...] = field(default=(), kw_only=True)

    def __fspath__(self) -> str:
        """It stands for its folder wherever a path is asked for."""
        return str(self.folder)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(folder={str(self.folder)!r}, notes={len(self.notes)}, errors={len(self.errors)})"

    def html_with(self, table: DataFrame) -> str:
        """What a notebook shows: the notes, and the columns of `table` that hold anything."""
        shown = table.dropna(axis="columns", how="all").to_html(max_rows=_ROWS_SHOWN, na_rep="")
        return "".join(f"<p>{escape(note)}</p>" for note in self.notes) + shown
