"""The robustness table of docs/benchmarks.md, with default settings.

python benchmarks/robustness.py DATA

DATA is the folder of real data. While developing a model, pass --subjects with training subjects that
it has not seen: the validation sets only score finished candidates.
"""

import argparse
import logging
from pathlib import Path

import artefacts
import fields
import numpy as np
import steadiness
from fields import Field
from scipy.spatial import KDTree

import aocones
from aocones.core.points import inside, values_at
from aocones.detection.detect import find_candidates
from aocones.detection.interval import count_interval
from aocones.evaluation.agreement import agreement
from aocones.evaluation.matching import match
from aocones.formats.points.reading import read_points
from aocones.manifest import cunefare
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

FIGURES = {}
"""By name, those that benchmarks/acceptance.py checks."""


def row(test, measured, figures=()):
    print(f"| {test} | {measured} |", flush=True)
    FIGURES.update(figures)


def load(collection, clone, subjects):
    loaded = []
    for entry in collection.entries(clone, "Training" if subjects else "Validation"):
        if not subjects or entry.subject in subjects:
            pixels = aocones.read_image(entry.image).pixels
            loaded.append(Field(pixels, read_points(entry.points, pixels.shape), entry.scale.um_per_px))
    return loaded


class Bench:
    def __init__(self, model):
        self.model, self.rng = model, np.random.default_rng(0)

    def detect(self, pixels):
        return aocones.detect(pixels, model=self.model)

    def score(self, cases, tolerance=None):
        """The matches, and the share of images that are `ok`."""
        found = [self.detect(case.pixels) for case in cases]
        matches = [
            match(
                aocones.Points(case.xy, case.pixels.shape, case.um_per_px),
                each.points.xy,
                border=case.border,
                tolerance_px=tolerance and tolerance * case.spacing,
            )
            for case, each in zip(cases, found, strict=True)
        ]
        return matches, np.mean([each.status == "ok" for each in found])

    def dice(self, cases):
        return agreement(self.score(cases)[0]).dice

    def as_published(self, name, cases):
        matches, ok = self.score(cases)
        scores = agreement(matches)
        row(
            name,
            f"Dice {scores.dice:.4f}, bias {scores.bias:+,.0f}, limits ±{scores.limits:,.0f}; {ok:.1%} `ok`",
            {f"{name} Dice": scores.dice, f"{name} limits": scores.limits},
        )
        if self.model.card.interval:
            _, held, widths = self.intervals(cases).T
            row(f"{name}: interval", f"holds the manual count in {np.mean(held):.1%}; median ±{np.median(widths):.1%}")

    def intervals(self, cases):
        """For each image that gets a count: its cones' mean score, whether its interval holds, and its width."""
        card, rows = self.model.card, []
        for case in cases:
            peaks, areas = find_candidates(self.model, aocones.Image(case.pixels))
            scores = peaks.scores[inside(peaks.xy, case.pixels.shape, case.border)]
            marks = np.count_nonzero(inside(case.xy, case.pixels.shape, case.border) & areas.gradable_at(case.xy))
            if areas.gradable_fraction >= 0.25 and marks and (scores > card.threshold).any():
                low, high = count_interval(scores, card.threshold, card.interval)
                rows.append((scores[scores > card.threshold].mean(), low <= marks <= high, (high - low) / 2 / marks))
        return np.array(rows)

    def by_quality(self, split, confocal):
        """As many images of each modality, each as it is and twice degraded."""
        cases = [*split, *confocal[:: max(1, len(confocal) // len(split))]]
        rows = self.intervals(cases + [fields.degraded(case, self.rng) for case in 2 * cases])
        for name, third in zip(
            ("clearest", "middle", "poorest"), np.array_split(rows[np.argsort(-rows[:, 0])], 3), strict=True
        ):
            held, width = third[:, 1].mean(), np.median(third[:, 2])
            measured = f"holds the manual count in {held:.1%} of {len(third)}; median ±{width:.1%}"
            row(f"Interval, clean and degraded images: the {name} third", measured, {f"interval {name}": held})

    def large_and_noisy(self, cases):
        dice = agreement(self.score([fields.large_and_noisy(case, self.rng) for case in cases])[0]).dice
        row("Split enlarged to 13 to 32 px, with simulated noise", f"Dice {dice:.4f}", {"noisy Dice": dice})

    def disputed(self, name, collection, clone):
        """How many of our disagreements with the grader the three published methods share."""
        shared = {"false": [], "missed": []}
        for entry in collection.entries(clone, "Validation"):
            image = aocones.read_image(entry.image)
            manual = aocones.Points(read_points(entry.points, image.shape), image.shape)
            ours = match(manual, self.detect(image).points.xy)
            saved = [
                cunefare.read_published(each, entry.image, image.shape) for each in collection.published(clone).values()
            ]
            theirs, reach = [match(manual, xy) for xy in saved], 0.4 * Field(None, manual.xy).spacing
            for kind, votes in shared.items():
                places = getattr(ours, kind)
                votes += list(sum(KDTree(getattr(each, kind)).query(places)[0] < reach for each in theirs))
        for kind, label in (("false", "detections with no mark"), ("missed", "marks that we miss")):
            votes = np.array(shared[kind])
            shares = f"any {np.mean(votes > 0):.0%}, all three {np.mean(votes == 3):.0%}"
            row(f"{name}: {label}", f"{len(votes):,}; published methods agree with us: {shares}")

    def transformed(self, name, cases, split):
        zooms, angles = (0.5, 0.75, 1.5, 2, 3), (45, 90, 180, 250)
        for kind, amounts, unit in ((fields.resized, zooms, "×"), (fields.turned, angles, "°")):
            dice, test = (
                [self.dice([kind(case, amount) for case in cases]) for amount in amounts],
                f"{name} {kind.__name__}",
            )
            measured = "Dice " + ", ".join(f"{each:.4f}" for each in dice)
            row(f"{test} {', '.join(f'{amount}{unit}' for amount in amounts)}", measured, {test: np.mean(dice)})
        if split:
            row(f"{name} inverted", f"Dice {self.dice([fields.inverted(case) for case in cases]):.4f}")
        else:
            matches, ok = self.score([fields.flooded(case, self.rng) for case in cases])
            row(
                f"{name} at simulated flood quality",
                f"Dice {(dice := agreement(matches).dice):.4f}; {ok:.0%} `ok`",
                {"flood Dice": dice},
            )

    def diseased(self, name, cases, split):
        some = [cases[index] for index in np.linspace(0, len(cases) - 1, 60).astype(int)]
        for kind, sparse in (
            ("real cones pasted", [fields.pasted(case, self.rng, split) for case in some]),
            ("drawn cones", [fields.drawn(self.rng, split) for _ in some]),
        ):
            # In a sparse field the protocol's reach would be wider than a cone.
            matches, ok = self.score(sparse, tolerance=0.3)
            paired = sum(each.paired for each in matches)
            precision = paired / max(1, paired + sum(len(each.false) for each in matches))
            recall = paired / (paired + sum(len(each.missed) for each in matches))
            row(
                f"{name}, simulated sparse fields, {kind}",
                f"precision {precision:.3f}, recall {recall:.3f}; {ok:.0%} `ok`",
                {f"{name} {kind}": 2 * precision * recall / (precision + recall)},
            )

        halves = [fields.atrophied(case, self.rng, split) for case in some]
        ratios = []
        for case in halves:
            if (found := self.detect(case.pixels)).status == "ok":
                counts = match(aocones.Points(case.xy, case.pixels.shape), found.points.xy)
                ratios.append(counts.detected_count / found.gradable_fraction / counts.manual_count)
        spread = f"{np.median(ratios):.2f} of the truth ({min(ratios):.2f} to {max(ratios):.2f})"
        row(
            f"{name}, simulated atrophy of one half",
            f"{len(ratios)} of {len(halves)} `ok`, with density {spread}",
            {f"{name} atrophy": np.mean(np.abs(np.subtract(ratios, 1)))},
        )
        found = [self.detect(fields.blurred(case, self.rng).pixels) for case in cases]
        row(
            f"{name} blurred until no cone shows",
            f"{(ok := sum(each.status == 'ok' for each in found))} of {len(found)} `ok`",
            {f"{name} blurred ok": ok},
        )

    def thinned(self, name, cases, split):
        rng, removed, fewer = np.random.default_rng(0), 0, 0
        for case in cases[:: 1 if split else 4]:
            lost = case.xy[(rng.random(len(case.xy)) < 1 / 12) & inside(case.xy, case.pixels.shape, 7)]
            removed += len(lost)
            fewer += self.detect(case.pixels).count - self.detect(fields.without(case, lost, rng, split)).count
        row(
            f"{name}, simulated loss of one cone in 12",
            f"the count falls by {fewer / removed:.0%} of the cones removed",
            {f"{name} thinned": fewer / removed},
        )

    def with_artefacts(self, name, cases):
        clean = [self.detect(case.pixels).count for case in cases]
        for label, spoil in artefacts.ARTEFACTS.items():
            found = [self.detect(spoil(case.pixels, self.rng)) for case in cases]
            errors = [each.count / count - 1 for each, count in zip(found, clean, strict=True) if each.status == "ok"]
            wrong = sum(abs(error) > 0.05 for error in errors)
            row(
                f"{name} {label}",
                f"{len(errors)} of {len(cases)} `ok`; {wrong} of those over 5% off the clean count",
                {f"{name} {label}": wrong},
            )

    def empty(self):
        for kind in fields.EMPTY_KINDS:
            found = [self.detect(fields.empty(self.rng, kind)) for _ in range(300)]
            clean, ok = sum(not each.count for each in found), sum(each.status == "ok" for each in found)
            row(
                f"Simulated {kind}",
                f"no cones in {clean} of {len(found)}; {ok} `ok`",
                {f"cones in {kind}": len(found) - clean},
            )

    def simulated(self):
        for modality in ("confocal", "split", "flood"):
            retina = Retina(modality=modality, width=1200, height=1200, spacing_px=4, spacing_growth=15, fovea=True)
            scenes = [simulate(retina, seed=seed) for seed in range(5)]
            dice = [match(scene.points, self.detect(scene.image).points.xy).dice for scene in scenes]
            row(f"Simulated {modality}, spacing 4 to 60 px in one image", f"Dice {np.mean(dice):.3f}")
        scenes = [simulate(Retina(spacing_px=16, rods=True), seed=seed) for seed in range(20)]
        row(
            "Simulated confocal with rods",
            f"Dice {self.dice([Field(s.image.pixels, s.points.xy) for s in scenes]):.4f}",
        )

    def other_instruments(self, chen):
        for path in sorted(chen.rglob("CS_13213_20150302_confocal_OS_00*.tif")):
            both = [
                self.detect(path.with_name(path.name.replace("confocal", name))) for name in ("confocal", "split_det")
            ]
            gradable = both[0].areas.gradable & both[1].areas.gradable
            confocal, split = (each.points.xy[values_at(gradable, each.points.xy)] for each in both)
            dice = match(aocones.Points(confocal, gradable.shape), split).dice if gradable.any() else np.nan
            apart = len(confocal) / max(len(split), 1) - 1
            row(
                f"Chen tile {path.name.split('_')[5]}, confocal against split",
                f"Dice {dice:.3f} on the {gradable.mean():.0%} gradable in both; counts {apart:+.1%} apart",
                {f"Chen {path.name.split('_')[5]}": abs(apart)},
            )
        for path in chen.rglob("206-*-063063-*.tif"):
            pixels = aocones.read_image(path).pixels
            whole, centre = self.detect(pixels), self.detect(pixels[380:580, 340:540])
            row(
                "Canon foveal tile; its central 200 px",
                f"`{whole.status}`; `{centre.status}` with {centre.count} cones",
            )


def measure(model, data, subjects=None):
    """Print the table, and return the figures in it."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    bench, clone = Bench(model), data / "cunefare2017"
    split, confocal = (load(collection, clone, subjects) for collection in cunefare.COLLECTIONS)
    print("| Test | Measured |\n|---|---|")
    for collection, cases in zip(cunefare.COLLECTIONS, (split, confocal), strict=True):
        name = collection.name.title()
        bench.as_published(name, cases)
        if not subjects:
            bench.disputed(name, collection, clone)
        bench.transformed(name, cases, cases is split)
        bench.diseased(name, cases, cases is split)
        bench.thinned(name, cases, cases is split)
    bench.empty()
    bench.simulated()
    bench.other_instruments(data / "chen2016")
    for name, cases in (("Split", split), ("Confocal", confocal)):
        Bench(model).with_artefacts(name, cases)
    Bench(model).large_and_noisy(split)
    if model.card.interval:
        Bench(model).by_quality(split, confocal)
    for case in steadiness.CASES:
        row(*case(model, data))
    return dict(FIGURES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--subjects", nargs="*")
    options = parser.parse_args()
    measure(aocones.load_model(options.model), options.data, options.subjects)


if __name__ == "__main__":
    main()
