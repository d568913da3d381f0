"""Fonts for the users' own names, which may be in any script."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_USUAL = "DejaVu Sans"
"""It comes with the plotting library, and has no Chinese, Japanese or Korean."""


@cache
def fonts_for(text: str) -> tuple[str, ...] | None:
    """The families that together have every letter of `text`. None if this computer has none for some letter."""
    if not (missing := _missing_from(font_manager.findfont(_USUAL), set(text) - {"\n"})):
        return (_USUAL,)
    families = [_USUAL]
    # The library's own list of fonts is not renewed when one is installed.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first):
        with suppress(OSError, RuntimeError, NotImplementedError):
            if (left := _missing_from(path, missing)) != missing:
                font_manager.fontManager.addfont(path)
                families.append(FT2Font(path).family_name)
                if not (missing := left):
                    return tuple(families)
    return None


def _missing_from(path: str, letters: set[str]) -> set[str]:
    font = FT2Font(path)
    # A font of last resort claims every letter, and draws a box for each.
    if "lastresort" in font.family_name.casefold().replace(" ", ""):
        return letters
    return {letter for letter in letters if not font.get_char_index(ord(letter))}


def _plainest_first(path: str) -> tuple[bool, str]:
    return any(word in path.casefold() for word in ("bold", "italic", "oblique", "serif", "mono")), path
