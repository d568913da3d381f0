"""Agreement between graders who corrected the same images apart."""

from collections import defaultdict
from itertools import combinations
from pathlib import Path

from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.detection.tiles import expand
from aocones.evaluation.matching import Match, match
from aocones.manifest.entry import Entry
from aocones.results.grading.edits import Edits
from aocones.results.run import read_records
from aocones.study.evaluation.trials import TrialResult


def compare_graders(results: Path, border: int) -> list[TrialResult]:
    """For each pair, the images that both accepted, over the retina that both call gradable."""
    matches: dict[tuple[str, str], list[tuple[Entry, Match]]] = defaultdict(list)
    for record in read_records(results):
        edits = Edits(results, record)
        gradings = {log.grader.casefold(): edits.replay(log) for log in edits.logs()}
        accepted = {name: each.detection(record.um_per_px) for name, each in sorted(gradings.items()) if each.accepted}
        for (first, own), (second, other) in combinations(accepted.items(), 2):
            if (both := own.areas.gradable & other.areas.gradable).any():
                marks, others = (a.points.xy[b.areas.gradable_at(a.points.xy)] for a, b in ((own, other), (other, own)))
                area = expand(both, own.areas.cell, record.shape)
                found = match(Points(marks, record.shape, record.um_per_px), others, border=border, imaged=area)
                matches[first, second].append((record.entry, found))
    if not matches:
        raise InputError(f"{results}: no image has been accepted by two graders; each reviews under their own `grader`")
    return [TrialResult(f"marks of {first}", second, found, []) for (first, second), found in matches.items()]
