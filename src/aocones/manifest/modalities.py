"""The modality that a file's name gives."""

import re

CONFOCAL, SPLIT, DARK_FIELD = "confocal", "split", "dark-field"
UNNAMED = "image"
"""The modality of a file whose name gives none."""
_SPELLINGS = {
    CONFOCAL: r"conf(ocal)?",
    SPLIT: r"split([-_ ]?det(ect(or|ion))?)?|non[-_ ]?confocal",
    DARK_FIELD: r"avg|dark[-_ ]?field",
}
_CHANNEL = r"(ch|chan|channel|pmt)[-_ ]?\d|direct|reflect(ed)?"
"""Detectors that some instruments name. Each is a modality of its own."""
_ORDER = (CONFOCAL, UNNAMED, SPLIT)


def split_modality(name: str) -> tuple[str, str]:
    """The modality in a name, and the rest of the name, which the other modalities of that tile share."""
    name = name.casefold()
    for modality, spelling in (*_SPELLINGS.items(), ("", _CHANNEL)):
        word = rf"(?<![a-z])(?<!non[-_ ])({spelling})(?![a-z])"
        if found := re.search(word, name):
            return modality or re.sub(r"[-_ ]", "", found[0]), re.sub(word, "*", name)
    return UNNAMED, name


def modality_order(modality: str) -> tuple[int, str]:
    """A key that sorts the modalities that show cones best first, and dark-field last."""
    return _ORDER.index(modality) if modality in _ORDER else len(_ORDER) + (modality == DARK_FIELD), modality
