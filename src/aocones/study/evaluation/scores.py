"""The tables and plots of an evaluation."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations

from aocones.evaluation.comparison import compare_counts
from aocones.evaluation.matching import Match
from aocones.formats.tables.writing import Row, encode_table
from aocones.manifest.entry import Entry
from aocones.publish.pictures.bland_altman import draw_bland_altman
from aocones.results.writer import ResultsWriter
from aocones.study.evaluation.grader_trials import GradedTwice, GraderTrial
from aocones.study.evaluation.trials import TrialResult

SCORES, PER_IMAGE, COMPARISONS = "scores.csv", "scores-per-image.csv", "comparisons.csv"


def write_scores(trials: Sequence[TrialResult], writer: ResultsWriter) -> None:
    """The tables, and a Bland-Altman plot for each trial."""
    for trial in trials:
        if scores := trial.scores:
            pairs, title = trial.differences, f"{trial.method}: {trial.images}"
            name = re.sub(r"\W+", "-", f"bland-altman-{trial.images}-{trial.method}".lower())
            writer.write(f"{name}.png", draw_bland_altman(pairs, f"{title} (n = {scores.images})"))
    writer.write(SCORES, encode_table(score_rows(trials)))
    writer.write(PER_IMAGE, encode_table(image_rows(trials)))
    methods = [each for each in trials if not isinstance(each, GraderTrial)]
    if compared := [row for pair in combinations(methods, 2) if (row := _comparison(*pair))]:
        writer.write(COMPARISONS, encode_table(compared))


def score_rows(trials: Sequence[TrialResult]) -> list[Row]:
    """A row for each trial that scored any image, and for each of two graders."""
    rows: list[Row] = []
    for trial in trials:
        figures = asdict(scores) if (scores := trial.scores) else {}
        figures |= asdict(trial.beyond_marks) if isinstance(trial, GraderTrial) else {}
        rows += [{"set": trial.images, "method": trial.method, **figures}] if figures else []
    return rows


def image_rows(trials: Sequence[TrialResult]) -> list[Row]:
    """A row for each image of each trial."""
    rows: list[Row] = []
    for trial in trials:
        names: Row = {"set": trial.images, "method": trial.method}
        if isinstance(trial, GraderTrial):
            rows += [names | _graded_row(each) for each in trial.parts]
            continue
        rows += [names | _image_row(entry, found) for entry, found in trial.matches]
        rows += [names | {"image": entry.label, "message": message} for entry, message in trial.failures]
    return rows


def _comparison(first: TrialResult, second: TrialResult) -> Row:
    """Empty unless the two scored some of the same images."""
    others = {entry.image: found for entry, found in second.matches}
    both = [(found, others[entry.image], entry.subject) for entry, found in first.matches if entry.image in others]
    if not both:
        return {}
    names: Row = {"set": first.images, "first": first.method, "second": second.method}
    return names | asdict(compare_counts(*zip(*both, strict=True)))


def _graded_row(part: GradedTwice) -> Row:
    row: Row = {"image": part.entry.label, "region": part.window or "image"}
    row |= _image_row(part.entry, part.match) if part.match else {"subject": part.entry.subject}
    row |= {"first_review": part.reviews[0], "second_review": part.reviews[1]}
    for whose, own in zip(("first", "second"), part.own or (), strict=False):
        row |= {f"{whose}_count": own.count, f"{whose}_density_per_mm2": own.density_per_mm2}
        row[f"{whose}_gradable_fraction"] = own.coverage.gradable_fraction
    return row | {
        "area_agreement": part.area_agreement,
        "shared_fraction": part.shared_fraction,
        "message": part.why_unmatched,
    }


def _image_row(entry: Entry, found: Match) -> Row:
    return {
        "image": entry.label,
        "subject": entry.subject,
        "manual_count": found.manual_count,
        "detected_count": found.detected_count,
        "paired": found.paired,
        "missed": len(found.missed),
        "false": len(found.false),
        "dice": found.dice,
        "recall": found.recall,
        "false_discovery": found.false_discovery,
        "position_error_px": float(found.distances.mean()) if found.paired else None,
        "area_mm2": found.area_mm2,
    }
