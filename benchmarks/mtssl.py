"""The MTSSL tables of docs/reproductions.md. Run it again to resume.

python benchmarks/mtssl.py DATA/cunefare2017 -o runs [--preset paper --device cuda]
"""

import argparse
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

import aocones
from aocones.core.detection import Areas
from aocones.core.types import no_progress
from aocones.detection.baselines.recount import recount
from aocones.evaluation.agreement import agreement
from aocones.evaluation.comparison import compare_counts
from aocones.evaluation.matching import Match, match
from aocones.formats.files import write_text
from aocones.manifest import cunefare
from aocones.training.data import list_training_inputs, read_items
from aocones.training.density.mtssl import METHODS, PRESETS
from aocones.training.hardware import Hardware
from aocones.training.job import Job
from aocones.training.train import choose_settings, train

SEEDS, SHARES, MODALITIES = (0, 1, 2), (1, 0.1), ("split", "confocal")
NOISE = (0, 0.25, 0.5, 1)


@dataclass(frozen=True)
class Run:
    method: str
    changes: dict = field(default_factory=dict)
    only: str = ""
    """Train on this modality alone."""
    start: Run | None = None

    @property
    def name(self):
        parts = [self.method, self.only, *(f"{name}={value}" for name, value in self.changes.items())]
        return "_".join(filter(None, parts)) + (f"_from_{self.start.name}" if self.start else "")


def main_run(method, share=1, seed=0, **changes):
    return Run(method, {"label_share": share, "seed": seed, **changes})


class Bench:
    def __init__(self, options):
        self.options, self.hardware = options, Hardware(options.device)
        self.training = read_items(list_training_inputs([options.clone]), None)
        self.tests = read_items([e for c in cunefare.COLLECTIONS for e in c.entries(options.clone, "Validation")], None)
        self.modality = np.array([item.entry.columns["modality"] for item in self.tests])
        self.graded = [aocones.detect(item.image) for item in self.tests]

    def model(self, run):
        folder = self.options.output / run.name
        if not (folder / "card.json").exists():
            job = Job(run.method, folder, run.start and self.model(run.start), self.hardware)
            items = [item for item in self.training if run.only in ("", item.entry.columns["modality"])]
            train(job, items, choose_settings(job, self.options.preset, run.changes))
        return folder

    def matches(self, run, points="transport", noise=0):
        saved = self.options.output / run.name / f"matches-{points}-{noise}.json"
        if not saved.exists():
            model = aocones.load_model(self.model(run))
            reading = model.card.density.model_copy(update={"points": points})
            found = self.score(replace(model, card=model.card.model_copy(update={"density": reading})), noise)
            write_text(saved, json.dumps([asdict(each) for each in found], default=np.ndarray.tolist))
        return [Match(**each) for each in json.loads(saved.read_text())]

    def score(self, model, noise=0):
        """All of each image is taken as gradable, so that noise tests the method and not the grading."""
        rng, matches = np.random.default_rng(0), []
        for item, graded in zip(self.tests, self.graded, strict=True):
            pixels = item.image.pixels + rng.normal(0, noise * item.image.pixels.std(), item.image.shape)
            whole = replace(graded, areas=Areas(graded.areas.imaged, graded.areas.imaged))
            found = recount(aocones.Image(pixels), whole, model, no_progress) if model else graded
            matches.append(match(item.marks, found.points.xy, density_map=found.density_map))
        return matches

    def row(self, label, *repeats):
        """Each score as the mean over `repeats`, the RMSE with its SD."""
        cells = []
        for modality in MODALITIES:
            scores = [agreement(np.array(matches)[self.modality == modality]) for matches in repeats]
            rmse, r_squared, error, f1 = np.array(
                [(each.count_rmse, each.r_squared, each.relative_mae_percent, each.dice) for each in scores]
            ).T
            spread = f" ± {rmse.std(ddof=1):.2f}" if len(repeats) > 1 else ""
            cells += [
                f"{rmse.mean():.2f}{spread}",
                f"{r_squared.mean():.3f}",
                f"{error.mean():.1f}%",
                f"{f1.mean():.3f}",
            ]
        print(f"| {label} | {' | '.join(cells)} |", flush=True)

    def wilcoxon(self, share, *methods):
        """On each subject's RMSE over all seeds."""
        first, second = ([m for seed in SEEDS for m in self.matches(main_run(name, share, seed))] for name in methods)
        test = compare_counts(first, second, [item.subject for item in self.tests] * len(SEEDS))
        return f"{test.first_better} of {test.pairs}, p = {test.p_value:.1g}"


def heading(first):
    names = [f"{modality} {score}" for modality in MODALITIES for score in ("RMSE", "R²", "rel. MAE", "F1")]
    print(f"\n| {first} | {' | '.join(names)} |\n{'|---' * (len(names) + 1)}|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--preset", default="cpu", choices=PRESETS)
    parser.add_argument("--device", default="cpu")
    bench = Bench(parser.parse_args())

    heading("Method, labels")
    bench.row("Default detector", bench.score(None))
    bench.row("Delaunay, none", bench.score(aocones.load_model("delaunay")))
    for share in SHARES:
        for method in METHODS:
            bench.row(f"`{method}`, {share:.0%}", *(bench.matches(main_run(method, share, seed)) for seed in SEEDS))
    print(
        f"\n| Subjects counted better | {' | '.join(f'{share:.0%} of the labels' for share in SHARES)} |\n|---|---|---|"
    )
    for pair in [(method, "supervised") for method in METHODS[1:]] + [("mtssl", other) for other in METHODS[1:-1]]:
        print(f"| `{pair[0]}` than `{pair[1]}` | {' | '.join(bench.wilcoxon(share, *pair) for share in SHARES)} |")

    heading("`mtssl`, seed 0")
    full = main_run("mtssl")
    bench.row("As it stands", bench.matches(full))
    bench.row("Maxima for transport", bench.matches(full, points="maxima"))
    bench.row("70% of the labels", bench.matches(main_run("mtssl", 0.7)))
    changes = [{"ablation": f"M{number}"} for number in range(1, 6)] + [{"patch_px": 80}, {"patch_px": 128}]
    changes += [{"steps": 8000}]
    for name, weights in (("inpainting", (0.25, 1)), ("ranking", (0.25, 1)), ("dice", (0.2, 0.8))):
        changes += [{f"{name}_weight": weight} for weight in weights]
    for change in changes:
        bench.row("`{}={}`".format(*next(iter(change.items()))), bench.matches(main_run("mtssl", **change)))
    for noise in NOISE[1:]:
        bench.row(f"Added noise, {noise} of the image's SD", bench.matches(full, noise=noise))

    heading("Another modality")
    confocal = Run("stssl-ip", only="confocal")
    bench.row("`stssl-ip` on confocal", bench.matches(confocal))
    bench.row(
        "The same, fine-tuned on 10% of split", bench.matches(Run("stssl-ip", {"label_share": 0.1}, "split", confocal))
    )
    bench.row("`supervised` on 10% of split", bench.matches(Run("supervised", {"label_share": 0.1}, "split")))


if __name__ == "__main__":
    main()
