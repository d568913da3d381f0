"""Stitching one visit's tiles into its folder. The work itself writes nothing, so it can run anywhere."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from aocones.core.errors import InputError
from aocones.core.scale import Scale
from aocones.core.types import Progress, Write
from aocones.formats.files import sha256
from aocones.formats.layout import LAYOUT, MONTAGES, OVERLAPS, TILE_COUNTS, TILES, TILES_AS_WRITTEN
from aocones.formats.tables.writing import encode_table
from aocones.manifest.entry import Entry
from aocones.manifest.montages import StitchedEye, read_stitched
from aocones.manifest.tiles import TileFiles
from aocones.publish.pictures.layout import draw_layout
from aocones.results.tile_places import places_file
from aocones.results.writer import ResultsWriter
from aocones.study.executors import Runner, WorkerDiedError
from aocones.study.settings import CountSettings
from aocones.study.stitch.adjustments import Adjustment, read_adjustments
from aocones.study.stitch.counting import CountedImage, count_names, count_tiles
from aocones.study.stitch.eye import lay_out_eye
from aocones.study.stitch.montages import write_montages
from aocones.study.stitch.tables import count_overlaps, notes_on_layout, notes_on_overlaps, overlap_rows, tile_rows


@dataclass(frozen=True, eq=False)
class StitchJob:
    """All that one visit's montages are made from. Their files' names start with `prefix`."""

    folder: Path
    prefix: str
    files: Sequence[TileFiles]
    adjustments: Mapping[str, Adjustment]
    count_files: Sequence[Mapping[str, str]]
    """For each tile that is not excluded, where the count of each modality is kept."""
    settings: CountSettings

    @classmethod
    def plan(cls, files: Sequence[TileFiles], settings: CountSettings, writer: ResultsWriter, prefix: str = "") -> Self:
        """Reads a user's changes to the table of tiles. An edit that is saved later is set aside, not overwritten."""
        writer.adopt(TILES)
        adjustments = read_adjustments(writer.folder, [tile.label for tile in files])
        names = count_names(_not_excluded(files, adjustments), settings)
        return cls(writer.folder, prefix, files, adjustments, names, settings)

    @property
    def entries(self) -> list[Entry]:
        """The images to count."""
        return [entry for tile in _not_excluded(self.files, self.adjustments) for entry in tile.entries.values()]

    def earlier_result(self, writer: ResultsWriter) -> StitchedEye | None:
        """What the folder holds, if that was made from the same tiles in the same way and is complete."""
        earlier = read_stitched(self.folder)
        is_current = earlier and earlier.fingerprint == self._fingerprint() and _is_complete(earlier, writer)
        return earlier if is_current else None

    def stitch(self, write: Write, runner: Runner, progress: Progress) -> StitchedEye:
        """Gives each file to `write`, by its name in the folder. The tiles are counted by `runner`."""
        assert self.settings.model is not None
        card, wanted = self.settings.model.card, _not_excluded(self.files, self.adjustments)
        outcomes = count_tiles(wanted, self.count_files, self.settings, self.folder, write, runner, progress)
        errors = {
            tile.label: [each for each in own.values() if isinstance(each, str)]
            for tile, own in zip(wanted, outcomes, strict=True)
        }
        messages = [message for own in errors.values() for message in own]
        usable = [(tile, counted) for tile, own in zip(wanted, outcomes, strict=True) if (counted := _counted(own))]
        if not usable:
            raise InputError(f"no tile can be used: {messages[0] if messages else f'all are excluded in {TILES}'}")

        eye = lay_out_eye(usable, self.adjustments, self.settings, self.folder, write, progress)
        repeats = count_overlaps(eye, card.threshold)
        written = write_montages(eye, repeats, self.folder, self.prefix, write, progress)
        if rows := overlap_rows(eye, repeats):
            write(OVERLAPS, encode_table(rows))
        write(LAYOUT, draw_layout(eye.pieces, eye.tiles, [tile.label for tile in eye.files]))
        table = encode_table(tile_rows(self.files, eye, written.used_fractions, errors, self.adjustments))
        write(TILES, table)
        write(TILES_AS_WRITTEN, table)
        # A tile that killed its worker may be counted at the next try. Any other fault lies in the tile itself.
        may_pass = any(message.endswith(str(WorkerDiedError())) for message in messages)
        return StitchedEye(
            montages=written.montages,
            model_name=card.name,
            onnx_sha256=card.onnx_sha256,
            fingerprint="" if may_pass else self._fingerprint(),
            notes=notes_on_layout(eye),
            agreement=notes_on_overlaps(repeats),
            errors=messages,
        )

    def _fingerprint(self) -> str:
        assert self.settings.model is not None
        stated = [
            (tile.position, [(each.label, self._stated_scale(each), each.columns) for each in tile.entries.values()])
            for tile in self.files
        ]
        parts = self.prefix, self.count_files, stated, sorted(self.adjustments.items())
        return sha256(ascii((*parts, self.settings.model.card.threshold)).encode())

    def _stated_scale(self, entry: Entry) -> Scale | str | None:
        """Or why it has none. Another visit's row of a scale table thus has no bearing on this one."""
        try:
            return self.settings.scaling.scale_of(entry)
        except InputError as error:
            return str(error)


def store_stitched(writer: ResultsWriter, write_files: Callable[[], StitchedEye]) -> StitchedEye:
    """Replaces what a folder holds. `montages.json` is written last, so a folder that has one is complete."""
    earlier = read_stitched(writer.folder)
    writer.drop(MONTAGES, quietly=True)
    stitched = write_files()
    writer.drop_unwritten(OVERLAPS)
    writer.drop_unwritten(TILE_COUNTS, *(each.file for each in (earlier.montages if earlier else ())), quietly=True)
    writer.write(MONTAGES, json.dumps(stitched.model_dump(), indent=2).encode())
    return stitched


def _not_excluded(files: Sequence[TileFiles], adjustments: Mapping[str, Adjustment]) -> list[TileFiles]:
    return [tile for tile in files if not adjustments.get(tile.label, Adjustment()).is_excluded]


def _counted(outcomes: Mapping[str, CountedImage | str]) -> dict[str, CountedImage]:
    return {modality: each for modality, each in outcomes.items() if isinstance(each, CountedImage)}


def _is_complete(stitched: StitchedEye, writer: ResultsWriter) -> bool:
    """Whether the files that were written with it are still there, and the montages as they were."""
    names = [name for each in stitched.montages for name in (each.file, each.cones_file) if name]
    names += [places_file(each.cones_file) for each in stitched.montages if each.cones_file]
    return all(map(writer.is_unchanged, names)) and all(
        (writer.folder / name).is_file() for name in (TILES, TILES_AS_WRITTEN, LAYOUT)
    )
