"""The rows of `tiles.csv` and `overlaps.csv`, and what a user should know that no row says."""

from collections.abc import Mapping, Sequence

import numpy as np

from aocones.core.text import some_of
from aocones.formats.layout import LAYOUT, OVERLAPS, TILES
from aocones.formats.tables.writing import Row
from aocones.manifest.modalities import DARK_FIELD
from aocones.manifest.tiles import TileFiles
from aocones.stitching.layout import Piece
from aocones.stitching.repeats import Repeat, count_twice
from aocones.stitching.tile import Join
from aocones.study.stitch.adjustments import MEASURED_COLUMNS, NOMINAL_COLUMNS, PLACE_COLUMNS, Adjustment
from aocones.study.stitch.eye import Eye

_FEWEST_REPEATED = 100
"""An overlap with fewer cones says little about how well counts repeat."""
Repeats = Mapping[Join, Mapping[str, Repeat]]


def count_overlaps(eye: Eye, threshold: float) -> Repeats:
    """For each join, the two counts of its overlap in each modality that both tiles have."""
    return {
        join: {
            name: count_twice(piece, join, image.count, eye.images[join.second][name].count, threshold)
            for name, image in eye.images[join.first].items()
            if name != DARK_FIELD and name in eye.images[join.second]
        }
        for piece in eye.pieces
        for join in piece.joins
    }


def tile_rows(
    files: Sequence[TileFiles],
    eye: Eye | None,
    used_fractions: Mapping[int, float],
    errors: Mapping[str, Sequence[str]],
    adjustments: Mapping[str, Adjustment],
) -> list[Row]:
    """A row for each tile, placed or not. A user's word on a tile that is not among them is kept too."""
    placed = _placed_rows(eye, used_fractions) if eye else {}
    tiles, rows = {tile.label: tile for tile in files}, []
    for label in {**tiles, **adjustments}:
        adjustment, tile = adjustments.get(label, Adjustment()), tiles.get(label)
        status = "not_given" if tile is None else "excluded" if adjustment.is_excluded else "error"
        row: Row = {
            "image": label,
            **dict.fromkeys((*PLACE_COLUMNS, *MEASURED_COLUMNS)),
            "status": status,
            **placed.get(label, {}),
        }
        row["message"] = "; ".join(filter(None, (str(row["message"] or ""), *errors.get(label, ()))))
        row["exclude"] = "yes" if adjustment.is_excluded else ""
        if adjustment.beside:
            row |= {"beside": adjustment.beside, "offset_x": adjustment.offset[0], "offset_y": adjustment.offset[1]}
        if tile:
            row |= dict(zip(NOMINAL_COLUMNS, tile.position.xy or (None, None), strict=True))
            row |= {f"{modality}_file": entry.label for modality, entry in tile.entries.items()}
        rows.append({**row, **adjustment.own_cells})
    return rows


def _placed_rows(eye: Eye, used_fractions: Mapping[int, float]) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for piece in eye.pieces:
        joins: dict[int, list[Join]] = {tile: [] for tile in piece.warps}
        for join in piece.joins:
            joins[join.first].append(join)
            joins[join.second].append(join)
        for tile, warp in piece.warps.items():
            x, y = warp.forward(eye.tiles[tile].centre[None])[0].round(2).tolist()
            matched = [join for join in joins[tile] if not join.is_given]
            is_given = any(join.is_given and join.first == tile for join in joins[tile])
            faults = [image.count.areas.fault for image in eye.images[tile].values()]
            rows[eye.files[tile].label] = {
                "piece": piece.number,
                "x": x,
                "y": y,
                "status": "given" if is_given else "joined" if joins[tile] else "alone",
                "message": "; ".join(dict.fromkeys(filter(None, faults))),
                "joins": len(matched),
                "weak_joins": sum(map(piece.is_weak, matched)),
                "join_error_px": round(max(map(piece.error_px, matched)), 2) if matched else None,
                "used_fraction": round(used_fractions[tile], 3),
                "rotation_deg": round(warp.rotation_degrees, 3),
                "magnification": round(warp.magnification, 4),
            }
    return rows


def overlap_rows(eye: Eye, repeats: Repeats) -> list[Row]:
    """A row for each join and counted modality."""
    rows = []
    for piece in eye.pieces:
        for join in sorted(piece.joins, key=lambda join: (join.first, join.second)):
            row: Row = {
                "first": eye.files[join.first].label,
                "second": eye.files[join.second].label,
                "piece": piece.number,
            }
            row |= _about_join(piece, join)
            counted: list[Row] = [
                {
                    "modality": modality,
                    "first_count": repeat.first,
                    "second_count": repeat.second,
                    "difference_percent": repeat.difference_percent,
                    "paired_count": repeat.paired,
                }
                for modality, repeat in repeats[join].items()
            ]
            rows += [row | each for each in counted] or [row]
    return rows


def _about_join(piece: Piece, join: Join) -> Row:
    if join.is_given:
        return {"join": "given", "evidence": None, "error_px": None}
    kind = "weak" if piece.is_weak(join) else "firm"
    return {"join": kind, "evidence": round(join.overlap.evidence, 1), "error_px": round(piece.error_px(join), 2)}


def notes_on_layout(eye: Eye) -> list[str]:
    """What deserves a look."""
    notes = list(eye.notes)
    if len(eye.pieces) > 1:
        notes.append(
            f"The tiles make {len(eye.pieces):,} pieces that could not be joined to each other, and each has montages "
            f"of its own. If pieces overlap, that retina is counted in each. "
            f"To join them, give a tile its place in {TILES}."
        )
    if len(eye.pieces) > 1 and (alone := [eye.files[min(each.warps)].label for each in eye.pieces if not each.joins]):
        notes.append(f"No other tile matches {some_of(alone)}. Check that each is of this eye, and has its scale.")
    if lone := [join for piece in eye.pieces for join in piece.weak_links()]:
        pairs = some_of([f"{eye.files[join.first].label} to {eye.files[join.second].label}" for join in lone])
        notes.append(f"Only weak joins hold these tiles together; check their seams, which {LAYOUT} shows: {pairs}.")
    if mixed := [str(piece.number) for piece in eye.pieces if piece.has_unstated_fields]:
        notes.append(
            f"The tiles of piece {some_of(mixed)} do not have the relative sizes that were stated or assumed, so it "
            f"has no scale. {TILES} gives each one's magnification. State their scales or fields, and stitch again."
        )
    return notes


def notes_on_overlaps(repeats: Repeats) -> tuple[str, ...]:
    """How well the counts of each modality repeat."""
    notes = []
    for modality in dict.fromkeys(name for each in repeats.values() for name in each):
        own = [each[modality] for each in repeats.values() if modality in each]
        if own := [each for each in own if each.first + each.second >= 2 * _FEWEST_REPEATED]:
            median = np.median([abs(each.difference_percent or 0) for each in own])
            paired = 2 * sum(each.paired for each in own) / sum(each.first + each.second for each in own)
            notes.append(
                f"Where tiles overlap, their {modality} counts differ by a median of {median:.1f}%, and {paired:.0%} "
                f"of the cones are marked in both. See {OVERLAPS}."
            )
    return tuple(notes)
