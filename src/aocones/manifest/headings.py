"""The everyday spellings of a manifest's and a scale table's headings."""

import re
from collections.abc import Sequence

_ID = r"(_?(id|no|nr|num|number|code|name|identifier))?"
_OCCASION = r"(visit|imaging|image|scan|exam|examination|session|acquisition|study)"
_SPELLINGS = {
    "image": r"((image|img|picture|photo|tiff?|montage)s?(_?file)?|(full_?)?(file|path)s?)(_?(name|path))?",
    "folder": r"((tile|image|visit)s?_?)?(folder|dir|directory)s?(_?(name|path|of_tiles))?|tiles",
    "positions": r"positions|positions?_?file(_?name)?",
    "subject": rf"(sub(j(ect)?)?|pat(ient)?|participant|pt|volunteer){_ID}|case_?(id|no|number)|study_?id|[ps]id",
    "eye": r"eye(_?(side|imaged|tested))?(_(o[ds]_per_o[ds]|[lr]_per_[lr]))?|laterality|od_per_os|side",
    "visit": rf"(visit|session|time_?point){_ID}|(visit|session)_label",
    "date": rf"({_OCCASION}_?date|date(_(of_)?({_OCCASION}|imaged|acquired|taken))?)(_[dmy]+(_(per_)?[dmy]+){{2}})?",
    "group": r"group(_name)?|(study|subject|patient)_group|cohort",
    "points": r"(points|marks|coords|coordinates)_?file(_?name)?",
}
"""A pattern for each column name that aocones uses. It is matched against a heading's `plain_name`."""


def columns_meaning(meaning: str, names: Sequence[str]) -> list[int]:
    """The columns whose plain `names` are everyday spellings of `meaning`; the one with that very name, if any has."""
    if meaning in names:
        return [list(names).index(meaning)]
    return [column for column, name in enumerate(names) if re.fullmatch(_SPELLINGS[meaning], name)]
