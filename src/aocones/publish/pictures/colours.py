"""The colours of groups and meridians, which follow from their names and so are the same in every run."""

import zlib
from collections.abc import Iterable, Mapping

from aocones.publish.pictures.chart import NEUTRAL, Marker, Style

# Okabe and Ito's colours, which colour-blind readers can tell apart, and a purple and a brown.
_CONTROL = Style("#0072b2", "circle")
_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "#e69f00", "#6b4c9a", "#56b4e9", "#7f4a1e")
_MARKERS: tuple[Marker, ...] = ("square", "diamond")
MOST_COLOURS = len(_COLOURS)
MERIDIAN_STYLES = {
    "nasal": Style("#0072b2", "circle", ()),
    "temporal": Style("#d55e00", "square", (6, 2)),
    "superior": Style("#009e73", "diamond", (1.5, 2)),
    "inferior": Style("#cc79a7", "circle", (6, 2, 1.5, 2)),
}


def styles_by_name(names: Iterable[str], controls: Iterable[str] = ()) -> dict[str, Style]:
    """A style for each name, whatever their order. Controls are blue, and the empty name is grey.

    A name leaves its own colour only if one that sorts before it has the same.
    """
    styles, taken = {"": Style(NEUTRAL)} | dict.fromkeys(sorted(controls)[:1], _CONTROL), list[int]()
    for name in sorted(set(names) - set(styles)):
        rounds, used = divmod(len(taken), len(_COLOURS))
        slot = zlib.crc32(name.casefold().encode(errors="replace")) % len(_COLOURS)
        while slot in taken[len(taken) - used :]:
            slot = (slot + 1) % len(_COLOURS)
        taken.append(slot)
        styles[name] = Style(_COLOURS[slot], _MARKERS[(slot + rounds) % len(_MARKERS)])
    return styles


def key_of_groups(names: Iterable[str], styles: Mapping[str, Style]) -> list[tuple[Style, str]]:
    """An entry for each group, however many ways its name is spelt."""
    spellings = {name.strip().casefold(): name for name in sorted(set(names), reverse=True)}
    return [(styles[name], name.strip() or "No group") for name in sorted(spellings.values())]
