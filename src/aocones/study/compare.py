"""Comparing the visits of a study."""

from collections.abc import Sequence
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
from aocones.publish.study import is_one_pair
from aocones.results.records import Record
from aocones.results.run import read_outcomes
from aocones.results.settings import CompareSettings
from aocones.study.batch import Batch, run_batch
from aocones.study.report import publish_again
from aocones.study.results import Results
from aocones.study.settings import Origin, count_settings, list_entries


def compare_study(
    inputs: Inputs,
    output: AnyPath | None = None,
    *,
    repeatability: float | None = None,
    model: Model | AnyPath | None = None,
    separately: bool = False,
    use_points: bool = False,
    origin: Origin | None = None,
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
        model, separately, use_points, origin, page, channel, workers, scheduler, device, um_per_px, px_per_degree,
            axial_length, scale_table, ignore_metadata_scale, progress: As for `count_study`. Only `progress` applies
            to a results folder.

    Returns:
        The results, whose `changes` has a row for each later image. One that shows other retina than every earlier
        image is also named in `errors`.

    Raises:
        AOConesError: If a setting is wrong, the order of the visits is unclear, or `output` cannot be written.
    """
    with checking_settings():
        comparison = CompareSettings(repeatability=repeatability)
    paths = as_paths(inputs)
    if len(paths) == 1 and is_results_folder(paths[0]):
        if output and as_path(output).resolve() != paths[0].resolve():
            raise SettingsError("a results folder is compared in place; leave out `output`")
        if use_points or separately:
            option = "use_points" if use_points else "separately"
            raise SettingsError(f"a results folder is compared with the cones that it holds; leave out `{option}`")
        if not is_one_pair(outcomes := read_outcomes(paths[0])):
            timelines([each.entry.columns for each in outcomes if isinstance(each, Record)])
        return _with_failed_pairs(publish_again(paths[0], lambda run: replace(run, comparison=comparison), progress))
    if output is None:
        raise SettingsError("say where to write the results with `output`")
    # One image may be given twice, as a check.
    lists = [[path] for path in paths] if len(set(paths)) == 1 else [paths]
    entries = [entry for each in lists for entry in list_entries(each, page, channel)]
    if len(paths) > 1 and all(map(read_stitched, paths)):
        entries = _as_visits(paths)
    if not is_pair(columns := [entry.columns for entry in entries]):
        timelines(columns)
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    settings = count_settings(scaling, model, use_points, origin, workers, scheduler, device)
    return _with_failed_pairs(
        run_batch(
            Batch("compare", settings, comparison=comparison, separately=separately), paths, entries, output, progress
        )
    )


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


def _with_failed_pairs(results: Results) -> Results:
    pairs = results.study.pairs
    errors = (*results.errors, *(f"{each.after}: {each.message}" for each in pairs if each.verdict == NOT_REGISTERED))
    return replace(results, errors=errors if errors or pairs else ("no eye has images from two visits",))
