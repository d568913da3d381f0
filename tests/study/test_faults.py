"""Batches that are stopped, killed and repeated."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request

import numpy as np
import pytest
import tifffile

from aocones.results.writer import Call, ResultsWriter

if sys.platform != "win32":
    import interrupts

COMMAND = [sys.executable, "-m", "aocones"]
IMAGES = 48
"""Twenty runs that each finish one or two leave some to do."""
AT_A_FILE = """
import os, signal, sys
from aocones.__main__ import start
written = []

def watch(event, details):
    if event == "os.rename" and (written or os.path.basename(os.path.dirname(details[1])) == "records"):
        written.append(details[1])
        if len(written) == 1 + {files}:
            {action}

signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
sys.addaudithook(watch)
start()
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture(scope="module")
def batch(tmp_path_factory, scene):
    """Images, one of them cut short, and the table of an unbroken run."""
    folder = tmp_path_factory.mktemp("batch")
    (folder / "in").mkdir()
    for number in range(IMAGES):
        tifffile.imwrite(folder / f"in/{number:03}.tif", np.roll(scene.image.pixels, number, axis=1))
    os.truncate(folder / "in/007.tif", 9000)
    done = subprocess.run(
        [*COMMAND, "count", folder / "in", "-o", folder / "unbroken", "--workers", "1"], capture_output=True
    )
    assert (done.returncode, b"007.tif" in done.stderr) == (1, True)
    return folder / "in", (folder / "unbroken/summary.csv").read_bytes()


def finished(results):
    return {path: path.stat().st_mtime_ns for path in results.glob("records/*.json")}


def interrupted(action, files, *arguments):
    """The command, in a group of its own, which does `action` as it moves a file into place.

    That file is the `files`-th after the run's first record, so the moment does not depend on the machine's speed.
    """
    call = [sys.executable, "-c", AT_A_FILE.format(action=action, files=files), *map(str, arguments)]
    # The pipe closes only when the workers have gone too.
    return subprocess.run(call, stderr=subprocess.PIPE, text=True, process_group=0, timeout=interrupts.HANG_SECONDS)


@posix
def test_twenty_kills_end_in_the_table_of_an_unbroken_run_with_nothing_redone(run, batch, tmp_path):
    rng, seen = np.random.default_rng(0), {}
    for turn in range(20):
        call = ["count", batch[0], "-o", tmp_path, "--workers", 2 if turn % 7 == 3 else 1]
        done = interrupted("os.kill(os.getpid(), signal.SIGKILL)", rng.integers(1, 8), *call)
        assert (done.returncode, "Traceback" in done.stderr) == (-signal.SIGKILL, False)
        assert finished(tmp_path).items() > seen.items()
        seen = finished(tmp_path)
    run("count", batch[0], "-o", tmp_path, "--workers", 2)
    assert (tmp_path / "summary.csv").read_bytes() == batch[1]
    assert finished(tmp_path).items() >= seen.items()
    assert [path for path in tmp_path.rglob("*") if ".kept" in path.name or path.suffix == ".part"] == []


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_stops_the_workers_and_leaves_a_whole_table(table, batch, tmp_path, name):
    done = interrupted(f"os.killpg(0, signal.{name})", 1, "count", batch[0], "-o", tmp_path, "--workers", 2)
    assert (done.returncode, "same command again" in done.stderr, "Traceback" in done.stderr) == (130, True, False)
    counted = [bool(row["count"]) for row in table(tmp_path / "summary.csv")]
    assert (len(counted), sum(counted)) == (IMAGES, len(finished(tmp_path)))


@posix
def test_a_terminal_that_closes_leaves_a_whole_table(table, batch, tmp_path):
    """The command opens the terminal itself, so that closing its far end is up to the command alone."""
    terminal = "import os; far, near = os.openpty(); os.dup2(near, 1); os.dup2(near, 2)"
    program = AT_A_FILE.format(action="os.close(far); os.killpg(0, signal.SIGHUP)", files=1)
    call = [sys.executable, "-c", terminal + program, "count", batch[0], "-o", tmp_path, "--workers", "2"]
    assert subprocess.run(call, process_group=0, timeout=interrupts.HANG_SECONDS).returncode == 130
    assert len(table(tmp_path / "summary.csv")) == IMAGES


@posix
def test_interrupts_at_random_moments_end_in_the_table_of_an_unbroken_run(tmp_path):
    outcomes = interrupts.interrupt_at_random(interrupts.Batch(tmp_path, images=8), len(interrupts.INTERRUPTS), seed=0)
    assert list(outcomes) == [(kind, "") for kind in interrupts.INTERRUPTS]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_a_review_in_good_order(run, batch, tmp_path, name):
    run("count", batch[0] / "000.tif", "-o", tmp_path)
    with interrupts.started("review", tmp_path, "--no-browser") as server:
        address = re.search(r"http\S+", server.stdout.readline())[0]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(address, timeout=interrupts.HANG_SECONDS).close()
        server.send_signal(getattr(signal, name))
        errors = server.communicate(timeout=interrupts.HANG_SECONDS)[1]
    assert (server.returncode, errors) == (0, "")


def test_a_changed_image_setting_model_or_result_is_redone(run, tmp_path, scene):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", scene.image.pixels)

    def kept(*options):
        run("count", tmp_path, "-o", tmp_path / "out", *options)
        return json.loads((tmp_path / "out/run.json").read_text())["count"]["already_finished"]

    assert (kept(), kept()) == (0, 2)
    times = (tmp_path / "a.tif").stat()
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels[::-1])
    os.utime(tmp_path / "a.tif", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert kept() == 1
    (tmp_path / "out/points/b.csv").unlink()
    assert (kept(), kept("--um-per-px", 1), kept("--um-per-px", 1, "--model", "delaunay")) == (1, 0, 0)


def test_a_second_run_into_one_folder_is_refused(batch, tmp_path):
    with ResultsWriter(tmp_path, Call("count")):
        done = subprocess.run([*COMMAND, "count", batch[0], "-o", tmp_path], capture_output=True, text=True)
    assert (done.returncode, "another aocones is writing" in done.stderr, finished(tmp_path)) == (1, True, {})


def test_a_full_disk_leaves_whole_files_and_the_run_goes_on_later(run, batch, tmp_path):
    resource = pytest.importorskip("resource")

    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = [*COMMAND, "count", batch[0], "-o", tmp_path, "--workers", "1"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=allow_only_small_files)
    assert (done.returncode, "cannot write" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert not list(tmp_path.rglob("*.part"))
    run("count", batch[0], "-o", tmp_path)
    assert (tmp_path / "summary.csv").read_bytes() == batch[1]


def test_a_folder_that_cannot_be_written_is_named(run, batch, tmp_path):
    (tmp_path / "file").touch()
    outcome = run("count", batch[0], "-o", tmp_path / "file/out")
    assert (outcome.status, "cannot write to" in outcome.err) == (1, True)


def test_an_absent_gpu_is_an_error(run, batch, tmp_path):
    outcome = run("count", batch[0], "-o", tmp_path / "out", "--device", "cuda")
    if outcome.status == 1:
        pytest.skip("needs a machine without a GPU")
    assert (outcome.status, "CUDA" in outcome.err, (tmp_path / "out").exists()) == (2, True, False)
