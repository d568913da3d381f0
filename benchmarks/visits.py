"""The tables on comparing visits in docs/benchmarks.md.

python benchmarks/visits.py DATA [--part Training] [repeats] [strangers] [loss] [poorer] [weeks] [discs] [left_out]

The training part sets the constants; the validation part only scores. The few constants that need real visits weeks
apart are the `CHOICES`, and `left_out` scores each eye with values chosen on the other two and on simulated eyes.
"""

import argparse
from collections import Counter, defaultdict
from contextlib import ExitStack
from datetime import datetime
from functools import cached_property
from itertools import combinations, groupby, permutations, product
from pathlib import Path
from unittest.mock import patch

import cv2
import fields
import numpy as np

import aocones
from aocones.core.points import inside
from aocones.formats.points.reading import read_points
from aocones.manifest import cunefare
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.visits.compare import change_between, measure_change
from aocones.visits.visit import Visit

GROUNDS = {"erased": fields.dark_ground, "blurred": fields.blurred_ground, "shadowed": fields.shadowed_ground}
CHOICES = {
    "visit.CLEAR_SCORE": (0.8, 0.85),
    "tracks.ROOM": (0.75, 0.85),
    "field.MISSED_PER_UNSURE": (0.15, 0.3),
    "patches.EDGE_SPACINGS": (3, 6),
    "appearance.ALIKE": (0.6, 0.45),
}


def row(test, measured):
    print(f"| {test} | {measured} |", flush=True)


def visit(pixels):
    return Visit(aocones.detect(pixels))


def attempt(before, after):
    try:
        return measure_change(before, after)
    except aocones.AOConesError:
        return None


def moved(pixels, rng, shift=20):
    """Turned by up to 10° and shifted, in a frame of the same size."""
    matrix = cv2.getRotationMatrix2D(np.array(pixels.shape[::-1]) / 2, rng.uniform(-10, 10), 1)
    matrix[:, 2] += rng.uniform(-shift, shift, 2)
    return cv2.warpAffine(
        pixels.astype(np.float32), matrix, pixels.shape[::-1], flags=cv2.INTER_CUBIC, borderValue=np.nan
    )


class Bench:
    def __init__(self, data, part):
        self.data, self.rng = data, np.random.default_rng(0)
        entries = cunefare.CONFOCAL.entries(data / "cunefare2017", part)
        self.sites = [list(site) for _, site in groupby(entries, key=lambda entry: entry.image.name.split("_")[:3])]
        self.visits = {entry.image: visit(aocones.read_image(entry.image).pixels) for entry in entries}

    def repeats(self):
        changes, variation = [], {"ours": [], "manual": []}
        for site in self.sites:
            own = [self.visits[entry.image] for entry in site]
            others = [visit(moved(each.pixels, self.rng)) for each in own]
            changes += [attempt(own[first], others[second]) for first, second in combinations(range(len(site)), 2)]
            marks = [read_points(entry.points, each.pixels.shape) for entry, each in zip(site, own, strict=True)]
            for name, sets in (("ours", [each.xy for each in own]), ("manual", marks)):
                counts = [inside(xy, own[0].pixels.shape, 7).sum() for xy in sets]
                variation[name].append(np.std(counts, ddof=1) / np.mean(counts))
        found = list(filter(None, changes))
        row("Repeats, shifted and turned: registered", f"{len(found):,} of {len(changes):,}")
        row("Cones paired", f"{np.mean([each.paired_fraction for each in found]):.1%}")
        row("Called changed", f"{np.mean([each.verdict in ('loss', 'gain') for each in found]):.1%}")
        row("SD of the change", f"{np.std([each.density_change_percent for each in found]):.2f}%")
        row(
            "Within-site variation of the count",
            ", ".join(f"{name} {np.mean(each):.2%}" for name, each in variation.items()),
        )

    def strangers(self):
        entries, results = [entry for site in self.sites for entry in site], []
        while len(results) < 1000:
            first, second = self.rng.choice(entries, 2)
            if first.subject != second.subject:
                results.append(attempt(self.visits[first.image], self.visits[second.image]))
        row("Different eyes: registered", f"{sum(map(bool, results))} of {len(results):,}")

    def loss(self):
        """From another image of the same site, so that the repeat's own noise is there too."""
        for kind in ("scattered", "in one patch"):
            rates, sizes, larger = {}, [], []
            for percent in (3, 4, 5, 6, 8):
                verdicts = []
                for site in self.sites * -(-(360 if percent == 5 else 120) // len(self.sites)):
                    first, second = self.rng.choice(site, 2, replace=False)
                    pixels = self.visits[second.image].pixels
                    marks = read_points(second.points, pixels.shape)
                    nearness = np.hypot(*(marks - self.rng.uniform(30, 120, 2)).T)
                    order = self.rng.permutation(len(marks)) if kind == "scattered" else np.argsort(nearness)
                    lost = marks[order[: round(percent * len(marks) / 100)]]
                    change = attempt(
                        self.visits[first.image], visit(fields.without(fields.Field(pixels, marks), lost, self.rng))
                    )
                    verdicts.append(verdict(change) == "loss")
                    sizes += [change.count_before] if change else []
                    larger += verdicts[-1:] if percent == 5 and len(marks) >= 270 else []
                rates[percent] = np.mean(verdicts)
            found = ", ".join(f"{percent}%: {rate:.0%}" for percent, rate in rates.items())
            row(f"Simulated loss, {kind}, in a median of {np.median(sizes):.0f} cones: detected", found)
            row("The same at 5%, in the fields of 270 cones or more", f"{sum(larger)} of {len(larger)}")

    def poorer(self):
        """A repeat made worse throughout. Nothing is lost, so `loss` is wrong."""
        verdicts = []
        for site in self.sites * -(-120 // len(self.sites)):
            first, second = (self.visits[entry.image] for entry in self.rng.choice(site, 2, replace=False))
            spacing, pixels = np.median(second.found.sizes), second.pixels.astype(float)
            noise = cv2.GaussianBlur(self.rng.normal(0, pixels.std(), pixels.shape), (0, 0), 0.8)
            blurred = cv2.GaussianBlur(pixels, (0, 0), spacing * self.rng.uniform(0.1, 0.4)) + 0.1 * noise
            for worse in (blurred, pixels + self.rng.uniform(0.3, 2) * noise):
                verdicts.append(verdict(attempt(first, visit(worse))))
        row("A repeat with simulated blur or noise", tally(verdicts))

    @cached_property
    def eyes(self):
        """Each of Schmidt's eyes, with its images from the earliest."""
        eyes = defaultdict(list)
        for path in sorted((self.data / "schmidt2018").rglob("*.tif"), key=taken):
            eyes[path.name.split("_")[1]].append(visit(aocones.read_image(path).pixels))
        return dict(sorted(eyes.items()))

    @cached_property
    def healthy(self):
        """Every pair of an eye's images, in both orders."""
        return {eye: [attempt(*pair) for pair in permutations(visits, 2)] for eye, visits in self.eyes.items()}

    def weeks(self):
        for eye, changes in self.healthy.items():
            percents = [change.density_change_percent for change in changes if change]
            row(f"Schmidt {eye}", f"{tally(map(verdict, changes))}; SD {np.std(percents):.1f}%")
        strangers = [
            attempt(one, other)
            for first, second in combinations(self.eyes.values(), 2)
            for one, other in product(first[:4], second[:8])
        ]
        row("Schmidt, different eyes: registered", f"{sum(map(bool, strangers))} of {len(strangers)}")

    def with_discs(self, eye, ground, count=60):
        """Random pairs of an eye, with a disc of 100 cones replaced in the later image."""
        for change in self.rng.choice(self.healthy[eye], count):
            pixels, place = change.after.pixels, fields.place_for_disc(change, 100, self.rng)
            new = ground(pixels, change.registration.spacing_px, self.rng)
            yield attempt(change.before, visit(fields.with_disc(pixels, *place, new, self.rng)))

    def discs(self):
        for name, ground in GROUNDS.items():
            verdicts = {eye: list(map(verdict, self.with_discs(eye, ground))) for eye in self.eyes}
            row(f"Schmidt, a disc of 100 cones {name}", "; ".join(f"{eye}: {tally(v)}" for eye, v in verdicts.items()))

    def left_out(self):
        """Each eye scored with the `CHOICES` that make the fewest wrong calls on the other eyes."""
        cases = {
            eye: {
                "healthy": self.rng.choice(changes, min(len(changes), 60), replace=False),
                **{name: list(self.with_discs(eye, GROUNDS[name], 12)) for name in ("erased", "blurred")},
            }
            for eye, changes in self.healthy.items()
        }
        # Only one of the eyes shows rods, so without these nothing else could set the guards against them.
        cases["simulated"] = {"healthy": [with_rods(seed) for seed in range(40)]}
        scored = {}
        for values in product(*CHOICES.values()):
            with ExitStack() as stack:
                for name, value in zip(CHOICES, values, strict=True):
                    stack.enter_context(patch(f"aocones.visits.{name}", value))
                scored[values] = {
                    eye: {kind: list(map(again, changes)) for kind, changes in kinds.items()}
                    for eye, kinds in cases.items()
                }
        for eye in self.eyes:
            # Among equals the first wins, and the choices are listed from the most sensitive to loss.
            best = min(scored, key=lambda values: sum(cost(scored[values][each]) for each in cases if each != eye))
            found = "; ".join(f"{kind}: {tally(verdicts)}" for kind, verdicts in scored[best][eye].items())
            row(f"Schmidt {eye}, with {best}", found)


def with_rods(seed):
    """Two simulated images of one healthy retina with rods. A lesion too small to hold a cone redraws all else."""
    retinas = (Retina(rods=True, spacing_px=10 + seed % 7, patchy_loss=share) for share in (0, 1e-9))
    return attempt(*(visit(simulate(retina, seed=seed).image.pixels) for retina in retinas))


def taken(path):
    return datetime.strptime(path.name.split("_")[4], "%d%b%Yx%H%M%S")


def verdict(change):
    return str(change.verdict) if change else "refused"


def again(change):
    """The verdict on the same pair, without registering it anew."""
    if change is None:
        return verdict(change)
    before, after = (Visit(each.found) for each in (change.before, change.after))
    return verdict(change_between(before, after, change.registration))


def cost(verdicts):
    """A wrong verdict costs five times as much as none."""
    wrong = {"healthy": ("loss", "gain"), "erased": ("no_change", "gain"), "blurred": ("loss", "gain")}
    return sum(
        5 * (each in wrong[kind]) + (each == "cannot_tell" and kind != "blurred")
        for kind, some in verdicts.items()
        for each in some
    )


def tally(verdicts):
    return ", ".join(f"{count} `{name}`" for name, count in Counter(verdicts).most_common())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tests", nargs="*", default=["repeats", "strangers", "loss", "poorer", "weeks", "discs"])
    parser.add_argument("--part", default="Validation", choices=["Training", "Validation"])
    options = parser.parse_args()
    bench = Bench(options.data, options.part)
    for test in options.tests:
        getattr(bench, test)()


if __name__ == "__main__":
    main()
