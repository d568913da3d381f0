"""Writing a results folder's tables and report again."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from aocones.core.errors import SettingsError
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.formats.files import as_path
from aocones.publish.findings import require_group
from aocones.publish.outputs import publish
from aocones.results.grading.edits import Edits
from aocones.results.relocating import relocate
from aocones.results.run import Run, read_outcomes, read_records
from aocones.results.saved_norm import read_norm
from aocones.results.writer import Call, ResultsWriter
from aocones.study.results import Results


def report_study(
    folder: AnyPath,
    *,
    controls: str | None = None,
    norm: AnyPath | None = None,
    no_norm: bool = False,
    grader: str | None = None,
    any_grader: bool = False,
    images: AnyPath | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Write a results folder's tables, maps and report again with any corrections, as `aocones report` does.

    Nothing is counted again. The choices of `controls`, `norm` and `grader` are remembered.

    Args:
        folder: The results folder.
        controls: The manifest's group of healthy subjects, for z-scores.
        norm: Another study's `norm.json`, or its results folder. Z-scores are then against its controls.
        no_norm: Undo `norm`: z-scores are against this study's own controls.
        grader: Whose corrections come first. Images that this grader did not grade keep another's.
        any_grader: Undo `grader`: finished work comes first, and then the earliest.
        images: A folder in which to find images that were moved or renamed.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        The results.

    Raises:
        AOConesError: If `folder` is not a results folder or cannot be written, the grader or the group is unknown,
            or the norm cannot be read.
    """
    if grader and any_grader:
        raise SettingsError("give `grader` or `any_grader`, not both")
    if norm is not None and no_norm:
        raise SettingsError("give `norm` or `no_norm`, not both")
    folder, saved = as_path(folder), None if norm is None else read_norm(norm)
    records = read_records(folder)
    if grader and not any(Edits(folder, each).has_log_by(grader) for each in records):
        raise SettingsError(f"{folder} holds no edits by {grader!r}")
    require_group(controls, (each.entry.columns for each in records))
    if images is not None and not as_path(images).is_dir():
        raise SettingsError(f"`images`: there is no folder {images}")

    def choose(run: Run) -> Run:
        run = run if controls is None else replace(run, controls=controls or None)
        run = replace(run, norm=saved) if saved or no_norm else run
        return replace(run, grader=grader or None) if any_grader or grader is not None else run

    return publish_again(folder, choose, progress, None if images is None else as_path(images))


def publish_again(
    folder: Path, choose: Callable[[Run], Run], progress: Progress, images: Path | None = None
) -> Results:
    """From what the folder holds, once `choose` has changed its choices. `images` is as for `report_study`."""
    with ResultsWriter(folder, Call("report")) as writer:
        for record in read_records(folder) if writer.run.pending else ():
            writer.claim_files(record)
        if images:
            relocate(writer, read_records(folder), images, progress)
        writer.run = choose(writer.run)
        study = publish(read_outcomes(folder), writer, progress)
    return Results.of(folder, study, writer.notes)
