"""One step of training by each method's `cpu` preset, with the making of its batch."""

import sys
import tempfile
import time
from pathlib import Path

from timing import heading, python, row, shown

METHODS = ("default", "fine-tuning", "supervised", "mtssl", "code")
_FIRST, _LAST = 10, 40


def run(inputs):
    heading("Training", "A step")
    for method in METHODS:
        _, peak, printed = python(__file__, inputs.clone, method)
        row(method, shown(float(printed), peak))


def time_steps(clone, method, folder):
    from aocones.detection.model import BUNDLED
    from aocones.training import train
    from aocones.training.data import read_inputs
    from aocones.training.job import Job

    times = []

    def watch(task, done, total):
        if task.startswith("Training") and task != "Training, inpainting":
            times.append(time.perf_counter())
        if len(times) > _LAST:
            print((times[_LAST] - times[_FIRST]) / (_LAST - _FIRST))
            sys.exit()

    job = (
        Job("default", folder, BUNDLED, progress=watch)
        if method == "fine-tuning"
        else Job(method, folder, progress=watch)
    )
    changes = {"steps": 300} | ({"simulated_images": 20} if job.method == "default" else {})
    train.train(job, read_inputs([clone], None), train.choose_settings(job, "cpu", changes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_steps(Path(sys.argv[1]), sys.argv[2], Path(scratch))
