"""Fine-tuning with and without unmarked images: the tables of docs/benchmarks.md. Run it again to resume.

python benchmarks/tuning.py DATA -o runs/tuning [--shifts rpe to-confocal to-split noise] [--crops 1 5 20] [--steps 600]
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from pretext_tuning import tuned_with_pretext
from speed.timing import heading, row

import aocones
from aocones.core.errors import ModelError
from aocones.detection.model import BUNDLED
from aocones.evaluation.agreement import agreement
from aocones.evaluation.comparison import compare_counts
from aocones.formats.points.reading import marks_beside
from aocones.manifest import cunefare
from aocones.manifest.entry import Entry
from aocones.training.calibrate import match_item
from aocones.training.data import read_items
from aocones.training.degrading import poorer_copy
from aocones.training.job import Job
from aocones.training.train import choose_settings, train

RPE_TEST_SUBJECTS = 4
ONE_MODALITY = {"steps": 1200, "simulated_images": 0, "pixels_per_batch": 4 * 96 * 96, "learning_rate": 4e-3}


@dataclass(frozen=True)
class Shift:
    """A model, images of a kind that is new to it, and more of that kind from other subjects."""

    start: Path
    images: list
    tests: list


def trained(folder, start, items, changes):
    """None if the model is refused, for filling lesions."""
    job = Job("default", folder, start)
    try:
        if not (folder / "card.json").exists():
            train(job, items, choose_settings(job, "cpu", changes))
    except ModelError as error:
        print(f"{folder.name}: {error}", file=sys.stderr)
        return None
    return folder


def public(options, collection, part):
    return read_items(collection.entries(options.data / "cunefare2017", part), None)


def rpe(options):
    paths = sorted(options.data.glob("rpe2024/*/*.tif"))
    entries = [Entry(path, path.name, marks_beside(path), columns={"subject": path.parent.name}) for path in paths]
    items = read_items(entries, None)
    tested = sorted({item.subject for item in items})[-RPE_TEST_SUBJECTS:]
    return Shift(BUNDLED, *([item for item in items if (item.subject in tested) == wanted] for wanted in (False, True)))


def between(known, new, options):
    """The bundled model knows both modalities, so a model is first trained briefly on one alone."""
    start = trained(options.output / known.name, None, public(options, known, "Training"), ONE_MODALITY)
    return Shift(start, *(public(options, new, part) for part in ("Training", "Validation")))


def noise(options):
    """Simulated blur and noise on the split images."""
    rng, parts = np.random.default_rng(0), ("Training", "Validation")
    return Shift(
        BUNDLED, *([poorer_copy(rng, item) for item in public(options, cunefare.SPLIT, part)] for part in parts)
    )


SHIFTS = {
    "rpe": rpe,
    "to-confocal": partial(between, cunefare.SPLIT, cunefare.CONFOCAL),
    "to-split": partial(between, cunefare.CONFOCAL, cunefare.SPLIT),
    "noise": noise,
}


def nameless(item):
    """With no subject, none of the few marked crops is left out of training."""
    return replace(item, entry=replace(item.entry, columns={**item.entry.columns, "subject": ""}))


def arms(name, shift, crops, seed, options):
    """The label and the folder of each model. The seed also draws which images keep their marks."""
    pool = [nameless(shift.images[at]) for at in np.random.default_rng(seed).permutation(len(shift.images))]
    marked, unmarked = pool[:crops], [replace(item, marks=None) for item in pool[crops:]]
    alone, both, pretext = (options.output / f"{name}-{crops}-{arm}-{seed}" for arm in ("alone", "both", "pretext"))
    changes = {"steps": options.steps, "seed": seed}
    # Unmarked images add a second stage, so the control's one is twice as long.
    control = trained(alone, shift.start, marked, changes | {"steps": 2 * options.steps}) if marked else shift.start
    yield "None", control
    if unmarked:
        yield "Self-training", trained(both, shift.start, marked + unmarked, changes)
    if marked and unmarked and control and options.pretext:
        settings = choose_settings(Job("default", pretext, control), "cpu", changes)
        yield "Pretext tasks", tuned_with_pretext(pretext, control, marked, unmarked, settings)


def matches(folder, shift):
    model = aocones.load_model(folder)
    return [match_item(item, model) for item in shift.tests]


def report(name, options):
    shift = SHIFTS[name](options)
    heading(name, "Use of unmarked images", "Dice", "Rel. MAE, %", "By seed", "Subjects counted better than with none")
    before = agreement(matches(shift.start, shift))
    row("Before", "", f"{before.dice:.3f}", f"{before.relative_mae_percent:.1f}", "", "")
    for crops in options.crops:
        repeats = defaultdict(dict)
        for seed in options.seeds:
            for label, folder in arms(name, shift, crops, seed, options):
                repeats[label] |= {seed: matches(folder, shift)} if folder else {}
        for label, own in repeats.items():
            row(f"{crops} marked", label, *cells(own, repeats["None"], shift, options.seeds))


def cells(own, control, shift, seeds):
    """`own` and `control` hold the matches of each seed whose model was not refused. Means are of the seeds of both."""
    scores = {seed: agreement(each) for seed, each in own.items()}
    by_seed = ", ".join(f"{scores[seed].relative_mae_percent:.1f}" if seed in own else "refused" for seed in seeds)
    if not (shared := sorted(own.keys() & control.keys())):
        return "", "", by_seed, ""
    dice, error = np.mean([(scores[seed].dice, scores[seed].relative_mae_percent) for seed in shared], axis=0)
    pooled = ([match for seed in shared for match in each[seed]] for each in (own, control))
    test = compare_counts(*pooled, [item.subject for item in shift.tests] * len(shared))
    return f"{dice:.3f}", f"{error:.1f}", by_seed, "" if own is control else f"{test.first_better} of {test.pairs}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--shifts", nargs="+", default=["rpe", "to-confocal"], choices=SHIFTS)
    parser.add_argument("--crops", nargs="+", type=int, default=[1, 5])
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--pretext", action="store_true", help="also try MTSSL's tasks on the unmarked images")
    options = parser.parse_args()
    for name in options.shifts:
        report(name, options)


if __name__ == "__main__":
    main()
