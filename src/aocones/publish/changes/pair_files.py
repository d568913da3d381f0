"""The tables and pictures of one pair of images."""

from collections.abc import Mapping
from pathlib import Path

from aocones.core.types import Array
from aocones.formats.tables.writing import Row, encode_numbers, encode_table
from aocones.publish.changes.comparisons import Comparison
from aocones.publish.pictures.backdrop import backdrop
from aocones.publish.pictures.change import change_pictures
from aocones.results.records import Record
from aocones.visits.change import Change


def pair_files(folder: Path, comparison: Comparison, before: Record, after: Record, change: Change) -> dict[str, bytes]:
    """By their names in the results `folder`."""
    lists = {"both": change.seen_at_both, "only_before": change.only_before, "only_after": change.only_after}
    pixels = backdrop(folder, before, change.before.pixels), backdrop(folder, after, change.after.pixels)
    files = {
        "cones": b"x,y,seen\n" + _labelled(lists),
        "patches": _patch_table(change),
        **change_pictures(change, *pixels),
    }
    if change.went_dark is not None and change.lit_up is not None:
        files["darkening"] = b"x,y,change\n" + _labelled({"went_dark": change.went_dark, "lit_up": change.lit_up})
    return {comparison.file(kind): content for kind, content in files.items()}


def _labelled(lists: Mapping[str, Array]) -> bytes:
    """Rows of x, y and the name of their list."""
    return b"".join(encode_numbers(xy).replace(b"\n", f",{name}\n".encode()) for name, xy in lists.items())


def _patch_table(change: Change) -> bytes:
    kinds = {"lost": change.lost_patches, "unsettled": change.unsettled_patches}
    columns = ("state", "x", "y", "cones", "area_px", "area_mm2")
    rows: list[Row] = [
        dict(zip(columns, (kind, each.x, each.y, each.cones, each.area_px, change.in_mm2(each.area_px)), strict=True))
        for kind, patches in kinds.items()
        for each in patches
    ]
    return encode_table(rows) if rows else f"{','.join(columns)}\n".encode()
