"""Scoring detections against manual marks, on the public benchmark or a user's own files."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from aocones.core.detection import Detection
from aocones.core.errors import InputError, SettingsError
from aocones.core.grid import StoredGrid
from aocones.core.image import Image
from aocones.core.points import Points
from aocones.core.types import Array, Progress, no_progress
from aocones.detection.detect import detect
from aocones.detection.imaged import find_imaged
from aocones.detection.model import Model
from aocones.detection.sources import as_one_image
from aocones.evaluation.agreement import Agreement, BlandAltman, agreement, bland_altman
from aocones.evaluation.matching import BORDER, Match, match
from aocones.formats.layout import POINTS, is_results_folder
from aocones.formats.points.reading import read_points, read_points_on
from aocones.manifest import cunefare
from aocones.manifest.entry import Entry
from aocones.manifest.inputs import list_inputs
from aocones.manifest.scaling import Scaling
from aocones.results.pixels import grid_of
from aocones.results.run import read_records

Detector = Callable[[Entry, Image], Array | Detection]


@dataclass(frozen=True)
class Trial:
    """One method on one set of marked images."""

    images: str
    method: str
    entries: Sequence[Entry]
    detector: Detector


@dataclass(frozen=True)
class TrialResult:
    """How a trial's detections matched the marks in each image, and why any image could not be scored."""

    images: str
    method: str
    matches: list[tuple[Entry, Match]]
    failures: list[tuple[Entry, str]]

    @property
    def differences(self) -> BlandAltman:
        """Of the images that were scored. There must be one."""
        return bland_altman([found for _, found in self.matches])

    @property
    def scores(self) -> Agreement | None:
        """Over all the images that were scored. None if there is none."""
        return agreement([found for _, found in self.matches]) if self.matches else None


def plan_trials(
    inputs: Sequence[Path], models: Sequence[Model], detections: Path | None, origin: int | None
) -> list[Trial]:
    """Each model and any saved `detections`; on the benchmark, each published method as well."""
    names = [model.card.name for model in models]
    names = [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)]

    def own_trials(images: str, entries: Sequence[Entry]) -> list[Trial]:
        trials = [
            Trial(images, name, entries, partial(_live, model)) for name, model in zip(names, models, strict=True)
        ]
        return trials + ([Trial(images, "saved detections", entries, _saved(detections, origin))] if detections else [])

    if len(inputs) == 1 and cunefare.is_clone(inputs[0]):
        trials = []
        for collection in cunefare.COLLECTIONS:
            entries = collection.entries(inputs[0], "Validation")
            trials += own_trials(collection.name, entries)
            for method, folder in collection.published(inputs[0]).items():
                trials.append(Trial(collection.name, method, entries, partial(_published, folder)))
        return trials
    entries = list_inputs(inputs)
    if not any(entry.points for entry in entries):
        raise SettingsError(
            "no manual marks found; put <name>_coords.csv or <name>.csv beside each image, "
            "or give a manifest with a points column"
        )
    return own_trials("images", entries)


def _live(model: Model, entry: Entry, image: Image) -> Detection:
    return detect(image, model=model)


def _published(folder: Path, entry: Entry, image: Image) -> Array:
    return cunefare.read_published(folder, entry.image, image.shape)


def _saved(folder: Path, origin: int | None) -> Detector:
    """Points from a results folder, or from a plain folder of <stem>.csv."""
    if not is_results_folder(folder):
        return lambda entry, image: read_points_on(folder / f"{entry.image.stem}.csv", image, origin)
    counted = defaultdict(list)
    for record in read_records(folder):
        counted[record.entry.image.name].append(record)

    def read(entry: Entry, image: Image) -> Array:
        # The images may have moved since, or been named from another folder.
        path = entry.image.absolute().as_posix()
        records = [each for each in counted[entry.image.name] if path.endswith("/" + each.entry.label.lstrip("./"))]
        if len(records) != 1:
            raise InputError(f"{entry.image}: {folder} holds {len(records)} results for this image")
        # The results may have been counted on other pixels of the same file: unturned, or not made square.
        counted_on, grid = grid_of(records[0]), image.stored_grid or StoredGrid(image.shape)
        if counted_on.shape != grid.shape:
            raise InputError(f"{entry.image}: {folder} holds results for an image of another size")
        xy = read_points(folder / POINTS / f"{records[0].stem}.csv", records[0].shape, 0)
        return grid.to_measured(counted_on.to_stored(xy))

    return read


def run_trial(
    trial: Trial,
    scaling: Scaling,
    origin: int | None = None,
    border: int = BORDER,
    progress: Progress = no_progress,
) -> TrialResult:
    """Detects and matches the cones of each image. Those within `border` pixels of its edge are ignored."""
    outcome = TrialResult(trial.images, trial.method, [], [])
    for done, entry in enumerate(trial.entries, 1):
        try:
            if entry.points is None:
                raise InputError(f"{entry.image}: no manual marks")
            image = as_one_image(scaling.open(entry)[0])
            manual = Points(read_points_on(entry.points, image, origin), image.shape, image.um_per_px)
            if isinstance(found := trial.detector(entry, image), Detection):
                xy, imaged, density = (
                    found.points.xy,
                    found.areas.imaged if found.areas.cell == 1 else None,
                    found.density_map,
                )
            else:
                xy, imaged, density = found, find_imaged(image), None
            outcome.matches.append((entry, match(manual, xy, border=border, imaged=imaged, density_map=density)))
        except InputError as error:
            outcome.failures.append((entry, str(error)))
        progress(f"{trial.method} on {trial.images}", done, len(trial.entries))
    return outcome
