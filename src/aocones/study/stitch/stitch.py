"""Stitching one eye's tiles, as a user asks for it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from aocones.core.choices import Device
from aocones.core.errors import InputError, SettingsError
from aocones.core.text import some_of
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.detection.model import Model
from aocones.formats.files import as_path, sha256
from aocones.formats.layout import LAYOUT, MONTAGES, OVERLAPS, TILE_COUNTS, TILES, TILES_AS_WRITTEN, is_results_folder
from aocones.formats.tables.writing import encode_table
from aocones.manifest.inputs import Inputs, as_paths
from aocones.manifest.montages import StitchedEye, read_stitched, stitched_entries
from aocones.manifest.positions import read_positions
from aocones.manifest.scaling import Scaling
from aocones.manifest.tiles import TileFiles, group_tiles
from aocones.publish.pictures.layout import draw_layout
from aocones.results.tile_places import places_file
from aocones.results.writer import Call, ResultsWriter
from aocones.study.batch import Batch, run_batch, usual_workers
from aocones.study.executors import open_runner
from aocones.study.results import Results
from aocones.study.settings import CountSettings, count_settings, list_entries
from aocones.study.stitch.adjustments import Adjustment, read_adjustments
from aocones.study.stitch.counting import CountedImage, count_names, count_tiles
from aocones.study.stitch.eye import lay_out_eye
from aocones.study.stitch.montages import write_montages
from aocones.study.stitch.tables import count_overlaps, notes_on, overlap_rows, tile_rows

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Stitching(Results):
    """What `stitch_study` wrote. It is also the `Results` of counting the montages.

    Attributes:
        montages: The OME-TIFF files, one for each piece and modality, with the largest piece first.
        pieces: How many pieces the tiles make.
    """

    montages: tuple[Path, ...] = ()
    pieces: int = 0

    @cached_property
    def tiles(self) -> DataFrame:
        """A row for each tile, with the columns of `tiles.csv`."""
        return self._table(TILES_AS_WRITTEN)

    @cached_property
    def overlaps(self) -> DataFrame:
        """A row for each join and modality, with the columns of `overlaps.csv`. It is empty if no tiles join."""
        return self._table(OVERLAPS)

    def _table(self, name: str) -> DataFrame:
        from pandas import DataFrame, read_csv

        return read_csv(self.folder / name) if (self.folder / name).is_file() else DataFrame()


def stitch_study(
    inputs: Inputs,
    output: AnyPath,
    *,
    positions: AnyPath | None = None,
    model: Model | AnyPath | None = None,
    page: int | None = None,
    channel: int | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    device: Device = "cpu",
    um_per_px: float | None = None,
    px_per_degree: float | None = None,
    axial_length: float | None = None,
    scale_table: AnyPath | None = None,
    ignore_metadata_scale: bool = False,
    progress: Progress = no_progress,
) -> Stitching:
    """Join one eye's tiles into montages and count their cones, as `aocones stitch` does.

    Called again, it counts only the tiles that are new or have changed, and follows any edits to `tiles.csv`.

    Args:
        inputs: Tiles, folders of them or manifests: one path, or several. All are of one eye at one visit.
        output: The folder to write. `map_study`, `review_study` and `compare_study` take it as it stands.
        positions: A position file of AOAutomontaging or Fixation_GUI. Tiles are joined without one too.
        model: A model folder of the default method, or the result of `load_model`. The default is the bundled model.
        page, channel, workers, scheduler, device, um_per_px, px_per_degree, axial_length, scale_table,
            ignore_metadata_scale, progress: As for `count_study`.

    Returns:
        The montages, the tables of tiles and overlaps, and the counts. A tile that cannot be read does not stop the
        others: it has a row with the status `error`, and its message is in `errors`.

    Raises:
        AOConesError: If a setting is wrong, a table cannot be read, the tiles are of several eyes or none is usable,
            or `output` cannot be written.
    """
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    settings = count_settings(scaling, model, workers=workers, scheduler=scheduler, device=device)
    if not (settings.model and settings.model.grades):
        raise SettingsError("stitching needs a `model` of the default method, which tells where a tile is gradable")
    paths, folder = as_paths(inputs), as_path(output)
    files, notes = _list_tiles(paths, folder, None if positions is None else as_path(positions), page, channel)
    with ResultsWriter(folder, Call("stitch", paths, (scaling.settings,), settings.model.card.identity)) as writer:
        stitched = _stitch(files, settings, writer, progress)
    # The montages carry their scale, which for tiles of several sizes is not the one that was given.
    counting = replace(
        settings, scaling=Scaling(), running=settings.running.model_copy(update={"workers": None, "scheduler": None})
    )
    if not (entries := stitched_entries(folder, stitched)):
        raise InputError(f"the montages are in {folder}, but dark-field tiles alone show no cones to count")
    results = run_batch(Batch("count", counting), [folder], entries, folder, progress)
    return Stitching(
        results.folder,
        results.study,
        tuple(results.folder / each.file for each in stitched.montages),
        len({each.columns["piece"] for each in stitched.montages}),
        notes=(*writer.notes, *notes, *stitched.notes, *results.notes),
        errors=(*stitched.errors, *results.errors),
    )


def _list_tiles(
    paths: Sequence[Path], folder: Path, positions: Path | None, page: int | None, channel: int | str | None
) -> tuple[list[TileFiles], list[str]]:
    """The tiles, and any note on their positions."""
    if any(path.resolve() == folder.resolve() for path in paths):
        raise SettingsError("`output` must be another folder than that of the tiles")
    if is_results_folder(folder) and not (folder / TILE_COUNTS).is_dir():
        raise SettingsError(f"{folder} holds the results of other images; choose another `output`")
    entries = list_entries(paths, page, channel)
    # An output folder can lie among the tiles.
    entries = [each for each in entries if not (each.image.parent / TILE_COUNTS).is_dir()]
    if not entries or any(each.layers for each in entries):
        raise SettingsError("these are montages already; give them to map, or give the tiles that they were made from")
    files = group_tiles(entries, read_positions(positions) if positions else {})
    missing = [tile.label for tile in files if not tile.position.xy]
    note = f"{positions} has no position for {some_of(missing)}, which are matched by their pixels alone."
    return files, [note] if positions and missing else []


def _stitch(
    files: Sequence[TileFiles], settings: CountSettings, writer: ResultsWriter, progress: Progress
) -> StitchedEye:
    """`montages.json` is written last, so a folder that has one is complete."""
    assert settings.model is not None
    # Taken as it is now, so that an edit which is saved during the run is set aside and not overwritten.
    writer.adopt(TILES)
    adjustments = read_adjustments(writer.folder, [tile.label for tile in files])
    wanted = [tile for tile in files if not adjustments.get(tile.label, Adjustment()).is_excluded]
    names, card = count_names(wanted, settings), settings.model.card
    stated = [
        (tile.position, [(each.label, each.scale, each.columns) for each in tile.entries.values()]) for tile in files
    ]
    fingerprint = sha256(
        ascii((names, stated, sorted(adjustments.items()), settings.scaling.identity, card.threshold)).encode()
    )
    earlier = read_stitched(writer.folder)
    if earlier and earlier.fingerprint == fingerprint and not earlier.errors and _is_complete(earlier, writer):
        return earlier
    old_files = [each.file for each in earlier.montages] if earlier else []
    writer.drop(MONTAGES, quietly=True)

    entries = [entry for tile in wanted for entry in tile.entries.values()]
    running = settings.running
    workers = min(running.workers or (usual_workers(entries) if running.device == "cpu" else 1), len(entries))
    with open_runner(workers, running.scheduler) as runner:
        outcomes = count_tiles(wanted, names, settings, writer, runner, progress)
    errors = {
        tile.label: [each for each in own.values() if isinstance(each, str)]
        for tile, own in zip(wanted, outcomes, strict=True)
    }
    messages = [message for own in errors.values() for message in own]
    usable = [(tile, counted) for tile, own in zip(wanted, outcomes, strict=True) if (counted := _counted(own))]
    if not usable:
        raise InputError(f"no tile can be used: {messages[0] if messages else f'all are excluded in {TILES}'}")

    eye = lay_out_eye(usable, adjustments, settings, writer, progress)
    repeats = count_overlaps(eye, card.threshold)
    written = write_montages(eye, repeats, writer, progress)
    writer.write_or_drop(OVERLAPS, encode_table(rows) if (rows := overlap_rows(eye, repeats)) else None)
    writer.write(LAYOUT, draw_layout(eye.pieces, eye.tiles, [tile.label for tile in eye.files]))
    table = encode_table(tile_rows(files, eye, written.used_fractions, errors, adjustments))
    writer.write_all({TILES: table, TILES_AS_WRITTEN: table})
    for name in set(old_files) - {each.file for each in written.montages}:
        writer.drop(name, quietly=True)
    writer.drop_unwritten(TILE_COUNTS, quietly=True)
    stitched = StitchedEye(
        montages=written.montages,
        model_name=card.name,
        onnx_sha256=card.onnx_sha256,
        fingerprint=fingerprint,
        notes=notes_on(eye, repeats),
        errors=messages,
    )
    writer.write(MONTAGES, json.dumps(stitched.model_dump(), indent=2).encode())
    return stitched


def _counted(outcomes: Mapping[str, CountedImage | str]) -> dict[str, CountedImage]:
    return {modality: each for modality, each in outcomes.items() if isinstance(each, CountedImage)}


def _is_complete(stitched: StitchedEye, writer: ResultsWriter) -> bool:
    """Whether the files that were written with it are still there, and the montages as they were."""
    names = [name for each in stitched.montages for name in (each.file, each.cones_file) if name]
    names += [places_file(each.cones_file) for each in stitched.montages if each.cones_file]
    return all(map(writer.is_unchanged, names)) and all(
        (writer.folder / name).is_file() for name in (TILES, TILES_AS_WRITTEN, LAYOUT)
    )
