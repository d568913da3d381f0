"""One measure of progress for all the steps of a run."""

from dataclasses import dataclass, field
from itertools import accumulate

from aocones.core.types import Progress

CHECKING, STITCHING = "Checking tiles", "Stitching"
_REPORTING = "Writing the report"
_SHARES = {
    CHECKING: 10,
    STITCHING: 540,
    "Counting": 200,
    "Comparing repeats": 10,
    "Comparing eyes": 200,
    "Drawing z-score maps": 20,
    _REPORTING: 20,
}
"""In their order, and roughly in proportion to their times on simulated studies."""
_SHOWN_AS = {"Counting": "Mapping montages"}
_ENDS = dict(zip(_SHARES, accumulate(_SHARES.values()), strict=True))
_TOTAL = sum(_SHARES.values())


@dataclass
class WholeProgress:
    """A `Progress` that tells another how far the whole run has come. That total never changes."""

    show: Progress
    _reached: int = 0
    _starts: dict[str, int] = field(default_factory=dict)
    """How much of each step an earlier run had finished, which takes no time now."""

    def __call__(self, task: str, done: int, total: int) -> None:
        if task in _SHARES:
            start = self._starts.setdefault(task, done)
            left = (total - done) / (total - start) if total > start else 0
            self._reached = max(self._reached, round(_ENDS[task] - _SHARES[task] * left))
            is_last = done == total and task in ("Comparing eyes", "Drawing z-score maps")
            self.show(_REPORTING if is_last else _SHOWN_AS.get(task, task), self._reached, _TOTAL)

    def finish(self) -> None:
        """Says that the whole run is done."""
        self.show("Done", _TOTAL, _TOTAL)
