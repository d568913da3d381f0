"""Interrupt a batch at random moments, and check that it never hangs, prints a traceback or ends in a wrong table.

    python benchmarks/interrupts.py --interrupts 200

Each run is interrupted once, and the next goes on in the same folder until one finishes. Moments are drawn from the
time that an unbroken run takes, from when Python has started. It needs Linux or macOS.
"""

import argparse
import csv
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import tifffile

from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

HANG_SECONDS = 300
"""A run takes under ten seconds on idle cores, so this leaves room for a machine that is very busy."""
STOPPED = (130, -signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP)
"""The command's own exit status, or the signal's if it came while the command was loading or was done."""
_LAUNCHER = "from aocones.__main__ import start; print(flush=True); start()"


def heed_signals() -> None:
    """A job in the background, or under nohup, hands down signals that are ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def workers_of(command: subprocess.Popen) -> list[psutil.Process]:
    """The worker processes that the command has now."""
    with suppress(psutil.Error):
        return [child for child in psutil.Process(command.pid).children() if "spawn_main" in " ".join(child.cmdline())]
    return []


def kill_a_worker(command: subprocess.Popen) -> bool:
    """Waits until there is one. False if the command ends first."""
    while command.poll() is None:
        with suppress(psutil.Error, IndexError):
            workers_of(command)[-1].kill()
            return True
        time.sleep(0.01)
    return False


def sender(send: Callable[[int, int], None], number: int) -> Callable[[subprocess.Popen], bool]:
    def interrupt(command: subprocess.Popen) -> bool:
        send(command.pid, number)
        return True

    return interrupt


KILLED_WORKER = "a killed worker"
INTERRUPTS = {
    "Ctrl-C to the group": sender(os.killpg, signal.SIGINT),
    "SIGTERM to the command": sender(os.kill, signal.SIGTERM),
    "SIGTERM to the group": sender(os.killpg, signal.SIGTERM),
    "SIGHUP to the group": sender(os.killpg, signal.SIGHUP),
    KILLED_WORKER: kill_a_worker,
}


@contextmanager
def started(*arguments: object) -> Iterator[subprocess.Popen]:
    """The command, in a process group of its own, once Python has started. Whatever is left of it is killed."""

    call, pipe = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)], subprocess.PIPE
    with subprocess.Popen(
        call, stdout=pipe, stderr=pipe, text=True, process_group=0, preexec_fn=heed_signals
    ) as command:
        try:
            command.stdout.readline()
            yield command
        finally:
            if command.returncode is None:
                os.killpg(command.pid, signal.SIGKILL)


def counts_in(results: Path) -> dict[str, str]:
    with (results / "summary.csv").open(encoding="utf-8", newline="") as file:
        return {row["image"]: row["count"] for row in csv.DictReader(file)}


class Batch:
    """Simulated images in a folder, the table of an unbroken run, and the time that it took."""

    def __init__(self, folder: Path, images: int) -> None:
        self._folder, self.finished_runs = folder, 0
        pixels = simulate(Retina(width=230, height=150), seed=1).image.pixels
        (folder / "in").mkdir()
        for number in range(images):
            tifffile.imwrite(folder / f"in/{number:03}.tif", np.roll(pixels, 3 * number, axis=1))
        self._unbroken = folder / "unbroken"
        with self._count(self._unbroken) as command:
            start = time.monotonic()
            errors = command.communicate(timeout=HANG_SECONDS)[1]
        assert command.returncode == 0, errors
        self.seconds = time.monotonic() - start

    def _count(self, results: Path):
        return started("count", self._folder / "in", "-o", results, "--um-per-px", 0.5, "--workers", 2)

    def run(self, kind: str | None = None, after_seconds: float = 0) -> tuple[bool, str]:
        """Go on with the batch. Returns whether the interrupt came before the run's end, and the fault, if any."""
        results = self._folder / f"results-{self.finished_runs}"
        with self._count(results) as command:
            with suppress(subprocess.TimeoutExpired):
                command.wait(after_seconds)
            interrupted = kind is not None and command.poll() is None and INTERRUPTS[kind](command)
            try:
                # The pipes close only when the workers have gone too.
                errors = command.communicate(timeout=HANG_SECONDS)[1]
            except subprocess.TimeoutExpired:
                return interrupted, "hang"
        may_stop = interrupted and kind != KILLED_WORKER
        self.finished_runs += command.returncode == 0
        if "Traceback" in errors or "Warning" in errors:
            return interrupted, f"traceback or warning: {errors}"
        if command.returncode == 0:
            is_right = (results / "summary.csv").read_bytes() == (self._unbroken / "summary.csv").read_bytes()
            return interrupted, "" if is_right else "wrong table: at the end"
        if not (may_stop and command.returncode in STOPPED):
            return interrupted, f"wrong exit status: {command.returncode}, {errors}"
        return interrupted, "" if self._is_right_so_far(results) else "wrong table: after the stop"

    def _is_right_so_far(self, results: Path) -> bool:
        """A stopped run's table, if it has one yet, names every image, with the right count or none."""
        if not (results / "summary.csv").exists():
            return True
        right, found = counts_in(self._unbroken), counts_in(results)
        return found.keys() == right.keys() and all(found[image] in ("", right[image]) for image in right)


def interrupt_at_random(batch: Batch, interrupts: int, seed: int) -> Iterator[tuple[str, str]]:
    """Each interrupt's kind, taken in turn, and its fault. A run that ends unbroken is given only if it is faulty."""
    moments, kinds = random.Random(seed), list(INTERRUPTS)
    for number in range(interrupts):
        kind, interrupted = kinds[number % len(kinds)], False
        while not interrupted:
            interrupted, fault = batch.run(kind, moments.uniform(0, batch.seconds))
            if interrupted or fault:
                yield kind if interrupted else "none", fault
    if fault := batch.run()[1]:
        yield "none", fault


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--interrupts", type=int, default=200)
    parser.add_argument("--images", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    outcomes: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        batch = Batch(Path(folder), options.images)
        print(f"An unbroken run of {options.images} images takes {batch.seconds:.1f} s", flush=True)
        for kind, fault in interrupt_at_random(batch, options.interrupts, options.seed):
            outcomes[kind, fault.partition(":")[0] or "right"] += 1
            print(f"{outcomes.total()}. {kind}: {fault or 'right'}", file=sys.stderr, flush=True)
    print("| Interrupt | Outcome | Runs |\n|---|---|---|")
    for (kind, outcome), runs in sorted(outcomes.items()):
        print(f"| {kind} | {outcome} | {runs} |")
    print(f"{batch.finished_runs} batches were finished and compared with the unbroken run")
    sys.exit(any(outcome != "right" for _, outcome in outcomes))


if __name__ == "__main__":
    main()
