"""From the images of one eye to its tiles, each with its modalities and what is stated of its position."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from aocones.core.errors import InputError, SettingsError, naming
from aocones.core.text import some_of
from aocones.manifest.entry import Entry
from aocones.manifest.modalities import DARK_FIELD, UNNAMED, modality_order, split_modality
from aocones.manifest.pairs import is_called_dark
from aocones.manifest.positions import Position, position_in_columns, position_in_name, video_number

MOST_TILES = 2_000
"""Four times what a long session gives."""


@dataclass(frozen=True)
class TileFiles:
    """The images of one tile, which share their pixels."""

    entries: Mapping[str, Entry]
    """By modality, with the one that shows cones best first."""
    position: Position

    @property
    def label(self) -> str:
        """The name of its first image, which is its name in tables."""
        return next(iter(self.entries.values())).label


def group_tiles(entries: Sequence[Entry], positions: Mapping[int, Position]) -> list[TileFiles]:
    """Tiles in the order of their names, so that the order of the inputs changes nothing."""
    named = [(entry, *_modality_and_tile(entry)) for entry in entries]
    # With no other modality beside it, "avg" means averaged.
    if {modality for _, modality, _ in named} == {DARK_FIELD}:
        named = [(entry, modality if is_called_dark(entry) else UNNAMED, tile) for entry, modality, tile in named]
    repeated = {tile for (_, tile), uses in Counter(each[1:] for each in named).items() if uses > 1}
    groups: dict[tuple[str, str], dict[str, Entry]] = {}
    for entry, modality, tile in named:
        folder = split_modality(entry.image.absolute().parent.as_posix())[1] if tile in repeated else ""
        if (other := groups.setdefault((tile, folder), {}).setdefault(modality, entry)) is not entry:
            raise InputError(f"{other.image} and {entry.image} are the same modality of the same tile; leave one out")
    if len(groups) > MOST_TILES:
        raise SettingsError(f"{len(groups):,} tiles is over the limit of {MOST_TILES:,}; stitch one eye at a time")
    ordered = ({name: group[name] for name in sorted(group, key=modality_order)} for _, group in sorted(groups.items()))
    tiles = [TileFiles(group, _position(list(group.values()), positions)) for group in ordered]
    _require_one_eye(tiles)
    return tiles


def note_on_positions(path: Path | None, tiles: Sequence[TileFiles]) -> list[str]:
    """A sentence if the position file at `path` leaves out some of the tiles."""
    missing = [tile.label for tile in tiles if not tile.position.xy]
    note = f"{path} has no position for {some_of(missing)}, which are matched by their pixels alone."
    return [note] if path and missing else []


def _modality_and_tile(entry: Entry) -> tuple[str, str]:
    modality, tile = split_modality(entry.image.stem)
    if stated := entry.columns.get("modality", ""):
        known = split_modality(stated)[0]
        modality = "".join(filter(str.isalnum, stated.casefold())) or UNNAMED if known == UNNAMED else known
    elif modality == UNNAMED:
        modality = split_modality(PurePosixPath(entry.path_in_input).parent.name)[0]
    own = next((text for heading, text in entry.columns.items() if heading.casefold() == "tile" and text), None)
    return modality, own or f"{tile} {'' if stated else entry.plane.page or ''}"


def _position(entries: Sequence[Entry], positions: Mapping[int, Position]) -> Position:
    """A manifest's columns come first, then the position file, and then the file's name."""
    stated = []
    for entry in entries:
        with naming(entry.image):
            stated.append(position_in_columns(entry.columns))
    name = entries[0].image.stem
    video = video_number(name)
    stated += [positions.get(-1 if video is None else video, Position()), position_in_name(name)]
    if len({each.eye for each in stated} - {None}) > 1:
        sources = ["the manifest"] * len(entries) + ["the position file", "its name"]
        said = dict.fromkeys(
            f"{source} says {each.eye}" for source, each in zip(sources, stated, strict=True) if each.eye
        )
        raise InputError(f"{entries[0].image}: {' and '.join(said)}, but they must agree on the eye")
    return Position(
        *(next(filter(None, (getattr(each, part) for each in stated)), None) for part in ("xy", "field", "eye"))
    )


def _require_one_eye(tiles: Sequence[TileFiles]) -> None:
    entries = [entry for tile in tiles for entry in tile.entries.values()]
    kinds = {name: {entry.columns.get(name, "").casefold() for entry in entries} for name in ("subject", "visit")}
    kinds["eye"] = {tile.position.eye or "" for tile in tiles}
    for name, values in kinds.items():
        if len(given := sorted(values - {""})) > 1:
            raise InputError(f"the tiles are of more than one {name} ({some_of(given)}); stitch each by itself")
