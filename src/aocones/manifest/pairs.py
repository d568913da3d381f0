"""Which images of a study show the same pixels in two modalities."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aocones.manifest.entry import Entry
from aocones.manifest.modalities import CONFOCAL, DARK_FIELD, SPLIT, UNNAMED, split_modality

_OF_ONE_RECORDING = ("subject", "eye", "visit", "date", "piece")
"""Two images that differ in one of these columns are not a pair, whatever their names."""


@dataclass(frozen=True)
class Partner:
    """The other image of an entry's pair."""

    entry: Entry
    row: int | None
    """Its number among the entries. None if only the manifest's `paired` column names it."""
    is_stated: bool
    """False if only their names suggest it."""


def modality_of(entry: Entry) -> str:
    """From the manifest's column, or else the file's name, or else its folder's."""
    names = entry.columns.get("modality", ""), entry.image.stem, entry.image.absolute().parent.name
    return next((found for name in names if (found := split_modality(name)[0]) != UNNAMED), UNNAMED)


def find_partners(entries: Sequence[Entry]) -> dict[int, Partner]:
    """By the number of each entry that has one. The manifest's `paired` column comes before the files' names."""
    rows_of: dict[Path, list[int]] = defaultdict(list)
    for row, entry in enumerate(entries):
        rows_of[entry.image.resolve()].append(row)
    partners: dict[int, Partner] = {}

    def pair(first: int, second: int, is_stated: bool) -> None:
        partners[first] = Partner(entries[second], second, is_stated)
        partners[second] = Partner(entries[first], first, is_stated)

    dark_fields = find_dark_fields(entries)
    for row, entry in enumerate(entries):
        if (path := entry.paired) and row not in partners and row not in dark_fields and _is_other(path, entry):
            free = [other for other in rows_of[path.resolve()] if other not in partners and other not in dark_fields]
            if free:
                pair(row, free[0], is_stated=True)
            else:
                partners[row] = Partner(
                    replace(entry, image=path, label=path.name, paired=None, points=None), None, True
                )

    named: dict[tuple[object, ...], dict[str, list[int]]] = defaultdict(lambda: {CONFOCAL: [], SPLIT: []})
    for row, entry in enumerate(entries):
        if row not in partners and (modality := modality_of(entry)) in (CONFOCAL, SPLIT):
            folder = entry.image.absolute().parent
            home = entry.image if entry.layers else (folder.parent, split_modality(folder.name)[1])
            named[home, *_recording(entry)][modality].append(row)
    for rows in named.values():
        if len(rows[CONFOCAL]) == len(rows[SPLIT]) == 1:
            pair(rows[CONFOCAL][0], rows[SPLIT][0], is_stated=False)
    return partners


def find_dark_fields(entries: Sequence[Entry]) -> set[int]:
    """The numbers of the dark-field images. With no other modality beside it, "avg" means averaged."""
    modalities = list(map(modality_of, entries))
    showing = {_recording(each) for each, own in zip(entries, modalities, strict=True) if own in (CONFOCAL, SPLIT)}
    return {
        row
        for row, (entry, modality) in enumerate(zip(entries, modalities, strict=True))
        if modality == DARK_FIELD and (_recording(entry) in showing or is_called_dark(entry))
    }


def is_called_dark(entry: Entry) -> bool:
    """Whether its modality, its name or its own folder's says dark field in so many words."""
    folder = entry.image.absolute().parent.name
    names = (
        entry.columns.get("modality", ""),
        entry.image.stem,
        folder if split_modality(folder)[0] == DARK_FIELD else "",
    )
    return any("dark" in name.casefold() for name in names)


def _is_other(paired: Path, entry: Entry) -> bool:
    """A manifest for training or review can name the image itself, or its dark-field twin."""
    return paired.resolve() != entry.image.resolve() and split_modality(paired.stem)[0] != DARK_FIELD


def _recording(entry: Entry) -> tuple[object, ...]:
    """What the modalities of one recording share, wherever they are kept."""
    columns = (entry.columns.get(name, "").casefold() for name in _OF_ONE_RECORDING)
    return split_modality(entry.image.stem)[1], entry.plane.page, *columns
