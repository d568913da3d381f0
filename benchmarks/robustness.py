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


def row(test, measured):
    print(f"| {test} | {measured} |", flush=True)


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
        return f"{agreement(self.score(cases)[0]).dice:.4f}"

    def as_published(self, name, cases):
        matches, ok = self.score(cases)
        scores = agreement(matches)
        row(name, f"Dice {scores.dice:.4f}, bias {scores.bias:+,.0f}, limits ±{scores.limits:,.0f}; {ok:.1%} `ok`")
        if interval := self.model.card.interval:
            held, widths = [], []
            for case, found in zip(cases, matches, strict=True):
                peaks, _ = find_candidates(self.model, aocones.Image(case.pixels))
                within = peaks.scores[inside(peaks.xy, case.pixels.shape, case.border)]
                low, high = count_interval(within, self.model.card.threshold, interval)
                held.append(low <= found.manual_count <= high)
                widths.append((high - low) / 2 / found.manual_count)
            row(f"{name}: interval", f"holds the manual count in {np.mean(held):.1%}; median ±{np.median(widths):.1%}")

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
        resized = (self.dice([fields.resized(case, zoom) for case in cases]) for zoom in zooms)
        row(f"{name} resized {', '.join(f'{zoom}×' for zoom in zooms)}", "Dice " + ", ".join(resized))
        turned = (self.dice([fields.turned(case, angle) for case in cases]) for angle in angles)
        row(f"{name} turned {', '.join(f'{angle}°' for angle in angles)}", "Dice " + ", ".join(turned))
        if split:
            row(f"{name} inverted", "Dice " + self.dice([fields.inverted(case) for case in cases]))
        else:
            matches, ok = self.score([fields.flooded(case, self.rng) for case in cases])
            row(f"{name} at simulated flood quality", f"Dice {agreement(matches).dice:.4f}; {ok:.0%} `ok`")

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
            )

        halves = [fields.atrophied(case, self.rng, split) for case in some]
        ratios = []
        for case in halves:
            if (found := self.detect(case.pixels)).status == "ok":
                counts = match(aocones.Points(case.xy, case.pixels.shape), found.points.xy)
                ratios.append(counts.detected_count / found.gradable_fraction / counts.manual_count)
        spread = f"{np.median(ratios):.2f} of the truth ({min(ratios):.2f} to {max(ratios):.2f})"
        row(f"{name}, simulated atrophy of one half", f"{len(ratios)} of {len(halves)} `ok`, with density {spread}")
        found = [self.detect(fields.blurred(case, self.rng).pixels) for case in cases]
        row(f"{name} blurred until no cone shows", f"{sum(each.status == 'ok' for each in found)} of {len(found)} `ok`")

    def thinned(self, name, cases, split):
        rng, removed, fewer = np.random.default_rng(0), 0, 0
        for case in cases[:: 1 if split else 4]:
            lost = case.xy[(rng.random(len(case.xy)) < 1 / 12) & inside(case.xy, case.pixels.shape, 7)]
            removed += len(lost)
            fewer += self.detect(case.pixels).count - self.detect(fields.without(case, lost, rng, split)).count
        row(
            f"{name}, simulated loss of one cone in 12",
            f"the count falls by {fewer / removed:.0%} of the cones removed",
        )

    def with_artefacts(self, name, cases):
        clean = [self.detect(case.pixels).count for case in cases]
        for label, spoil in artefacts.ARTEFACTS.items():
            found = [self.detect(spoil(case.pixels, self.rng)) for case in cases]
            errors = [each.count / count - 1 for each, count in zip(found, clean, strict=True) if each.status == "ok"]
            wrong = sum(abs(error) > 0.05 for error in errors)
            row(f"{name} {label}", f"{len(errors)} of {len(cases)} `ok`; {wrong} of those over 5% off the clean count")

    def empty(self):
        for kind in fields.EMPTY_KINDS:
            found = [self.detect(fields.empty(self.rng, kind)) for _ in range(300)]
            clean, ok = sum(not each.count for each in found), sum(each.status == "ok" for each in found)
            row(f"Simulated {kind}", f"no cones in {clean} of {len(found)}; {ok} `ok`")

    def simulated(self):
        for modality in ("confocal", "split", "flood"):
            retina = Retina(modality=modality, width=1200, height=1200, spacing_px=4, spacing_growth=15, fovea=True)
            scenes = [simulate(retina, seed=seed) for seed in range(5)]
            dice = [match(scene.points, self.detect(scene.image).points.xy).dice for scene in scenes]
            row(f"Simulated {modality}, spacing 4 to 60 px in one image", f"Dice {np.mean(dice):.3f}")
        scenes = [simulate(Retina(spacing_px=16, rods=True), seed=seed) for seed in range(20)]
        row("Simulated confocal with rods", "Dice " + self.dice([Field(s.image.pixels, s.points.xy) for s in scenes]))

    def other_instruments(self, chen):
        for path in sorted(chen.rglob("CS_13213_20150302_confocal_OS_00*.tif")):
            both = [
                self.detect(path.with_name(path.name.replace("confocal", name))) for name in ("confocal", "split_det")
            ]
            gradable = both[0].areas.gradable & both[1].areas.gradable
            confocal, split = (each.points.xy[values_at(gradable, each.points.xy)] for each in both)
            dice = match(aocones.Points(confocal, gradable.shape), split).dice if gradable.any() else np.nan
            row(
                f"Chen tile {path.name.split('_')[5]}, confocal against split",
                f"Dice {dice:.3f} on the {gradable.mean():.0%} gradable in both",
            )
        for path in chen.rglob("206-*-063063-*.tif"):
            pixels = aocones.read_image(path).pixels
            whole, centre = self.detect(pixels), self.detect(pixels[380:580, 340:540])
            row(
                "Canon foveal tile; its central 200 px",
                f"`{whole.status}`; `{centre.status}` with {centre.count} cones",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--subjects", nargs="*")
    options = parser.parse_args()
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    bench = Bench(aocones.load_model(options.model))
    print("| Test | Measured |\n|---|---|")
    for collection in cunefare.COLLECTIONS:
        cases, name = load(collection, options.data / "cunefare2017", options.subjects), collection.name.title()
        bench.as_published(name, cases)
        if not options.subjects:
            bench.disputed(name, collection, options.data / "cunefare2017")
        bench.transformed(name, cases, collection is cunefare.SPLIT)
        bench.diseased(name, cases, collection is cunefare.SPLIT)
        bench.thinned(name, cases, collection is cunefare.SPLIT)
    bench.empty()
    bench.simulated()
    bench.other_instruments(options.data / "chen2016")
    for collection in cunefare.COLLECTIONS:
        cases = load(collection, options.data / "cunefare2017", options.subjects)
        Bench(bench.model).with_artefacts(collection.name.title(), cases)
    for case in steadiness.CASES:
        row(*case(bench.model, options.data))


if __name__ == "__main__":
    main()
