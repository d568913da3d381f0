"""An eye's usable tiles, with their counts and their common scale, laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from aocones.core.image import Image
from aocones.core.scale import Scale
from aocones.core.text import some_of
from aocones.core.types import Progress, Write
from aocones.formats.files import sha256
from aocones.manifest.tiles import TileFiles
from aocones.stitching.joins import find_joins
from aocones.stitching.layout import GivenPlace, Piece, lay_out
from aocones.stitching.tile import Tile
from aocones.study.settings import CountSettings
from aocones.study.stitch.adjustments import Adjustment
from aocones.study.stitch.counting import CountedImage, read_tile
from aocones.study.stitch.kept_joins import JOINS_FILE, encode_joins, read_joins

_SAME_SCALE = 1.01
"""Scales within this factor differ only by rounding."""


@dataclass(frozen=True, eq=False)
class Eye:
    """The first three lists have an item for each usable tile."""

    files: Sequence[TileFiles]
    images: Sequence[Mapping[str, CountedImage]]
    tiles: Sequence[Tile]
    pieces: Sequence[Piece]
    scale: Scale | None
    """Of the finest tiles, and so of the montages."""
    notes: Sequence[str]


def lay_out_eye(
    usable: Sequence[tuple[TileFiles, Mapping[str, CountedImage]]],
    adjustments: Mapping[str, Adjustment],
    settings: CountSettings,
    folder: Path,
    write: Write,
    progress: Progress,
) -> Eye:
    """Join the tiles, and place them. There must be at least one."""
    files, images = [each for each, _ in usable], [each for _, each in usable]
    firsts = [next(iter(each.values())) for each in images]
    zooms, scale, notes = _zooms([each.scale for each in firsts], [each.position.field for each in files])
    tiles = [
        Tile(first.shape, tuple(own), partial(_read, settings, tile), zoom, tile.position.xy)
        for tile, own, first, zoom in zip(files, images, firsts, zooms, strict=True)
    ]
    numbers, given = {each.label: number for number, each in enumerate(files)}, {}
    for label, adjustment in adjustments.items():
        if label in numbers and adjustment.beside in numbers:
            given[numbers[label]] = GivenPlace(numbers[adjustment.beside], adjustment.offset)
        elif label in numbers and adjustment.beside:
            notes.append(f"The place given for {label} is not used, since {adjustment.beside} is left out.")
    keys = [
        sha256(ascii((tile.label, zoom, [each.pixels_sha256 for each in own.values()])).encode())[:16]
        for tile, own, zoom in zip(files, images, zooms, strict=True)
    ]
    joins = find_joins(tiles, progress, read_joins(folder, keys))
    write(JOINS_FILE, encode_joins(joins, keys))
    pieces = lay_out(tiles, joins, given)
    kept = {join for piece in pieces for join in piece.joins}
    if overruled := [
        files[tile].label
        for tile in given
        if any(tile in (join.first, join.second) and join not in kept for join in joins)
    ]:
        notes.append(f"The place given for {some_of(overruled)} is used, and overrules where its pixels match.")
    return Eye(files, images, tiles, pieces, scale, notes)


def _read(settings: CountSettings, tile: TileFiles, modality: str) -> Image:
    return read_tile(settings, tile.entries[modality])


def _zooms(
    scales: Sequence[Scale | None], fields: Sequence[float | None]
) -> tuple[list[float], Scale | None, list[str]]:
    """How wide each tile's pixels are beside the finest, the scale of those, and any note on it."""
    known, stated = [each for each in scales if each], [each for each in fields if each]
    finest = min(known, key=lambda each: each.um_per_px, default=None)
    if finest and max(each.um_per_px for each in known) > _SAME_SCALE * finest.um_per_px:
        return [each.um_per_px / finest.um_per_px if each else 1 for each in scales], finest, []
    zooms = [field / min(stated) if field else 1 for field in fields]
    if not finest or max(zooms) < _SAME_SCALE:
        return zooms, finest, []
    scaled = {zoom for zoom, scale in zip(zooms, scales, strict=True) if scale}
    if len(scaled) == 1:
        return zooms, replace(finest, um_per_px=finest.um_per_px / scaled.pop()), []
    note = f"The tiles differ in their field of view. The scale is taken to be that of the smallest, {min(stated):g}°."
    return zooms, finest, [note]
