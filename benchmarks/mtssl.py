"""The MTSSL tables of docs/reproductions.md. Run it again to resume.

python benchmarks/mtssl.py DATA -o runs [--preset paper --device cuda] [--tables search methods ablations all-labels]
"""

import argparse
import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from speed.timing import heading, row

import aocones
from aocones.core.detection import Areas
from aocones.core.types import no_progress
from aocones.detection.baselines.recount import recount
from aocones.evaluation.agreement import agreement
from aocones.evaluation.comparison import compare_counts
from aocones.evaluation.matching import Match, match
from aocones.formats.files import write_text
from aocones.formats.images.reading import read_image
from aocones.manifest import cunefare
from aocones.manifest.entry import Entry
from aocones.training.calibrate import split_marked
from aocones.training.data import Item, list_training_inputs, read_items
from aocones.training.degrading import flood_copy
from aocones.training.density.models import with_share_of_labels
from aocones.training.density.mtssl import METHODS
from aocones.training.density.settings import MTSSL_PRESETS
from aocones.training.hardware import Hardware
from aocones.training.job import Job
from aocones.training.train import choose_settings, train

SEEDS, KINDS = (0, 1, 2), ("split", "confocal", "flood")
UNMARKED = "chen2016/aoslo", "chen2016/canon", "chen2016/canon-outer", "nih2021", "shrew", "schmidt2018", "fovea"
POOL_OVER_LABELLED = 10
RATE_FACTORS = 3, 6
WEIGHTS = {
    "the paper's": {"dice_weight": 0.4, "inpainting_weight": 0.5, "ranking_weight": 0.5},
    "for counting": {"dice_weight": 0.8, "inpainting_weight": 0.1, "ranking_weight": 0.1},
}
SHORT = 1 / 3
"""The length of the search's and the ablations' runs, as a share of the preset's."""
NOISE = 0, 0.25, 0.5, 1
WRONG = 0.1


@dataclass(frozen=True)
class Run:
    method: str
    changes: dict = field(default_factory=dict)
    seed: int = 0
    length: float = 1
    has_all_labels: bool = False
    """Whether it learns from the public training images alone, as `aocones train` does given their clone."""

    @property
    def name(self):
        changes = [f"{name}={value}" for name, value in self.changes.items()]
        labels = ["all-labels"] * self.has_all_labels
        return "_".join([self.method, *changes, f"length={self.length:.2f}", f"seed={self.seed}", *labels])


def kind_of(item):
    return item.entry.columns["modality"]


def at_flood_quality(items):
    """A copy of each confocal image. A flood camera has nothing like split detection."""
    rng, copies = np.random.default_rng(0), []
    for item in items:
        if kind_of(item) == "confocal" and (found := aocones.detect(item.image)).count:
            entry = replace(item.entry, columns={**item.entry.columns, "modality": "flood"})
            copies.append(replace(flood_copy(rng, item, float(np.median(found.sizes))), entry=entry))
    return copies


def unmarked_item(path):
    columns = {"modality": "split" if "_split_" in path.name else "confocal"}
    return Item(Entry(path, path.name, columns=columns), read_image(path), None, None)


def area(items):
    return sum(int(item.imaged.sum()) for item in items)


class Trial:
    """The images, and the models and scores that have been made so far."""

    def __init__(self, options):
        self.options, self.hardware = options, Hardware(options.device)
        clone = options.data / "cunefare2017"
        self.training = read_items(list_training_inputs([clone]), None)
        self.marked = self.training + at_flood_quality(self.training)
        tests = read_items(
            [entry for each in cunefare.COLLECTIONS for entry in each.entries(clone, "Validation")], None
        )
        self.tests = tests + at_flood_quality(tests[::4])

    @cached_property
    def unmarked(self):
        paths = sorted(path for folder in UNMARKED for path in (self.options.data / folder).rglob("*.tif"))
        items = [unmarked_item(path) for path in paths]
        return items + at_flood_quality(items)

    @cached_property
    def label_share(self):
        return area(self.marked + self.unmarked) / POOL_OVER_LABELLED / area(split_marked(self.marked)[0])

    def items(self, run):
        """The seed also draws which images keep their marks. A flood copy goes with its original."""
        if run.has_all_labels:
            return self.training
        kept = {
            item.entry.image for item in with_share_of_labels(self.training, self.label_share, run.seed) if item.marks
        }
        return [item if item.entry.image in kept else replace(item, marks=None) for item in self.marked] + self.unmarked

    def model(self, run):
        job = Job(run.method, self.options.output / run.name, hardware=self.hardware)
        if not (job.folder / "card.json").exists():
            steps = MTSSL_PRESETS[run.method][self.options.preset].steps
            length = {"steps": round(run.length * steps)} if steps else {}
            changes = {**run.changes, **length, "seed": run.seed}
            train(job, self.items(run), choose_settings(job, self.options.preset, changes))
        return aocones.load_model(job.folder)

    def matches(self, run):
        """On the validation sets."""
        saved = self.options.output / run.name / "matches.json"
        if not saved.exists():
            found = score(self.model(run), self.tests)
            write_text(saved, json.dumps([asdict(each) for each in found], default=np.ndarray.tolist))
        return [Match(**each) for each in json.loads(saved.read_text())]

    def left_out_errors(self, run):
        """The relative MAE of each kind of image, on training subjects that the model did not learn from."""
        saved = self.options.output / run.name / "left-out.json"
        if not saved.exists():
            model = self.model(run)
            items = [item for item in self.marked if item.entry.subject in model.card.left_out_subjects]
            write_text(saved, json.dumps([each.relative_mae_percent for each in by_kind(items, score(model, items))]))
        return json.loads(saved.read_text())

    def candidates(self, method):
        return [
            Run(method, {"rate_factor": rate, **WEIGHTS[name]}, 0, SHORT)
            for rate, name in product(RATE_FACTORS, WEIGHTS)
        ]

    def best(self, method):
        return min(self.candidates(method), key=lambda run: np.mean(self.left_out_errors(run))).changes

    def print_scores(self, label, *repeats):
        """Each score as the mean over `repeats`, and the relative MAE with its SD."""
        cells = []
        for scores in zip(*(by_kind(self.tests, matches) for matches in repeats), strict=True):
            error, rmse, f1 = np.transpose([(each.relative_mae_percent, each.count_rmse, each.dice) for each in scores])
            spread = f" ± {error.std(ddof=1):.1f}" if len(repeats) > 1 else ""
            cells += [f"{error.mean():.1f}{spread}", f"{rmse.mean():.1f}", f"{f1.mean():.3f}"]
        row(label, *cells)


def by_kind(items, matches):
    return [
        agreement([each for item, each in zip(items, matches, strict=True) if kind_of(item) == kind]) for kind in KINDS
    ]


def score(model, items):
    """All of each image is taken as gradable, so that the scores test the method and not the grading."""
    matches, blank = [], aocones.detect(items[0].image)
    for item in items:
        whole = replace(blank, areas=Areas(item.imaged, item.imaged), points=item.marks)
        found = recount(item.image, whole, model, no_progress) if model else aocones.detect(item.image)
        matches.append(match(item.marks, found.points.xy, density_map=found.density_map))
    return matches


def scores_heading(first):
    heading(first, *(f"{kind} {name}" for kind in KINDS for name in ("rel. MAE, %", "RMSE", "F1")))


def search(trial):
    heading("Method", *(f"Rate × {rate}, weights {name}" for rate, name in product(RATE_FACTORS, WEIGHTS)))
    for method in METHODS:
        row(f"`{method}`", *(f"{np.mean(trial.left_out_errors(run)):.1f}%" for run in trial.candidates(method)))


def methods(trial):
    runs = {f"`{method}`": Run(method, trial.best(method)) for method in METHODS}
    runs["`supervised`, twice as long"] = replace(runs["`supervised`"], length=2)
    results = {label: [] for label in runs}
    for seed, label in product(SEEDS, runs):
        results[label].append(trial.matches(replace(runs[label], seed=seed)))
    print(
        f"\nThe pool has {area(trial.marked + trial.unmarked):,} px, and {trial.label_share:.0%} of the marks are used."
    )
    scores_heading("Method")
    trial.print_scores("Default detector", score(None, trial.tests))
    trial.print_scores("Delaunay", score(aocones.load_model("delaunay"), trial.tests))
    for label, repeats in results.items():
        trial.print_scores(label, *repeats)

    heading("First", "Second", "Subjects that the first counts better")
    subjects, (control, *pretrained, joint, longer) = [item.subject for item in trial.tests] * len(SEEDS), runs
    for pair in [(each, control) for each in (*pretrained, joint, longer)] + [
        (joint, each) for each in (*pretrained, longer)
    ]:
        test = compare_counts(*([each for matches in results[label] for each in matches] for label in pair), subjects)
        row(*pair, f"{test.first_better} of {test.pairs}, p = {test.p_value:.1g}")


def ablations(trial):
    heading("Ablation", *KINDS)
    for ablation in (None, "M1", "M2", "M3", "M4", "M5"):
        changes = trial.best("mtssl") | ({"ablation": ablation} if ablation else {})
        row(ablation or "None", *(f"{error:.1f}%" for error in trial.left_out_errors(Run("mtssl", changes, 0, SHORT))))


def all_labels(trial):
    runs = [Run("mtssl", {"rate_factor": 3}, seed, length=2, has_all_labels=True) for seed in SEEDS]
    scores_heading("With all the labels")
    for run in runs:
        trial.print_scores(f"`mtssl`, seed {run.seed}", trial.matches(run))
    heading("Added noise", *(f"{kind} {name}" for kind in KINDS[:2] for name in ("rel. MAE", "`ok`", "`ok` and wrong")))
    rng, model = np.random.default_rng(0), trial.model(runs[0])
    for noise in NOISE:
        cells = []
        for kind, step in (("split", 1), ("confocal", 8)):
            items = [item for item in trial.tests if kind_of(item) == kind][::step]
            images = [
                item.image.pixels + rng.normal(0, noise * item.image.pixels.std(), item.image.shape) for item in items
            ]
            noisy = [replace(item, image=aocones.Image(pixels)) for item, pixels in zip(items, images, strict=True)]
            errors = [gradable_error(item, model) for item in noisy]
            passed = [error for error in errors if error is not None]
            wrong = sum(abs(error) > WRONG for error in passed)
            cells += [
                f"{agreement(score(model, noisy)).relative_mae_percent:.1f}%",
                f"{len(passed)} of {len(items)}",
                wrong,
            ]
        row(noise, *cells)


def gradable_error(item, model):
    """The relative error of the count, against the marks in the gradable area. None unless the status is `ok`."""
    found = aocones.detect(item.image, model=model)
    if found.status != "ok":
        return None
    marks = replace(item.marks, xy=item.marks.xy[found.areas.gradable_at(item.marks.xy)])
    matched = match(marks, found.points.xy, density_map=found.density_map)
    return matched.detected_count / matched.manual_count - 1


TABLES = {"search": search, "methods": methods, "ablations": ablations, "all-labels": all_labels}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--preset", default="cpu", choices=("smoke", "cpu", "paper"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    options = parser.parse_args()
    trial = Trial(options)
    for name in options.tables:
        TABLES[name](trial)


if __name__ == "__main__":
    main()
