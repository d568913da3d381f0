import json
from pathlib import Path

import pytest

from aocones import AOConesError
from aocones.formats.files import write_bytes
from aocones.results.writer import Call, ResultsWriter


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.csv").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(AOConesError, match=r"a\.csv: No space left"):
        write_bytes(tmp_path / "a.csv", b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


def test_our_own_files_are_replaced_and_edited_ones_kept(tmp_path):
    with ResultsWriter(tmp_path, Call("count")) as results:
        results.write("ours.csv", b"first")
        results.write("edited.csv", b"first")
    (tmp_path / "edited.csv").write_text("a grader's work")
    with ResultsWriter(tmp_path, Call("count")) as results:
        results.write("ours.csv", b"second")
        results.write("edited.csv", b"second")
    assert [path.read_text() for path in tmp_path.rglob("*.kept-*")] == ["a grader's work"]
    assert len(list(tmp_path.glob("*.csv"))) == 3


def test_an_interrupted_run_says_so(tmp_path):
    with pytest.raises(KeyboardInterrupt), ResultsWriter(tmp_path, Call("count")):
        raise KeyboardInterrupt
    assert json.loads((tmp_path / "run.json").read_text())["count"]["finished"] is False


@pytest.mark.parametrize("record", ['{"format_version": 4, "files": {}}', '{"someone": "else"}', "[1", "[]"])
def test_a_foreign_or_newer_record_is_left_alone(tmp_path, record):
    (tmp_path / "run.json").write_text(record)
    with pytest.raises(AOConesError, match="another folder"):
        ResultsWriter(tmp_path, Call("count"))
    assert (tmp_path / "run.json").read_text() == record
