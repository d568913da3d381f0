"""CoDE on the public split-detector images: the table and plot of docs/reproductions.md. Run it again to resume.

python benchmarks/code_counting.py DATA/cunefare2017 -o runs/code [--preset paper] [--set steps=2500]
"""

import argparse
from pathlib import Path

import numpy as np

import aocones
from aocones.evaluation.agreement import BlandAltman, agreement
from aocones.evaluation.matching import match
from aocones.formats.files import write_bytes
from aocones.manifest import cunefare
from aocones.publish.pictures.bland_altman import draw_bland_altman
from aocones.training.data import read_items
from aocones.training.hardware import Hardware
from aocones.training.job import Job
from aocones.training.train import choose_settings, train

PAPERS_AREA_MM2 = 0.01


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--preset", default="cpu")
    parser.add_argument("--set", nargs="*", default=[])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--train-only", action="store_true", help="for a candidate that is not finished")
    options = parser.parse_args()
    job = Job("code", options.output, hardware=Hardware(options.device))
    settings = choose_settings(job, options.preset, dict(change.split("=") for change in options.set))
    if not (job.folder / "card.json").exists():
        print(
            "Left out:",
            train(job, read_items(cunefare.SPLIT.entries(options.clone, "Training"), None), settings).scores,
        )
    if options.train_only:
        return

    tests = read_items(cunefare.SPLIT.entries(options.clone, "Validation"), None)
    print(
        "| Method | Whole image as 0.01 mm²: bias, limits | True scale, inside the border | Dice |\n|---|---|---|---|"
    )
    for name, model in (("CoDE", aocones.load_model(job.folder)), ("Default detector", aocones.load_model())):
        found = [aocones.detect(item.image, model=model) for item in tests]
        manual, ours = np.array([(len(item.marks), each.count) for item, each in zip(tests, found, strict=True)]).T
        pairs = BlandAltman(manual / PAPERS_AREA_MM2, ours / PAPERS_AREA_MM2, "cones/mm²")
        marks = [aocones.Points(item.marks.xy, item.marks.shape, item.entry.scale.um_per_px) for item in tests]
        true = agreement(
            [match(own, each.points.xy, density_map=each.density_map) for own, each in zip(marks, found, strict=True)]
        )
        cells = (f"{each.bias:+,.0f}, ±{each.limits:,.0f}" for each in (pairs, true))
        print(f"| {name} | {' | '.join(cells)} | {true.dice:.3f} |")
        if name == "CoDE":
            write_bytes(
                job.folder / "bland-altman.png",
                draw_bland_altman(pairs, "CoDE: 80 split-detector images, each as 0.01 mm²"),
            )


if __name__ == "__main__":
    main()
