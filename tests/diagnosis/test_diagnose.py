import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import precision_recall_fscore_support

from aocones.core.types import no_progress
from aocones.diagnosis.card import ClassifierSettings
from aocones.diagnosis.cases import Case
from aocones.diagnosis.cohort import Cohort
from aocones.diagnosis.validate import cross_validate, summarise
from aocones.evaluation.classification import score
from aocones.manifest.entry import Entry
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

HEADER = "image,subject,eye,Diagnosis,um_per_px,eccentricity_mm,source\n"


def write_cohort(folder, name, seeds):
    """Two crops each of a control and a patient per seed."""
    rows = []
    for seed in seeds:
        for label, loss in (("control", 0), ("<RP>", 0.4 + seed % 3 / 20)):
            for crop in range(2):
                retina = Retina(width=110, height=110, spacing_px=9 + seed % 4 / 3, diffuse_loss=loss)
                tifffile.imwrite(
                    folder / (file := f"{seed}-{loss}-{crop}.tif"),
                    simulate(retina, seed=99 * seed + len(rows)).image.pixels,
                )
                rows.append(f"{file},{label}{seed},OD,{label},0.5,0.5,simulated\n")
    (folder / name).write_text(HEADER + "".join(rows))
    return folder / name


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    write_cohort(folder, "new.csv", (20, 21))
    return write_cohort(folder, "cohort.csv", range(7))


def made_up(subjects, labels):
    return Cohort([Case(Entry(Path(), "", columns={"subject": str(subject)})) for subject in subjects], labels, "abc")


@given(st.integers(0, 99))
def test_scores_are_those_of_scikit_learn(seed):
    true, predicted = np.random.default_rng(seed).integers(3, size=(2, 60))
    ours = score([(true, predicted)], np.arange(60) // 4, "abc").by_name
    expected = precision_recall_fscore_support(true, predicted, average="macro")[:3]
    assert [ours[name].value for name in ("precision", "recall", "f1")] == pytest.approx(expected)


def test_more_images_of_the_same_subjects_do_not_narrow_an_interval():
    true, predicted = np.random.default_rng(0).integers(3, size=(2, 20))
    once, often = (
        score([(true.repeat(n), predicted.repeat(n))], np.arange(20).repeat(n), "abc").by_name["f1"] for n in (1, 30)
    )
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_labels_that_depend_only_on_the_subject_score_at_chance():
    rng, subjects = np.random.default_rng(0), np.arange(90).repeat(5)
    looks = rng.normal(size=(90, 8))[subjects] + rng.normal(0, 0.01, (450, 8))

    def nearest_image(learnt, labels, tested, seed):
        return np.eye(3)[labels[np.linalg.norm(looks[tested, None] - looks[learnt], axis=2).argmin(axis=1)]]

    by_subject, by_image = (
        cross_validate("", made_up(names, subjects % 3), nearest_image, ClassifierSettings(), no_progress)
        for names in (subjects, range(450))
    )
    assert by_image.real["image"].by_name["f1"].value > 0.95
    assert by_subject.real["image"].by_name["f1"].value == pytest.approx(1 / 3, abs=0.1)
    assert not by_subject.beats_shuffled


def test_overconfident_logits_are_calibrated():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (3000, 3))
    trial = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1), 4 * logits
    assert summarise("", made_up(range(3000), trial[0]), [trial], [trial]).sharpness["image"] == pytest.approx(
        0.25, rel=0.1
    )


def test_the_path_in_the_docs_needs_no_torch(run, table, cohort, monkeypatch):
    monkeypatch.chdir(cohort.parent)
    monkeypatch.setitem(sys.modules, "aocones.training.hardware", None)
    page = (Path(__file__).parents[2] / "docs/diagnosis.md").read_text("utf-8")
    for line in re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[0].splitlines():
        assert run(*shlex.split(line, comments=True)[1:]).status == 0, line
    report = Path("classifier/report.html").read_text("utf-8")
    assert all(words in report for words in ("research use", "simulated images", "shuffled 0.", "&lt;RP&gt;"))
    assert [(row["prediction"], row["images_used"]) for row in table(Path("answers/eyes.csv"))] == [
        ("control", "2"),
        ("<RP>", "2"),
    ] * 2
    patient = table(Path("answers/predictions.csv"))[2]
    assert 0.6 < float(patient["probability_<RP>"]) < 0.999
    assert ("SD" in patient["reason"], "research" in patient["use"]) == (True, True)
    assert "trained on the subject" in run("diagnose", "evaluate", cohort, "--model", "classifier", "-o", "again").err


def test_it_cannot_tell_from_noise_a_strange_mosaic_or_a_missing_scale(run, table, tmp_path, cohort):
    run("diagnose", "train", cohort, "-o", tmp_path / "model")
    tifffile.imwrite(tmp_path / "noise.tif", np.random.default_rng(0).random((110, 110)))
    tifffile.imwrite(tmp_path / "huge.tif", simulate(Retina(spacing_px=30)).image.pixels)
    tifffile.imwrite(tmp_path / "plain.tif", simulate(Retina(width=110, height=110)).image.pixels)
    (tmp_path / "odd.csv").write_text(
        "image,um_per_px,eccentricity_mm\nnoise.tif,0.5,0.5\nhuge.tif,0.5,0.5\nplain.tif,,\n"
    )
    assert (
        run("diagnose", "predict", tmp_path / "odd.csv", "--model", tmp_path / "model", "-o", tmp_path / "out").status
        == 0
    )
    for row, why in zip(
        table(tmp_path / "out/predictions.csv"), ("could be seen", "unlike any", "a scale"), strict=True
    ):
        assert (row["prediction"], row["probability_control"], why in row["reason"]) == ("cannot tell", "", True)

    card = tmp_path / "model/classifier.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format_version": 2}))
    assert "newer aocones" in run("diagnose", "predict", cohort, "--model", card.parent, "-o", tmp_path / "out").err


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda text: text.replace("subject", "who"), "has no subject"),
        (lambda text: re.sub(r".*<RP>[012],.*\n", "", text), "'<RP>' has 4 subjects"),
        (lambda text: text.replace("Diagnosis", "what"), "--label"),
    ],
)
def test_a_cohort_that_cannot_be_trusted_is_refused(run, tmp_path, cohort, change, complaint):
    (tmp_path / "bad.csv").write_text(change(cohort.read_text()))
    assert complaint in run("diagnose", "train", tmp_path / "bad.csv", "-o", tmp_path / "model").err
    assert not (tmp_path / "model").exists()


def test_predict_without_a_classifier_says_what_to_bring(run):
    outcome = run("diagnose", "predict", "a.tif")
    assert (outcome.status, "diagnose train" in outcome.err, "subject" in outcome.err) == (2, True, True)


def test_a_backbone_without_weights_is_an_error(run, tmp_path, cohort):
    (tmp_path / "w.safetensors").write_bytes(b"not weights")
    for option in (
        ("--weights", tmp_path / "w.safetensors"),
        ("--backbone", "resnet10t.none"),
        ("--backbone", "mobilenetv2_035"),
    ):
        outcome = run("diagnose", "train", cohort, "-o", tmp_path / "model", "--classifier", "raw", *option)
        assert (outcome.status, "could not be had" in outcome.err) == (2, True)
    assert not (tmp_path / "model").exists()


def test_coded_learns_from_the_maps_of_a_code_model(run, table, tmp_path, cohort, monkeypatch):
    code = tmp_path / "code"
    run("simulate", "-o", tmp_path / "marked", "--images", 6, "--width", 200, "--height", 200, "--diffuse-loss", 0.2)
    assert (
        run(
            "train",
            tmp_path / "marked/manifest.csv",
            "-o",
            code,
            "--method",
            "code",
            "--preset",
            "smoke",
        ).status
        == 0
    )
    run("simulate", "-o", tmp_path / "new", "--seed", 50, "--images", 3, "--width", 330, "--height", 150)
    run("evaluate", tmp_path / "new/manifest.csv", "-o", tmp_path / "scores", "--model", code)
    (scores,) = table(tmp_path / "scores/scores.csv")
    assert (float(scores["dice"]) > 0.9, float(scores["relative_mae_percent"]) < 10) == (True, True), scores

    tuned = ClassifierSettings(input_px=96, head_steps=40, folds=2, tuning_epochs=6)
    monkeypatch.setattr("aocones.diagnosis.card.PRESETS", {"cpu": tuned})
    outcome = run(
        "diagnose", "train", cohort, "-o", tmp_path / "model", "--classifier", "coded", "--density-model", code
    )
    if "could not be had" in outcome.err:
        pytest.skip("needs to download MobileNet-v2's weights from huggingface.co")
    assert outcome.status == 0, outcome.err
    run("diagnose", "evaluate", cohort.with_name("new.csv"), "--model", tmp_path / "model", "-o", tmp_path / "out")
    assert next(float(row["value"]) for row in table(tmp_path / "out/scores.csv") if row["score"] == "f1") > 0.8
