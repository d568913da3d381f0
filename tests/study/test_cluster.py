"""Counting on a real Dask scheduler and real workers, all on this machine."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
import tifffile
from whole_runs import SMALL, tables_in, write_study

import aocones
from aocones.detection.detect import detect_in
from aocones.formats.images.reading import open_image
from aocones.study.executors import WorkerDiedError, open_runner

IMAGES, BEFORE_STALL = 6, 2
HANG_SECONDS = 300
STALL = f"""
import sys, threading
images = set()

def stall(event, details):
    if event == "open" and str(details[0]).endswith(".tif"):
        images.add(os.path.basename(details[0]))
        if len(images) > {BEFORE_STALL}:
            threading.Event().wait()

sys.addaudithook(stall)
"""
"""Makes a worker count a few images and then stall, so that a run is certain to be half done."""
IMITATE_GPU = """
from aocones.detection.runtime import onnxruntime

class OnlyCuda(onnxruntime.InferenceSession):
    def __init__(self, onnx, options, providers, **others):
        assert providers == self.get_providers()
        super().__init__(onnx, options, providers=["CPUExecutionProvider"], **others)

    def get_providers(self):
        return ["CUDAExecutionProvider"]

onnxruntime.InferenceSession = OnlyCuda
onnxruntime.get_available_providers = lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
"""
"""Gives a worker a CPU session that stands in for a GPU's, and refuses it any other."""
NO_AOCONES = "import sys; sys.modules['aocones'] = None"


def wait_for(condition, process):
    deadline = time.monotonic() + HANG_SECONDS
    while not (found := condition()):
        assert (process.poll(), time.monotonic() < deadline) == (None, True)
        time.sleep(0.02)
    return found


class Cluster:
    """A scheduler, on a port that the system chose and with no aocones, and what is started against it."""

    def __init__(self, folder, stack):
        self._folder, self._stack, self.results = folder, stack, folder / "out"
        self.scheduler = self._dask(NO_AOCONES, "scheduler", "--port", 0, "--scheduler-file", folder / "scheduler.json")
        self.address = wait_for(self._read_address, self.scheduler)

    def _read_address(self):
        with suppress(OSError, ValueError):
            return json.loads((self._folder / "scheduler.json").read_text())["address"]

    def _start(self, *arguments, **options):
        process = self._stack.enter_context(subprocess.Popen([sys.executable, *map(str, arguments)], **options))
        self._stack.callback(process.kill)
        return process

    def _dask(self, prelude, *arguments):
        program = f"import os\n{prelude}\nfrom dask.__main__ import main\nmain()"
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        # By default a task is given up only once it has killed four workers.
        settings = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        return self._start("-c", program, *arguments, *local, stderr=subprocess.DEVNULL, env=settings)

    def add_worker(self, prelude=""):
        options = ["--nthreads", 1, "--no-nanny", "--local-directory", self._folder]
        return self._dask(prelude, "worker", self.address, *options)

    def start(self, *arguments):
        """The command, whose messages go to a file that can be read while it runs."""
        with (self._folder / "messages.txt").open("w") as messages:
            call = [*arguments, "-o", self.results, "--scheduler", self.address]
            return self._start("-m", "aocones", *call, stdout=subprocess.DEVNULL, stderr=messages)

    def messages(self):
        return (self._folder / "messages.txt").read_text(errors="replace")

    def half_count(self, images):
        """The command, which waits on a stalled worker, and that worker."""
        worker, command = self.add_worker(STALL), self.start("count", images)
        wait_for(lambda: len(list(self.results.glob("records/*.json"))) == BEFORE_STALL, command)
        return command, worker

    def leave_waiting(self, images):
        """The command, half done, once it has said that its last worker is gone."""
        command, worker = self.half_count(images)
        said = self.messages().count("Waiting for workers")
        worker.kill()
        wait_for(lambda: self.messages().count("Waiting for workers") > said, command)
        return command


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


@pytest.fixture
def images(tmp_path, scene):
    (tmp_path / "in").mkdir()
    for number in range(IMAGES):
        tifffile.imwrite(tmp_path / f"in/{number}.tif", np.roll(scene.image.pixels, 9 * number, axis=1))
    return tmp_path / "in"


@pytest.fixture
def local_table(run, tmp_path):
    def table_of(*arguments):
        assert run(*arguments, "-o", tmp_path / "local").status == 0
        return (tmp_path / "local/summary.csv").read_bytes()

    return table_of


@pytest.fixture
def assert_stopped_halfway(cluster, table):
    def check(command, message, status=1):
        assert command.wait(HANG_SECONDS) == status, cluster.messages()
        assert re.search(message, cluster.messages())
        assert "Traceback" not in cluster.messages()
        counted = [bool(row["count"]) for row in table(cluster.results / "summary.csv")]
        assert (len(counted), sum(counted)) == (IMAGES, BEFORE_STALL)

    return check


def test_a_cluster_that_loses_its_worker_says_that_it_waits_and_gives_the_local_results(cluster, images, local_table):
    command = cluster.leave_waiting(images)
    cluster.add_worker()
    assert command.wait(HANG_SECONDS) == 0, cluster.messages()
    assert (cluster.results / "summary.csv").read_bytes() == local_table("count", images)


def test_a_whole_run_that_loses_a_worker_ends_with_the_local_tables(cluster, tmp_path):
    eyes = {}, {"lesion_growth_px": 50}
    manifest = write_study(tmp_path / "study", eyes, **SMALL, modality="confocal", visits=2)
    aocones.run_study(manifest, tmp_path / "local", workers=1)
    # This worker counts folders of images, so it stitches two visits and stalls in the third.
    stalling = cluster.add_worker(STALL.replace("basename", "dirname"))
    command = cluster.start("run", manifest)
    wait_for(lambda: len(list(cluster.results.glob("stitched/*/montages.json"))) == BEFORE_STALL, command)
    stalling.kill()
    cluster.add_worker()
    assert command.wait(HANG_SECONDS) == 0, cluster.messages()
    assert tables_in(cluster.results) == tables_in(tmp_path / "local")


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_lost_scheduler_is_named_and_what_was_finished_is_kept(cluster, images, assert_stopped_halfway, run, ending):
    command, _ = cluster.half_count(images)
    getattr(cluster.scheduler, ending)()
    assert_stopped_halfway(command, f"lost the Dask scheduler at {cluster.address}")
    assert run("count", images, "-o", cluster.results).status == 0
    assert json.loads((cluster.results / "run.json").read_text())["count"]["already_finished"] == BEFORE_STALL


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_run_on_a_cluster_can_be_stopped(cluster, images, assert_stopped_halfway):
    command = cluster.leave_waiting(images)
    command.terminate()
    assert_stopped_halfway(command, "same command again", status=130)


@pytest.mark.parametrize("difference", ["version", "source", "from before the check", "not installed"])
def test_a_worker_with_other_code_is_refused_though_it_joins_late(
    cluster, images, assert_stopped_halfway, tmp_path, difference
):
    other = shutil.copytree(Path(aocones.__file__).parent, tmp_path / "other/aocones")
    if difference == "version":
        (other / "core/version.py").write_text("VERSION = '0.0.7'")
    elif difference == "source":
        (other / "detection/peaks.py").write_text((other / "detection/peaks.py").read_text("utf-8") + "# ", "utf-8")
    else:
        shutil.rmtree(other / "study/executors")
    command, worker = cluster.half_count(images)
    worker.kill()
    cluster.add_worker(
        NO_AOCONES if difference == "not installed" else f"import sys; sys.path.insert(0, {str(other.parent)!r})"
    )
    assert_stopped_halfway(command, "a worker .* install the same aocones on every machine")


@pytest.mark.parametrize("call", [["count"], ["count", "--model", "delaunay"], ["map", "--layers"]], ids=" ".join)
def test_only_the_workers_need_a_gpu(cluster, images, local_table, call):
    """The worker's GPU is imitated. The command's own process has whatever this machine has."""
    command = cluster.start(*call, images, "--device", "cuda")
    wait_for(lambda: "Waiting for workers" in cluster.messages(), command)
    cluster.add_worker(IMITATE_GPU)
    assert command.wait(HANG_SECONDS) == 0, cluster.messages()
    assert (cluster.results / "summary.csv").read_bytes() == local_table(*call, images)


def test_a_task_that_kills_its_workers_fails_alone(cluster):
    fatal = "__import__('os')._exit(9)"
    for _ in range(3):
        cluster.add_worker()
    with open_runner(1, cluster.address) as runner:
        assert isinstance(dict(runner.run(eval, [fatal]))[fatal], WorkerDiedError)
        assert list(runner.map(eval, ["1 + 1"])) == [2]
        with pytest.raises(ModuleNotFoundError):
            list(runner.map(eval, ["__import__('no_such_module')"]))


def test_the_bands_of_a_montage_give_the_local_cones(cluster, tmp_path, scene, monkeypatch):
    cluster.add_worker()
    monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 100_000)
    tifffile.imwrite(tmp_path / "tall.tif", np.tile(scene.image.pixels, (20, 1)), compression="zlib", tile=(128, 128))
    montage, model = open_image(tmp_path / "tall.tif"), aocones.load_model()
    with open_runner(1, cluster.address) as runner:
        spread, _ = detect_in(montage, model, spread=runner.map)
    np.testing.assert_allclose(spread.points.xy, aocones.detect(montage).points.xy, atol=1e-3)
