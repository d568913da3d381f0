"""The tables and plots of an evaluation."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations

from aocones.evaluation.agreement import bland_altman
from aocones.evaluation.comparison import compare_counts
from aocones.evaluation.matching import Match
from aocones.io.manifests import Entry
from aocones.io.results import Results
from aocones.io.tables import Cell, encode_table
from aocones.report.bland_altman import draw_bland_altman
from aocones.study.evaluate import Outcome

SCORES, PER_IMAGE, COMPARISONS = "scores.csv", "scores-per-image.csv", "comparisons.csv"


def write_outcomes(outcomes: Sequence[Outcome], results: Results) -> None:
    totals: list[dict[str, Cell]] = []
    rows: list[dict[str, Cell]] = []
    for outcome in outcomes:
        images, method = outcome.images, outcome.method
        names: dict[str, Cell] = {"set": images, "method": method}
        rows += [names | _image_row(entry, found) for entry, found in outcome.matches]
        rows += [names | {"image": entry.label, "message": message} for entry, message in outcome.failures]
        if scores := outcome.scores:
            totals.append(names | asdict(scores))
            pairs = bland_altman([found for _, found in outcome.matches])
            name = re.sub(r"\W+", "-", f"bland-altman-{images}-{method}".lower())
            results.write(f"{name}.png", draw_bland_altman(pairs, f"{method}: {images} (n = {scores.images})"))
    results.write(SCORES, encode_table(totals))
    results.write(PER_IMAGE, encode_table(rows))
    if compared := [row for pair in combinations(outcomes, 2) if (row := _comparison(*pair))]:
        results.write(COMPARISONS, encode_table(compared))


def _comparison(first: Outcome, second: Outcome) -> dict[str, Cell]:
    """Empty unless the two scored some of the same images."""
    others = {entry.image: found for entry, found in second.matches}
    both = [(found, others[entry.image], entry.subject) for entry, found in first.matches if entry.image in others]
    if not both:
        return {}
    names: dict[str, Cell] = {"set": first.images, "first": first.method, "second": second.method}
    return names | asdict(compare_counts(*zip(*both, strict=True)))


def _image_row(entry: Entry, found: Match) -> dict[str, Cell]:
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
