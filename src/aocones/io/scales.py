"""Scale tables: identifier and µm per pixel, or Metricks' identifier, axial length and pixels per degree."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.core.scale import RETINAL_UM_PER_PX, Scale, agreed_scale
from aocones.io.tables import read_rows


@dataclass(frozen=True)
class ScaleTable:
    rows: list[tuple[str, Scale]]
    """Each identifier as `_words`, with its scale."""

    def lookup(self, *names: str) -> Scale | None:
        """The scale whose identifier stands in one of `names` as whole words: JC_101 is not in JC_1012."""
        searched = "|".join(map(_words, names))
        found = [(identifier, scale) for identifier, scale in self.rows if identifier in searched]
        # A row for one eye or visit overrides the row for its subject.
        return agreed_scale(
            *(scale for own, scale in found if not any(own != other and own in other for other, _ in found))
        )


def read_scale_table(path: Path) -> ScaleTable:
    rows = read_rows(path)
    first = next((index for index, row in enumerate(rows) if row.is_number(1) or row.is_number(2)), None)
    if first is None:
        raise InputError(
            f"{path}: no scales found; each row needs an identifier, then either µm per pixel, "
            "or axial length in mm and pixels per degree"
        )
    in_degrees = any(row.is_number(2) for row in rows[first:])
    # A header can put the two the other way round.
    length, degree = (2, 1) if first and "axial" in rows[first - 1].text(2).lower() else (1, 2)
    scales = []
    for row in rows[first:]:
        source = f"{path.name}, line {row.line}"
        with naming(f"{path}, line {row.line}"):
            if not _words(row.text(0)).strip():
                raise InputError("the identifier is missing")
            if in_degrees:
                scale = Scale.from_degrees(row.number(degree), row.number(length), source)
            elif row.number(1) > RETINAL_UM_PER_PX[1]:
                raise InputError(
                    f"{row.text(1)} is not µm per pixel; pixels per degree need the axial length before them"
                )
            else:
                scale = Scale(row.number(1), source)
        scales.append((_words(row.text(0)), scale))
    return ScaleTable(scales)


def _words(name: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())) + " "
