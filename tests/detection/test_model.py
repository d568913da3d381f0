import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import aocones
from aocones.detection.model import BUNDLED
from aocones.manifest import cunefare

WATCH_THE_IMPORT = """
import os, sys

def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print("variable", os.environ.get("ORT_DISABLE_TELEMETRY"))

def watch_calls(frame, event, function):
    if event == "c_call" and function.__name__ == "disable_telemetry_events":
        print("switch")

sys.addaudithook(watch)
sys.setprofile(watch_calls)
from aocones import detect
sys.setprofile(None)
print("torch" in sys.modules)
"""


def test_telemetry_is_off_before_the_runtime_loads_and_torch_stays_out():
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    printed = subprocess.check_output([sys.executable, "-c", WATCH_THE_IMPORT], env=environment, text=True)
    assert printed.splitlines() == ["variable 1", "switch", "False"]


def test_the_bundled_model_is_small_credited_and_free_of_paths():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 5_000_000
    assert all("not given" not in (each.credit, each.terms) for each in aocones.load_model().card.training_data)
    assert b".py" not in (BUNDLED / "model.onnx").read_bytes()[:20_000]


def test_no_validation_subject_was_trained_on(data):
    trained = {subject for source in aocones.load_model().card.training_data for subject in source.subjects}
    for collection in cunefare.COLLECTIONS:
        subjects = {
            part: {entry.subject for entry in collection.entries(data / "cunefare2017", part)}
            for part in ("Training", "Validation")
        }
        assert subjects["Training"] <= trained
        assert not subjects["Validation"] & trained


@pytest.mark.parametrize(
    ("name", "damage", "complaint"),
    [
        ("model.onnx", lambda path: path.write_bytes(path.read_bytes()[:-9]), "model.onnx is damaged"),
        ("card.json", lambda path: path.write_text("{"), "card.json is damaged"),
        ("card.json", lambda path: path.write_text('{"format_version": 3}'), "newer aocones"),
        ("card.json", Path.unlink, "not a model folder"),
    ],
)
def test_a_bad_model_is_refused_and_never_swapped_for_the_default(tmp_path, scene, name, damage, complaint):
    damage(shutil.copytree(BUNDLED, tmp_path / "model") / name)
    with pytest.raises(aocones.AOConesError, match=complaint):
        aocones.detect(scene.image, model=tmp_path / "model")
