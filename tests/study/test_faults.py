"""Batches that are killed, repeated and spread over processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
import tifffile

import aocones
from aocones.detection.detect import find_candidates
from aocones.io.images import open_image
from aocones.io.results import Results
from aocones.study.executors import WorkerDiedError, open_runner

COMMAND = [sys.executable, "-m", "aocones"]
IMAGES = 150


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


def wait_for(condition, process):
    deadline = time.monotonic() + 60
    while not condition():
        assert (process.poll(), time.monotonic() < deadline) == (None, True)
        time.sleep(0.002)


def test_twenty_kills_end_in_the_table_of_an_unbroken_run_with_nothing_redone(run, batch, tmp_path):
    rng, seen = np.random.default_rng(0), {}
    for turn in range(20):
        command = [*COMMAND, "count", batch[0], "-o", tmp_path, "--workers", "2" if turn % 7 == 3 else "1"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(lambda: len(finished(tmp_path)) > len(seen), process)  # noqa: B023
                time.sleep(rng.uniform(0, 0.02))
            finally:
                process.kill()
        assert finished(tmp_path).items() >= seen.items()
        seen = finished(tmp_path)
    run("count", batch[0], "-o", tmp_path, "--workers", 2)
    assert (tmp_path / "summary.csv").read_bytes() == batch[1]
    assert finished(tmp_path).items() >= seen.items()
    assert [path for path in tmp_path.rglob("*") if ".kept" in path.name or path.suffix == ".part"] == []


def test_ctrl_c_stops_the_workers_and_leaves_a_whole_table(table, batch, tmp_path):
    with subprocess.Popen(
        [*COMMAND, "count", batch[0], "-o", tmp_path, "--workers", "2"], stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: finished(tmp_path), process)
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=120)[1]
    assert (process.returncode, b"same command again" in message, b"Traceback" in message) == (130, True, False)
    assert len(table(tmp_path / "summary.csv")) == IMAGES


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


def test_a_task_that_kills_its_worker_fails_alone():
    tasks = ["1 + 1", "__import__('os')._exit(9)", "2 + 2", "3 + 3", "4 + 4", "5 + 5"]
    with open_runner(2, None) as runner:
        results = dict(runner.run(eval, tasks))
    assert isinstance(results.pop(tasks[1]), WorkerDiedError)
    assert sorted(results.values()) == [2, 4, 6, 8, 10]


def test_a_second_run_into_one_folder_is_refused(batch, tmp_path):
    with Results(tmp_path, "count", {}):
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


def test_a_cluster_that_loses_a_worker_gives_the_local_results(batch, tmp_path, scene, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path, *local]
    with ExitStack() as stack:

        def start(command):
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        _, doomed, _ = map(start, ([*dask, "scheduler", "--port", str(port), *local], worker, worker))
        counting = start([*COMMAND, "count", batch[0], "-o", tmp_path / "out", "--scheduler", address])
        wait_for(lambda: len(finished(tmp_path / "out")) > 20, counting)
        doomed.kill()
        assert counting.wait(240) == 1
        assert (tmp_path / "out/summary.csv").read_bytes() == batch[1]

        for module in ("images", "tiff"):
            monkeypatch.setattr(f"aocones.io.{module}.LARGEST_WHOLE", 100_000)
        tifffile.imwrite(
            tmp_path / "tall.tif", np.tile(scene.image.pixels, (20, 1)), compression="zlib", tile=(128, 128)
        )
        montage, model = open_image(tmp_path / "tall.tif"), aocones.load_model()
        with open_runner(1, address) as runner:
            spread, _ = find_candidates(montage, model, spread=runner.map)
        np.testing.assert_allclose(spread.xy, find_candidates(montage, model)[0].xy, atol=1e-3)
