"""No network drive is at hand, so `flock` is made to fail with the errors that such drives are documented to give."""

import errno
import os
import subprocess
import sys

import pytest

from aocones import AOConesError
from aocones.formats.locks import locked
from aocones.results.grading.logs import Edit, EditLog

fcntl = pytest.importorskip("fcntl", reason="Windows does not use flock")

HOLDER = """
import fcntl, pathlib, sys
from aocones.formats.locks import locked

def refuse(*arguments):
    raise OSError(int(sys.argv[2]), "no locks")

if int(sys.argv[2]):
    fcntl.flock = refuse
with locked(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""
WITHOUT_LOCKS = ["ENOSYS", "ENOLCK", "EOPNOTSUPP"]


@pytest.fixture
def drive(request, monkeypatch):
    """The number of the error that `flock` gives, or 0 where it works."""
    number = getattr(errno, request.param, 0)

    def refuse(*arguments):
        raise OSError(number, os.strerror(number))

    if number:
        monkeypatch.setattr(fcntl, "flock", refuse)
    return number


@pytest.mark.parametrize("drive", WITHOUT_LOCKS, indirect=True)
def test_counting_and_editing_work_on_a_drive_without_locks(drive, run, table, tmp_path):
    run("simulate", "-o", tmp_path / "in", "--width", 96, "--height", 96)
    for _ in range(2):
        assert run("count", tmp_path / "in", "-o", tmp_path / "out").status == 0
        EditLog.of(tmp_path, "ana").append(Edit(action="accept"))
    assert table(tmp_path / "out/summary.csv")[0]["status"] == "ok"
    assert len(EditLog.of(tmp_path, "ana").edits) == 2
    assert not list(tmp_path.rglob(".in-use"))


@pytest.mark.parametrize("drive", ["local", "ENOSYS", "ENOLCK"], indirect=True)
def test_a_running_holder_keeps_others_out_and_a_killed_one_does_not(drive, tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path, str(drive)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "held\n"
        with pytest.raises(AOConesError, match="another aocones is writing"), locked(tmp_path):
            pass
        holder.kill()
    with locked(tmp_path):
        pass


@pytest.mark.parametrize("drive", ["ENOLCK"], indirect=True)
def test_a_run_killed_on_another_computer_leaves_a_file_that_the_message_says_to_delete(drive, tmp_path, monkeypatch):
    monkeypatch.setattr("aocones.results.grading.logs._LOCK_WAIT_S", 0)
    (marker := tmp_path / ".in-use").write_text("999999\nanother-computer\n")
    os.utime(marker, (0, 0))
    log = EditLog.of(tmp_path, "ana")
    with pytest.raises(AOConesError) as refusal:
        log.append(Edit(action="accept"))
    assert str(refusal.value).endswith(f"delete {marker}")
    marker.unlink()
    log.append(Edit(action="accept"))


def test_an_error_inside_the_block_is_not_taken_for_the_locks(tmp_path):
    with pytest.raises(FileNotFoundError), locked(tmp_path):
        (tmp_path / "absent").read_text()
