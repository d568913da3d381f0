"""Stitching one eye's tiles, as a user asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from aocones.core.choices import Device
from aocones.core.errors import InputError, SettingsError
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.detection.card import Card
from aocones.detection.model import Model
from aocones.formats.files import as_path
from aocones.formats.layout import OVERLAPS, TILE_COUNTS, TILES_AS_WRITTEN, is_results_folder
from aocones.manifest.inputs import Inputs, as_paths
from aocones.manifest.montages import stitched_entries
from aocones.manifest.positions import read_positions
from aocones.manifest.scaling import Scaling
from aocones.manifest.tiles import TileFiles, group_tiles, note_on_positions
from aocones.results.writer import Call, ResultsWriter
from aocones.study.batch import Batch, run_batch, worker_count
from aocones.study.executors import open_runner
from aocones.study.results import Results
from aocones.study.settings import CountSettings, count_settings, list_entries
from aocones.study.stitch.job import StitchJob, store_stitched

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
    card = require_grading(settings)
    paths, folder = as_paths(inputs), as_path(output)
    files, notes = _list_tiles(paths, folder, None if positions is None else as_path(positions), page, channel)
    with ResultsWriter(folder, Call("stitch", paths, (scaling.settings,), card.identity)) as writer:
        job = StitchJob.plan(files, settings, writer)
        if not (stitched := job.earlier_result(writer)):
            with open_runner(worker_count(settings.running, job.entries), scheduler) as runner:
                stitched = store_stitched(writer, partial(job.stitch, writer.write, runner, progress))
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
        notes=(*writer.notes, *notes, *results.notes, *stitched.agreement),
        errors=results.errors,
    )


def require_grading(settings: CountSettings) -> Card:
    """The model's card. Raises a `SettingsError` unless it is a model that stitching can use."""
    if not (settings.model and settings.model.grades):
        raise SettingsError("stitching needs a `model` of the default method, which tells where a tile is gradable")
    return settings.model.card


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
    return files, note_on_positions(positions, files)
