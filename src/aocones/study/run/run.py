"""Taking a study from its tiles to its report, as a user asks for it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from aocones.core.choices import Device
from aocones.core.errors import SettingsError
from aocones.core.strict import checking_settings
from aocones.core.text import some_of
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.detection.model import Model
from aocones.formats.files import as_path
from aocones.formats.images.planes import Plane
from aocones.formats.layout import STITCHED, TILES
from aocones.formats.locks import locked
from aocones.manifest.entry import Entry
from aocones.manifest.inputs import Inputs, as_paths
from aocones.manifest.montages import StitchedEye, as_in_manifest, stitched_entries
from aocones.manifest.scaling import Scaling
from aocones.manifest.visits import TiledVisit, read_visits
from aocones.publish.findings import require_group
from aocones.results.records import Failure
from aocones.results.saved_norm import read_norm
from aocones.results.settings import CompareSettings, MapSettings
from aocones.study.batch import Batch, run_batch
from aocones.study.compare import unmatched_errors
from aocones.study.compare_choices import CompareChoices
from aocones.study.results import Results
from aocones.study.run.progress import WholeProgress
from aocones.study.run.stitching import VisitStitcher
from aocones.study.settings import count_settings, given_plane, map_settings
from aocones.study.stitch.stitch import require_grading
from aocones.study.tasks import output_stems

_OF_THE_TILES = ("modality", "positions", "page", "channel")
"""These columns of a manifest say nothing of the montages."""


def run_study(
    manifest: AnyPath,
    output: AnyPath,
    *,
    eccentricities: str | Iterable[str] | None = None,
    window_um: float = 100,
    regions: Inputs | None = None,
    repeatability: float | None = None,
    controls: str | None = None,
    norm: AnyPath | None = None,
    model: Model | AnyPath | None = None,
    separately: bool = False,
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
) -> Results:
    """Stitch, count, map and compare every visit of a study, as `aocones run` does.

    Called again, it redoes only what a new visit, a correction or a changed setting touches, so it also resumes.

    Args:
        manifest: A table with a row for each visit: its folder of tiles, subject, eye, date and scale.
        output: The results folder to write. Each visit's montages go into a folder under `stitched` there.
        eccentricities, window_um: As for `map_study`.
        regions, repeatability: As for `compare_study`.
        controls, norm, model, separately, page, channel, workers, scheduler, device, um_per_px, px_per_degree,
            axial_length, scale_table, ignore_metadata_scale: As for `count_study`.
        progress: Called with what is being done, and how much of the whole run is finished, out of a fixed total.

    Returns:
        The results, with the tables of `map_study` and `compare_study`. A visit that fails does not stop the others:
        it has a row with the status `error`, and its message is in `errors`.

    Raises:
        AOConesError: If a setting is wrong or `output` cannot be written; or if the manifest has any problem, in
            which case the message lists them all and nothing has been done.
    """
    with checking_settings():
        CompareSettings(repeatability=repeatability)
    mapping, saved = map_settings(None, None, eccentricities, window_um), None if norm is None else read_norm(norm)
    choices = CompareChoices(repeatability, MapSettings(), None if regions is None else as_paths(regions))
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    settings = count_settings(scaling, model, workers=workers, scheduler=scheduler, device=device)
    require_grading(settings)
    path, folder = as_paths([manifest])[0], as_path(output)
    study = read_visits(path, scaling, given_plane(page, channel))
    visits = [each for each in study.listed if isinstance(each, TiledVisit)]
    require_group(
        controls, (each.row.columns if isinstance(each, TiledVisit) else each.columns for each in study.listed)
    )
    if inside := next((each for each in visits if folder.resolve().is_relative_to(each.row.image.resolve())), None):
        raise SettingsError(f"`output` must lie outside the folders of tiles, and it is in {inside.row.label}")

    whole = WholeProgress(progress)
    stitcher = VisitStitcher(folder, settings, whole)
    with locked(folder / STITCHED):
        stitched = stitcher.stitch(visits)
        listed = [
            image
            for each in study.listed
            for image in (
                _montages_of(each, stitched[each], stitcher.folder_of(each))
                if isinstance(each, TiledVisit)
                else [replace(each, scale=scaling.scale_of(each))]
            )
        ]
        entries, failed = (
            [each for each in listed if isinstance(each, Entry)],
            [each for each in listed if isinstance(each, Failure)],
        )
        comparison, dropped = (
            choices.for_new_count(entries, output_stems(entries), folder) if study.can_be_compared else (None, ())
        )
        # The montages carry their scale, which for tiles of several sizes is not the one that was given.
        counting = replace(settings, scaling=Scaling(ignore_metadata_scale=ignore_metadata_scale))
        batch = Batch("run", counting, controls, mapping, comparison, separately, saved, failed)
        results = run_batch(batch, [path], entries, folder, whole)
    whole.finish()
    notes = (*stitcher.notes, *_notes_on(visits, folder), *dropped, *results.notes)
    return replace(results, notes=notes, errors=(*results.errors, *unmatched_errors(results)))


def _montages_of(visit: TiledVisit, stitched: StitchedEye | str, folder: Path) -> Sequence[Entry | Failure]:
    """With what the manifest says of the visit."""
    columns = {name: text for name, text in visit.row.columns.items() if name not in _OF_THE_TILES}
    row = replace(visit.row, scale=None, points=None, paired=None, plane=Plane(), columns=columns)
    if isinstance(stitched, str):
        return [Failure.of(row, f"{row.label}: {stitched}")]
    montages = [replace(as_in_manifest(each, row), label=each.label) for each in stitched_entries(folder, stitched)]
    return montages or [Failure.of_dark_field(row)]


def _notes_on(visits: Sequence[TiledVisit], folder: Path) -> Iterator[str]:
    yield from (note for visit in visits for note in visit.notes)
    names = {visit.name.casefold() for visit in visits}
    stitched = sorted(path.parent.name for path in (folder / STITCHED).glob(f"*/{TILES}"))
    if unused := [name for name in stitched if name.casefold() not in names]:
        yield (
            f"The manifest no longer lists the tiles of {some_of(unused)} in {folder / STITCHED}. Those folders are "
            f"kept, but no change to their {TILES} is used."
        )
