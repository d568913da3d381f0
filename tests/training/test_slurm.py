"""No cluster is at hand, so these set the variables that SLURM's manual says `sbatch` and `srun` give a job."""

import os
import subprocess
import sys

import pytest

import aocones
from aocones.formats.locks import locked

SHORT_RUN = ["--method", "code", "--preset", "smoke", "--steps", "2"]
ADD_UP_RANKS = """
import torch
from aocones.training.hardware import Hardware

hardware = Hardware("cpu", 2)
hardware.launch()
total = hardware.fabric.all_reduce(torch.tensor(1 + hardware.fabric.global_rank), reduce_op="sum")
if hardware.leads:
    print("processes", hardware.fabric.world_size, "total", int(total))
torch.distributed.destroy_process_group()
"""


def job_variables(tasks, task=0):
    values = {"JOB_ID": 4321, "JOB_NAME": "train", "NODELIST": "localhost", "NNODES": 1, "NODEID": 0}
    values |= {"NTASKS": tasks, "PROCID": task, "LOCALID": task}
    return {f"SLURM_{name}": str(value) for name, value in values.items()}


@pytest.fixture
def manifest(run, tmp_path):
    run("simulate", "-o", tmp_path / "in", "--images", 2, "--width", 128, "--height", 128)
    return tmp_path / "in/manifest.csv"


@pytest.mark.parametrize("task", [0, 3])
def test_a_job_of_four_tasks_trains(run, monkeypatch, manifest, tmp_path, task):
    for name, value in job_variables(4, task).items():
        monkeypatch.setenv(name, value)
    assert run("train", manifest, "-o", tmp_path / "model", *SHORT_RUN).status == 0
    assert aocones.load_model(tmp_path / "model").card.method == "code"


def test_two_devices_are_two_processes_in_a_job_of_one_task(tmp_path):
    (script := tmp_path / "add_up_ranks.py").write_text(ADD_UP_RANKS)
    done = subprocess.run(
        [sys.executable, script], env=os.environ | job_variables(1), capture_output=True, text=True, timeout=400
    )
    assert (done.returncode, done.stdout.count("processes 2 total 3")) == (0, 1), done.stderr


def test_a_second_copy_of_the_command_cannot_train_into_the_same_folder(run, manifest, tmp_path):
    command = ("train", manifest, "-o", tmp_path / "model", *SHORT_RUN)
    with locked(tmp_path / "model/checkpoints"):
        refused = run(*command)
    assert (refused.status, "another aocones" in refused.err) == (1, True)
    assert not list((tmp_path / "model").rglob("*.safetensors"))
