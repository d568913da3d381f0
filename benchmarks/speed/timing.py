"""Clocks, memory and tables."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

import psutil


def seconds(*jobs, repeats=7):
    """Each job's median time. They take turns, so a slow spell falls on all. Repeated jobs first run once untimed."""
    times = [[] for _ in jobs]
    for _ in range(repeats + (repeats > 1)):
        for job, own in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[-repeats:]) for own in times]


@contextmanager
def watching_memory(pid):
    """Yields a list of the bytes that a process and its workers hold together, sampled ten times a second."""
    top, samples, done = psutil.Process(pid), [0], threading.Event()

    def watch():
        while not done.wait(0.1):
            with suppress(psutil.Error):
                samples.append(sum(each.memory_info().rss for each in (top, *top.children(recursive=True))))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def python(*arguments):
    """Seconds, peak bytes and what it printed."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, stderr=errors)
        with watching_memory(process.pid) as samples:
            printed = process.communicate()[0]
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read().decode())
    return time.perf_counter() - start, max(samples), printed


def shown(took, peak=None):
    text = f"{1000 * took:.2g} ms" if took < 0.01 else f"{1000 * took:.0f} ms" if took < 1 else f"{took:.3g} s"
    return f"{text}, {peak / 1e9:.2f} GB" if peak else text


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
