"""The learning curve of docs/benchmarks.md, on pigment epithelium cells. Run it again to resume.

python benchmarks/tuning.py DATA/rpe2024 -o runs/tuning
"""

import argparse
import time
from pathlib import Path

import numpy as np

import aocones
from aocones.detection.model import BUNDLED
from aocones.evaluation.agreement import agreement
from aocones.formats.points.reading import marks_beside
from aocones.manifest.entry import Entry
from aocones.training.calibrate import match_item
from aocones.training.data import read_items
from aocones.training.detector import tuning
from aocones.training.job import Job
from aocones.training.train import train

TEST_SUBJECTS = 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    paths = sorted(options.data.glob("*/*.tif"))
    items = read_items(
        [Entry(path, path.name, marks_beside(path), columns={"subject": path.parent.name}) for path in paths], None
    )
    tested = sorted({item.subject for item in items})[-TEST_SUBJECTS:]
    others = [item for item in items if item.subject not in tested]
    pool = [others[index] for index in np.random.default_rng(0).permutation(len(others))]

    def dice(model):
        return agreement([match_item(item, aocones.load_model(model)) for item in items if item.subject in tested]).dice

    print(
        f"| Marked crops | Start | Dice | Seconds |\n|---|---|---|---|\n| 0 | Bundled model | {dice(None):.3f} | |",
        flush=True,
    )
    for crops in (20, 5, 1):
        for name, start in (("Bundled model", BUNDLED), ("Random weights", None)):
            job, started = Job("default", options.output / f"{crops}-{name}", start), time.perf_counter()
            train(job, pool[:crops], tuning.PRESETS["cpu"])
            seconds = time.perf_counter() - started
            print(f"| {crops} | {name} | {dice(job.folder):.3f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
