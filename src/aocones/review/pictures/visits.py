"""An eye's other visits, laid on one of its images."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from aocones.core.errors import InputError, RegistrationError
from aocones.manifest.pairs import modality_of
from aocones.manifest.timeline import is_pair, timelines
from aocones.registration.register import register
from aocones.registration.view import View
from aocones.registration.warp import Warp
from aocones.results.grading.edits import Edits
from aocones.results.pixels import read_overview
from aocones.results.records import Record


@dataclass(frozen=True, eq=False)
class OtherVisit:
    """An image of another visit that was proved to show the same retina."""

    record: Record
    view: View
    warp: Warp
    """From its pixels to those of the image under review."""
    is_earlier: bool


def candidates_for(record: Record, study: Sequence[Record], is_compared: bool) -> list[tuple[Record, bool]]:
    """The images of its eye and modality from other visits, from the earliest, and whether each came before it."""
    if is_compared and is_pair([each.entry.columns for each in study]):
        return [(each, row == 0) for row, each in enumerate(study) if each.stem != record.stem]
    same = [each for each in study if record.entry.person and each.entry.person == record.entry.person]
    # A subject with no dates or visits has none to show.
    with suppress(InputError):
        for eye in timelines([each.entry.columns for each in same]):
            if own := next((moment for moment in eye if same[moment.row].stem == record.stem), None):
                others = [(same[each.row], each.time < own.time) for each in eye if each.time != own.time]
                return [each for each in others if modality_of(each[0].entry) == modality_of(record.entry)]
    return []


def lay_visits(results: Path, record: Record, candidates: Sequence[tuple[Record, bool]]) -> list[OtherVisit]:
    """Those of `candidates_for` that match it. The model's cones are matched, so no grader's work shows through."""
    own, visits = _view(results, record), []
    for other, is_earlier in candidates:
        with suppress(RegistrationError):
            view = _view(results, other)
            warp = register(view, own).warp
            visits.append(OtherVisit(other, View(replace(view.found, pixels=None)), warp, is_earlier))
    return visits


def _view(results: Path, record: Record) -> View:
    return View(replace(Edits(results, record).start(), pixels=read_overview(results, record)))
