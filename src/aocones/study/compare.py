"""Comparing the visits of a study."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from aocones.core.choices import Device
from aocones.core.errors import InputError, SettingsError
from aocones.core.strict import checking_settings
from aocones.core.text import some_of
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.detection.model import Model
from aocones.formats.files import as_path
from aocones.formats.layout import is_results_folder
from aocones.manifest.entry import Entry
from aocones.manifest.inputs import Inputs, as_paths, list_inputs
from aocones.manifest.montages import read_stitched
from aocones.manifest.scaling import Scaling
from aocones.manifest.timeline import is_pair, timelines
from aocones.publish.changes.comparisons import NOT_REGISTERED
from aocones.publish.findings import require_group
from aocones.publish.study import is_one_pair
from aocones.results.run import Run, read_outcomes, read_records
from aocones.results.saved_norm import read_norm
from aocones.results.settings import CompareSettings
from aocones.study.batch import Batch, run_batch
from aocones.study.compare_choices import CompareChoices
from aocones.study.report import publish_again
from aocones.study.results import Results
from aocones.study.settings import Origin, count_settings, list_entries, map_settings
from aocones.study.tasks import output_stems


def compare_study(
    inputs: Inputs,
    output: AnyPath | None = None,
    *,
    repeatability: float | None = None,
    regions: Inputs | None = None,
    eye: str | None = None,
    fovea: tuple[float, float] | None = None,
    eccentricities: str | Iterable[str] | None = None,
    window_um: float | None = None,
    model: Model | AnyPath | None = None,
    separately: bool = False,
    use_points: bool = False,
    origin: Origin | None = None,
    controls: str | None = None,
    norm: AnyPath | None = None,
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
    """Register each eye's visits, pair their cones and say whether any were lost, as `aocones compare` does.

    Args:
        inputs: Two images, or several stitched folders, the earliest first; a manifest with subjects and dates; or a
            results folder, which is compared in place, with its corrections and without counting again.
        output: The results folder to write. Leave it out when the input is one.
        repeatability: Your own 95% limit, in percent, for a field of 300 cones. It is used where it is wider than a
            pair's own.
        regions: ImageJ .roi or .zip files of areas to follow, or a folder of them. Name each file after the image that
            it was drawn on, unless that is the first of a single eye.
        fovea: The x, y of the foveal centre in the first image of a single eye. By default it is taken from the
            manifest, or from the visit that shows it best.
        eye, eccentricities, window_um: As for `map_study`. A results folder keeps these choices and the two above.
        model, separately, use_points, origin, controls, norm, page, channel, workers, scheduler, device, um_per_px,
            px_per_degree, axial_length, scale_table, ignore_metadata_scale, progress: As for `count_study`. Of these,
            only `controls`, `norm` and `progress` apply to a results folder.

    Returns:
        The results, whose `changes` has a row for each later image, `regions` one for each region and visit, and
        `lesions` one for each lesion and visit. An image that shows other retina than every earlier one is also named
        in `errors`.

    Raises:
        AOConesError: If a setting is wrong, the order of the visits is unclear, or `output` cannot be written.
    """
    with checking_settings():
        CompareSettings(repeatability=repeatability)
    sampling, saved = map_settings(eye, fovea, eccentricities, window_um), None if norm is None else read_norm(norm)
    choices = CompareChoices(repeatability, sampling, None if regions is None else as_paths(regions))
    paths = as_paths(inputs)
    if len(paths) == 1 and is_results_folder(paths[0]):
        if output and as_path(output).resolve() != paths[0].resolve():
            raise SettingsError("a results folder is compared in place; leave out `output`")
        if use_points or separately:
            option = "use_points" if use_points else "separately"
            raise SettingsError(f"a results folder is compared with the cones that it holds; leave out `{option}`")
        records = read_records(paths[0])
        if not is_one_pair(read_outcomes(paths[0])):
            timelines([each.entry.columns for each in records])
        comparison = choices.settings([each.entry for each in records], [each.stem for each in records], paths[0])
        require_group(controls, (each.entry.columns for each in records))

        def updated(run: Run) -> Run:
            return replace(run, comparison=comparison, controls=controls or run.controls, norm=saved or run.norm)

        return _with_failed_pairs(publish_again(paths[0], updated, progress))
    if output is None:
        raise SettingsError("say where to write the results with `output`")
    # One image may be given twice, as a check.
    lists = [[path] for path in paths] if len(set(paths)) == 1 else [paths]
    entries = [entry for each in lists for entry in list_entries(each, page, channel)]
    if len(paths) > 1 and all(map(read_stitched, paths)):
        entries = _as_visits(paths)
    if not is_pair(columns := [entry.columns for entry in entries]):
        timelines(columns)
    comparison, dropped = choices.for_new_count(entries, output_stems(entries), as_path(output))
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    settings = count_settings(scaling, model, use_points, origin, workers, scheduler, device)
    batch = Batch("compare", settings, controls, comparison=comparison, separately=separately, norm=saved)
    results = run_batch(batch, paths, entries, output, progress)
    return _with_failed_pairs(replace(results, notes=(*dropped, *results.notes)))


def _as_visits(folders: Sequence[Path]) -> list[Entry]:
    """The montages of one eye's stitched folders. They are in the order given, unless all have a date or a visit."""
    visits = [list_inputs([folder]) for folder in folders]
    if not set.intersection(*({entry.columns["modality"] for entry in each} for each in visits)):
        raise InputError(f"{some_of(list(map(str, folders)))} have no modality in common; check their tiles' names")
    stated = [each[0].columns for each in visits]
    shared = {"subject": folders[0].resolve().name} | {
        name: own[name] for own in stated for name in ("subject", "eye") if name in own
    }
    unusable = {name for name in ("date", "visit") if not all(name in own for own in stated)}
    return [
        replace(
            entry,
            label=entry.path_in_input,
            columns={**shared, "visit": str(visit)}
            | {name: text for name, text in entry.columns.items() if name not in unusable},
        )
        for visit, entries in enumerate(visits, 1)
        for entry in entries
    ]


def unmatched_errors(results: Results) -> tuple[str, ...]:
    """A message for each later image that could not be compared, and for each drawn region that was not measured."""
    errors = tuple(f"{each.after}: {each.message}" for each in results.study.pairs if each.verdict == NOT_REGISTERED)
    if (settings := results.study.run.comparison) and (comparisons := results.study.comparisons):
        errors += tuple(
            f"{pair.after}: {pair.message}" for eye in comparisons.changes_by_eye if not eye.basis for pair in eye.pairs
        )
        outlined = {stem for eye in comparisons.changes_by_eye for stem in eye.outlined}
        errors += tuple(
            f"the regions drawn on {stem} were not measured, since that image was not matched with another visit's"
            for stem in dict.fromkeys(each.stem for each in settings.drawn)
            if stem not in outlined
        )
    return errors


def _with_failed_pairs(results: Results) -> Results:
    pairs, has_repeats = results.study.pairs, bool(results.study.comparisons and results.study.comparisons.repeats)
    errors = (*results.errors, *unmatched_errors(results))
    return replace(results, errors=errors if errors or pairs or has_repeats else ("no eye has images from two visits",))
