"""Writing each piece's montages, and the cones that go with them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aocones.core.errors import naming
from aocones.core.image import CELL
from aocones.core.types import Progress, Write
from aocones.formats.files import sha256
from aocones.formats.images.banded import require_size
from aocones.formats.images.pyramids import BAND_ROWS, encode_pyramid
from aocones.formats.layout import TILE_COUNTS
from aocones.manifest.modalities import DARK_FIELD, modality_order
from aocones.manifest.montages import Montage
from aocones.results.tile_counts import encode_count
from aocones.results.tile_places import PlacedTile, encode_tile_places, places_file
from aocones.stitching.layout import Piece
from aocones.stitching.mosaic import assemble
from aocones.stitching.nominal import nominal_centres
from aocones.stitching.rendering import render_bands
from aocones.study.stitch.eye import Eye
from aocones.study.stitch.tables import Repeats

_OF_THE_EYE = ("subject", "eye", "visit", "date", "group")
"""The manifest's columns that a montage takes from its tiles, if they all agree."""


@dataclass(frozen=True)
class WrittenMontages:
    """The montages, and the share of each tile's retina that its first modality's montage is taken from."""

    montages: list[Montage]
    used_fractions: dict[int, float]


def write_montages(
    eye: Eye, repeats: Repeats, folder: Path, prefix: str, write: Write, progress: Progress
) -> WrittenMontages:
    """One for each modality of each piece. They are for `folder`, and their names start with `prefix`."""
    wanted = [(piece, modality) for piece in eye.pieces for modality in _modalities(eye, piece)]
    centres, shared, written = nominal_centres(eye.tiles, eye.pieces), _shared_columns(eye), WrittenMontages([], {})
    eye_scale = eye.scale and replace(eye.scale, source=f"{eye.scale.source}, when stitched")
    for done, (piece, modality) in enumerate(wanted):
        progress("Writing montages", done, len(wanted))
        name, scale = f"{prefix}piece-{piece.number}_{modality}", None if piece.has_unstated_fields else eye_scale
        with naming(name):
            require_size(*piece.shape[::-1], in_bands=True)
        images = {tile: eye.images[tile][modality] for tile in piece.warps if modality in eye.images[tile]}
        mosaic = assemble(piece, eye.tiles, {tile: image.count for tile, image in images.items()})
        kind = np.dtype(np.uint8 if all(image.kind == np.uint8 for image in images.values()) else np.uint16)
        bands = render_bands(piece, eye.tiles, modality, mosaic.owners, kind, BAND_ROWS)
        content = encode_pyramid(bands, piece.shape, kind, name, scale.um_per_px if scale else None)
        write(f"{name}.ome.tif", content)
        cones_file = None if modality == DARK_FIELD else f"{TILE_COUNTS}/{name}.npz"
        if cones_file:
            write(cones_file, encode_count(mosaic.peaks, mosaic.areas))
            placed = {tile: _placed(eye, piece, tile, modality) for tile in images}
            write(places_file(cones_file), encode_tile_places(placed, mosaic.owners, folder))
        columns = {**shared, "piece": str(piece.number), "modality": modality}
        if centre := centres.get(piece.number):
            columns |= {"nominal_fovea_x": f"{centre[0]:.1f}", "nominal_fovea_y": f"{centre[1]:.1f}"}
        counted = [repeats[join][modality] for join in piece.joins if modality in repeats[join]]
        overlaps = tuple((each.first, each.second) for each in counted)
        written.montages.append(
            Montage(
                file=f"{name}.ome.tif",
                sha256=sha256(content),
                cones_file=cones_file,
                scale=scale,
                columns=columns,
                overlaps=overlaps,
            )
        )
        cells = np.bincount(mosaic.owners[mosaic.areas.imaged], minlength=len(eye.tiles))
        for tile, image in images.items():
            own_px = image.count.areas.imaged_px * piece.warps[tile].magnification ** 2
            written.used_fractions.setdefault(tile, min(1.0, float(cells[tile] * CELL**2 / own_px)))
    progress("Writing montages", len(wanted), len(wanted))
    return written


def _placed(eye: Eye, piece: Piece, tile: int, modality: str) -> PlacedTile:
    entry, image = eye.files[tile].entries[modality], eye.images[tile][modality]
    return PlacedTile(entry.label, entry.image, entry.plane, image.shape, image.pixels_sha256, piece.warps[tile])


def _modalities(eye: Eye, piece: Piece) -> Iterator[str]:
    return iter(sorted({modality for tile in piece.warps for modality in eye.images[tile]}, key=modality_order))


def _shared_columns(eye: Eye) -> dict[str, str]:
    entries = [entry for tile in eye.files for entry in tile.entries.values()]
    values = {name: {entry.columns.get(name, "") for entry in entries} - {""} for name in _OF_THE_EYE}
    values["eye"] = {tile.position.eye for tile in eye.files if tile.position.eye}
    return {name: min(texts) for name, texts in values.items() if len({text.casefold() for text in texts}) == 1}
