"""The table of docs/visits.md.

python benchmarks/visits.py DATA [--part Training] [repeats] [strangers] [loss] [weeks] [speed]

The training part sets the repeatability; the validation part only scores.
"""

import argparse
from itertools import combinations, groupby
from pathlib import Path

import cv2
import fields
import numpy as np

import aocones
from aocones.core.points import inside
from aocones.io import cunefare
from aocones.io.points import read_points
from aocones.visits.change import measure_change
from aocones.visits.register import Visit
from aocones.visits.repeatability import from_repeats


def row(test, measured):
    print(f"| {test} | {measured} |", flush=True)


def visit(pixels):
    return Visit(aocones.detect(pixels), pixels)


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
        limit = from_repeats([each.density_change_percent for each in found], [each.count_before for each in found], "")
        row("Repeatability in 300 cones", f"{limit.percent:.2f}%")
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
            rates, sizes = {}, []
            for percent in (3, 4, 5, 6, 8):
                verdicts = []
                for site in self.sites * -(-120 // len(self.sites)):
                    first, second = self.rng.choice(site, 2, replace=False)
                    pixels = self.visits[second.image].pixels
                    marks = read_points(second.points, pixels.shape)
                    nearness = np.hypot(*(marks - self.rng.uniform(30, 120, 2)).T)
                    order = self.rng.permutation(len(marks)) if kind == "scattered" else np.argsort(nearness)
                    lost = marks[order[: round(percent * len(marks) / 100)]]
                    change = attempt(
                        self.visits[first.image], visit(fields.without(fields.Field(pixels, marks), lost, self.rng))
                    )
                    verdicts.append(bool(change) and change.verdict == "loss")
                    sizes += [change.count_before] if change else []
                rates[percent] = np.mean(verdicts)
            found = ", ".join(f"{percent}%: {rate:.0%}" for percent, rate in rates.items())
            row(f"Simulated loss, {kind}, in a median of {np.median(sizes):.0f} cones: detected", found)

    def weeks(self):
        paths = sorted((self.data / "schmidt2018").glob("*.tif"))
        visits = {
            path.name.split("_")[1] + str(at): visit(aocones.read_image(path).pixels) for at, path in enumerate(paths)
        }
        pairs = {(a, b): attempt(visits[a], visits[b]) for a, b in combinations(visits, 2)}
        for name, same in (("one eye", True), ("different eyes", False)):
            some = [change for (a, b), change in pairs.items() if (a[:6] == b[:6]) == same]
            row(f"Schmidt, {name}: registered", f"{sum(map(bool, some))} of {len(some)}")
        found = list(filter(None, pairs.values()))
        verdicts = ", ".join(
            f"{count} {name}"
            for name, count in zip(*np.unique([each.verdict for each in found], return_counts=True), strict=True)
        )
        percents = [each.density_change_percent for each in found]
        row("Schmidt: verdicts", f"{verdicts}; changes from {min(percents):+.1f} to {max(percents):+.1f}%")
        row("Schmidt: cones paired", f"median {np.median([each.paired_fraction for each in found]):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tests", nargs="*", default=["repeats", "strangers", "loss", "weeks"])
    parser.add_argument("--part", default="Validation", choices=["Training", "Validation"])
    options = parser.parse_args()
    bench = Bench(options.data, options.part)
    for test in options.tests:
        getattr(bench, test)()


if __name__ == "__main__":
    main()
