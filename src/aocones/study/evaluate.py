"""Scoring detections against manual marks, on the public benchmark or a user's own files."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path

from aocones.core.errors import InputError, SettingsError
from aocones.core.image import Image
from aocones.core.points import Points
from aocones.core.types import Array, Progress, no_progress
from aocones.detection.detect import detect
from aocones.detection.imaged import find_imaged
from aocones.detection.model import Model
from aocones.evaluation.agreement import Agreement, agreement, bland_altman
from aocones.evaluation.matching import BORDER, Match, match
from aocones.io import cunefare
from aocones.io.inputs import list_inputs
from aocones.io.manifests import Entry, read_manifest
from aocones.io.points import read_points
from aocones.io.results import SUMMARY, Results
from aocones.io.tables import Cell, encode_table
from aocones.report.bland_altman import draw_bland_altman
from aocones.study.scaling import Scaling

SCORES, PER_IMAGE = "scores.csv", "scores-per-image.csv"
Detector = Callable[[Entry, Image], Array]


@dataclass(frozen=True)
class Trial:
    """One method on one set of marked images."""

    images: str
    method: str
    entries: Sequence[Entry]
    detector: Detector


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    matches: list[tuple[Entry, Match]]
    failures: list[tuple[Entry, str]]

    @property
    def scores(self) -> Agreement | None:
        return agreement([found for _, found in self.matches]) if self.matches else None


def plan_trials(inputs: Sequence[Path], model: Model, detections: Path | None, origin: int | None) -> list[Trial]:
    """`model`, or the saved `detections`; on the benchmark, each published method as well."""

    def own_trial(name: str, entries: Sequence[Entry]) -> Trial:
        if detections:
            return Trial(name, "saved detections", entries, _saved(detections, origin))
        return Trial(name, model.card.name, entries, lambda _, image: detect(image, model=model).points.xy)

    if len(inputs) == 1 and cunefare.is_clone(inputs[0]):
        trials = []
        for collection in cunefare.COLLECTIONS:
            entries = collection.entries(inputs[0], "Validation")
            trials.append(own_trial(collection.name, entries))
            for method, folder in collection.published(inputs[0]).items():
                trials.append(Trial(collection.name, method, entries, partial(_published, folder)))
        return trials
    entries = list_inputs(inputs)
    if not any(entry.points for entry in entries):
        raise SettingsError(
            "no manual marks found; put <name>_coords.csv or <name>.csv beside each image, "
            "or give a manifest with a points column"
        )
    return [own_trial("images", entries)]


def _published(folder: Path, entry: Entry, image: Image) -> Array:
    return cunefare.read_published(folder, entry.image, image.shape)


def _saved(folder: Path, origin: int | None) -> Detector:
    """Points from a results folder, or from a plain folder of <stem>.csv."""
    if not (folder / SUMMARY).is_file():
        return lambda entry, image: read_points(folder / f"{entry.image.stem}.csv", image.shape, origin)
    counted = defaultdict(list)
    for row in read_manifest(folder / SUMMARY):
        if row.columns.get("points_file"):
            counted[row.image.name].append(row)

    def read(entry: Entry, image: Image) -> Array:
        # The two runs may have named the image from different folders.
        path = entry.image.absolute().as_posix()
        rows = [row for row in counted[entry.image.name] if path.endswith("/" + row.label.lstrip("./"))]
        if len(rows) != 1:
            raise InputError(f"{entry.image}: {folder / SUMMARY} lists {len(rows)} results for this image")
        return read_points(folder / rows[0].columns["points_file"], image.shape, 0)

    return read


def run_trial(
    trial: Trial,
    scaling: Scaling,
    origin: int | None = None,
    border: int = BORDER,
    progress: Progress = no_progress,
) -> Outcome:
    outcome = Outcome(trial, [], [])
    for done, entry in enumerate(trial.entries, 1):
        try:
            if entry.points is None:
                raise InputError(f"{entry.image}: no manual marks")
            image, _ = scaling.open(entry)
            manual = Points(read_points(entry.points, image.shape, origin), image.shape, image.um_per_px)
            found = match(manual, trial.detector(entry, image), border=border, imaged=find_imaged(image))
            outcome.matches.append((entry, found))
        except InputError as error:
            outcome.failures.append((entry, str(error)))
        progress(f"{trial.method} on {trial.images}", done, len(trial.entries))
    return outcome


def write_outcomes(outcomes: Sequence[Outcome], results: Results) -> None:
    totals: list[dict[str, Cell]] = []
    rows: list[dict[str, Cell]] = []
    for outcome in outcomes:
        images, method = outcome.trial.images, outcome.trial.method
        names: dict[str, Cell] = {"set": images, "method": method}
        rows += [names | _image_row(entry, found) for entry, found in outcome.matches]
        rows += [names | {"image": entry.label, "message": message} for entry, message in outcome.failures]
        if scores := outcome.scores:
            totals.append(names | asdict(scores))
            pairs = bland_altman([found for _, found in outcome.matches])
            name = re.sub(r"\W+", "-", f"bland-altman-{images}-{method}".lower())
            results.write(f"{name}.png", draw_bland_altman(pairs, f"{method}: {images} (n = {scores.images})"))
    results.write(SCORES, encode_table(["set", "method", *(field.name for field in fields(Agreement))], totals))
    results.write(PER_IMAGE, encode_table(list(dict.fromkeys(name for row in rows for name in row)), rows))


def _image_row(entry: Entry, found: Match) -> dict[str, Cell]:
    return {
        "image": entry.label,
        "subject": entry.subject,
        "manual_count": found.manual_count,
        "detected_count": found.detected_count,
        "paired": found.paired,
        "missed": len(found.missed),
        "false": len(found.false),
        "dice": found.dice,
        "recall": found.recall,
        "false_discovery": found.false_discovery,
        "position_error_px": float(found.distances.mean()) if found.paired else None,
        "area_mm2": found.area_mm2,
    }
