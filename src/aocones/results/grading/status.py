"""The status of a corrected image, and the message that says what its grader decided."""

from collections.abc import Sequence

from aocones.core.detection import Coverage, Detection, Status
from aocones.detection.quality import OK_FRACTION, judge
from aocones.results.grading.areas import GradedAreas
from aocones.results.grading.cones import GradedCones
from aocones.results.grading.lines import Edit, Format1Edit
from aocones.results.grading.verdicts import acceptance_in, rejection_in

_TRACE_SHARE = 0.01
"""Whatever became of the cones in this share of the imaged area moves the density by 1% at most."""
_TRACE_CONES = 30
"""The most that a trace has room for, since 1% of a montage could hold a lesion. A tenth of a usual crop's cones."""


def needs_answer(areas: Coverage, cones: GradedCones) -> bool:
    """Whether more than a trace of an image or a window is unsettled, so that accepting it should ask the grader."""
    return areas.unsettled_px > min(_TRACE_SHARE * areas.imaged_px, _TRACE_CONES * cones.typical_size**2)


def graded_status(
    start: Detection, done: Sequence[Edit], areas: GradedAreas, cones: GradedCones, um_per_px: float | None
) -> tuple[Status, str]:
    """The status and its reason after the edits `done`, which led from `start` to `areas` and `cones`."""
    if rejection := rejection_in(done):
        return Status.UNGRADABLE, f"the grader marked it ungradable: {rejection.reason}"
    accepted = acceptance_in(done)
    status, reason = judge(areas.now, cones.counted(), um_per_px, is_marked=start.accepted)
    if start.status == Status.DISPUTED and not accepted:
        status, reason = start.status, start.reason
    elif status == Status.LOSS_OR_BLUR and accepted:
        # Accepting vouches for faint or few cones, but says nothing of the retina that is still unsettled.
        status, reason = status if _is_much(areas.unsettled_px, areas) else Status.OK, ""
    still_open = _still_open(accepted, areas) if accepted and needs_answer(areas.coverage, cones) else ""
    return status, "; ".join(filter(None, (reason, *_decisions(done, areas, cones), still_open)))


def _decisions(done: Sequence[Edit], areas: GradedAreas, cones: GradedCones) -> list[str]:
    """What the grader said of ungradable retina."""
    decisions = []
    if _is_much(areas.hidden_px, areas) or (areas.hidden_px and any(edit.answer == "hidden" for edit in done)):
        decisions.append(f"the grader marked the cones in {_share(areas.hidden_px, areas)} as hidden, and not lost")
    if areas.lost_px:
        decisions.append(
            f"the grader marked the cones as lost in {_share(areas.lost_px, areas)} that the model called ungradable"
        )
    if areas.opened_px:
        added = int(areas.opened_at(cones.added).sum())
        decisions.append(
            f"the grader made {_share(areas.opened_px, areas)} gradable where the model had marked no cones, and "
            + (f"added {added:,} there" if added else "added none, so it counts as empty")
        )
    if done and isinstance(done[-1], Format1Edit) and (returned := cones.returned_count):
        decisions.append(
            f"a region made gradable again has got back {returned:,} of its cones, which an older aocones left out"
        )
    return decisions


def _still_open(accept: Edit, areas: GradedAreas) -> str:
    question = f"whether the cones in {_share(areas.unsettled_px, areas)} are hidden or lost"
    if accept.answer:
        return f"the grader could not tell {question}"
    return f"the grader has not said {question}; to settle it, review the image and accept it again"


def _is_much(area_px: int, areas: GradedAreas) -> bool:
    return area_px / max(areas.imaged_px, 1) > 1 - OK_FRACTION


def _share(area_px: int, areas: GradedAreas) -> str:
    share = area_px / areas.imaged_px
    return f"{share:.0%} of the image" if share >= _TRACE_SHARE else f"under {_TRACE_SHARE:.0%} of the image"
