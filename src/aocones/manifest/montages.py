"""The montages in a folder that a stitcher wrote: our own, or AOAutomontaging."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from aocones.core.scale import Scale
from aocones.core.strict import Strict
from aocones.formats.cards import read_card
from aocones.formats.layout import MONTAGES
from aocones.manifest.entry import Entry
from aocones.manifest.modalities import DARK_FIELD, UNNAMED, modality_order, split_modality

FORMAT_VERSION = 1
_ALIGNED_LAYER = re.compile(r"(.*)_aligned_to_ref(\d+)_m(\d+)")


class Montage(Strict):
    """One modality of one piece of a stitched eye."""

    file: str
    sha256: str
    cones_file: str | None
    """Holds the cones that were counted in its tiles. None for a dark-field image, which shows none."""
    scale: Scale | None
    columns: dict[str, str]
    """What a manifest would say of it."""
    overlaps: tuple[tuple[int, int], ...] = ()
    """For each pair of joined tiles, the two counts of the retina that both can grade."""


class StitchedEye(Strict):
    """What `montages.json` says of a stitched folder."""

    format_version: int = FORMAT_VERSION
    montages: list[Montage]
    model_name: str
    onnx_sha256: str
    """Of the network that counted the tiles."""
    fingerprint: str
    """Of all that the montages were made from."""
    notes: list[str]
    """On what deserves a look."""
    agreement: tuple[str, ...] = ()
    """For each modality, a sentence on how well overlapping tiles agree."""
    errors: list[str]


def read_stitched(folder: Path) -> StitchedEye | None:
    """None unless `stitch` has written the folder."""
    return read_card(folder / MONTAGES, StitchedEye, "stitched") if (folder / MONTAGES).is_file() else None


def stitched_montage(path: Path) -> tuple[StitchedEye, Montage] | None:
    """What the folder says of a file, if that is a montage that `stitch` wrote."""
    eye = read_stitched(path.parent) if path.name.endswith(".ome.tif") else None
    return next(((eye, each) for each in eye.montages if each.file == path.name), None) if eye else None


def with_stitched_facts(entry: Entry) -> Entry:
    """If the entry is of a stitched montage, with its piece, modality, eye and scale. Its own come first."""
    if not (found := stitched_montage(entry.image)):
        return entry
    given = {name: text for name, text in entry.columns.items() if text}
    return replace(entry, scale=entry.scale or found[1].scale, columns={**entry.columns, **found[1].columns, **given})


def stitched_entries(folder: Path, eye: StitchedEye) -> list[Entry]:
    """The montages that show cones, the largest piece first."""
    return [
        Entry(
            folder / each.file,
            each.file,
            scale=each.scale,
            columns=each.columns,
            path_in_input=f"{folder.resolve().name}/{each.file}",
        )
        for each in eye.montages
        if each.cones_file
    ]


def automontage_entries(files: Iterable[Path]) -> list[Entry]:
    """A montage in layers for each piece and modality that AOAutomontaging wrote. Combined pictures are left out."""
    groups: dict[tuple[Path, int, int], list[Path]] = {}
    for path in files:
        if name := _ALIGNED_LAYER.fullmatch(path.stem):
            groups.setdefault((path.parent, int(name[2]), int(name[3])), []).append(path)
    entries = []
    for (home, piece, number), layers in groups.items():
        modality = split_modality(layers[0].stem)[0]
        if modality != DARK_FIELD or len({key[2] for key in groups}) == 1:
            modality = f"m{number}" if modality in (UNNAMED, DARK_FIELD) else modality
            label = f"{home.resolve().name}/piece-{piece}_{modality}"
            columns = {"piece": str(piece), "modality": modality}
            entries.append(
                (
                    (home, piece, modality_order(modality)),
                    Entry(home.resolve(), label, layers=tuple(layers), columns=columns),
                )
            )
    return [entry for _, entry in sorted(entries, key=lambda each: each[0])]


def as_in_manifest(montage: Entry, row: Entry) -> Entry:
    """A montage of the folder that a manifest's `row` names, with what that row says. A fovea is the first piece's."""
    is_first = montage.columns.get("piece") == "1"
    given = {name: text for name, text in row.columns.items() if text and (is_first or not name.startswith("fovea_"))}
    label = f"{row.label.rstrip('/')}/{montage.label.rpartition('/')[2]}"
    columns = {**row.columns, **montage.columns, **given} | {
        name: "" for name in ("fovea_x", "fovea_y") if name in row.columns and not is_first
    }
    return replace(
        row, image=montage.image, label=label, layers=montage.layers, scale=row.scale or montage.scale, columns=columns
    )
