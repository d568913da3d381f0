"""Pairing detections with manual marks, by the protocol of Cunefare et al. 2017."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from aocones.core.neighbours import nearest_distance, one_to_one
from aocones.core.points import Points, inside
from aocones.core.scale import area_mm2
from aocones.core.types import Array, Mask

BORDER = 7
TOLERANCE = 0.75
"""The furthest a pair may be apart, as a share of the marks' median nearest-neighbour distance."""
_LONE_MARK_SPACING = 10.0


@dataclass(frozen=True, eq=False)
class Match:
    """How one image's detections pair with its manual marks, inside the border."""

    distances: Array
    """The distance between the members of each pair, in pixels."""
    missed: Array
    """The positions of marks with no detection."""
    false: Array
    """The positions of detections with no mark."""
    manual_count: int
    detected_count: int
    area_mm2: float | None

    @property
    def paired(self) -> int:
        """How many marks have a detection."""
        return len(self.distances)

    @property
    def dice(self) -> float:
        """Dice's coefficient of the marks and the detections. It is 1 where both agree that there is nothing."""
        total = 2 * self.paired + len(self.missed) + len(self.false)
        return 2 * self.paired / total if total else 1.0

    @property
    def recall(self) -> float | None:
        """The share of the marks that have a detection. None if there are no marks."""
        marks = self.paired + len(self.missed)
        return self.paired / marks if marks else None

    @property
    def false_discovery(self) -> float | None:
        """The share of the detections that have no mark. None if there are no detections."""
        detections = self.paired + len(self.false)
        return len(self.false) / detections if detections else None


def match(
    manual: Points,
    detected: Array,
    *,
    border: float = BORDER,
    tolerance_px: float | None = None,
    imaged: Mask | None = None,
    density_map: Array | None = None,
) -> Match:
    """Each mark takes its nearest detection in reach; where two take the same one, the closer keeps it.

    With a `density_map`, the detected count is its sum inside the border.
    """
    marks = manual.xy
    if tolerance_px is None:
        # The protocol counts repeated marks, but a file that repeats most of them would have no spacing at all.
        tolerance_px = TOLERANCE * (_spacing(marks) or _spacing(np.unique(marks, axis=0)))
    # Of detections equally near, as whole-pixel ones often are, the first in the file is taken.
    apart, near = (np.reshape(result, (-1, 4)) for result in KDTree(detected).query(marks, k=4))
    distances, nearest = apart[:, 0], np.where(apart == apart[:, :1], near, len(detected)).min(axis=1)
    winners, taken = one_to_one(distances, nearest, tolerance_px)

    mark_counts, detection_counts = (
        inside(marks, manual.shape, border),
        inside(detected, manual.shape, border),
    )
    area_px = max(manual.shape[0] - 2 * border, 0) * max(manual.shape[1] - 2 * border, 0)
    inner = tuple(slice(int(border), max(side - int(border), 0)) for side in manual.shape)
    if imaged is not None and area_px:
        area_px = int(imaged[inner].sum())
    count = detection_counts.sum() if density_map is None else density_map[inner].sum(dtype=np.float64)
    return Match(
        distances=distances[winners[mark_counts[winners] & detection_counts[taken]]],
        missed=marks[np.setdiff1d(np.flatnonzero(mark_counts), winners)],
        false=detected[np.setdiff1d(np.flatnonzero(detection_counts), taken)],
        manual_count=int(mark_counts.sum()),
        detected_count=round(float(count)),
        area_mm2=area_mm2(area_px, manual.um_per_px) if manual.um_per_px and area_px else None,
    )


def _spacing(marks: Array) -> float:
    return nearest_distance(marks) if len(marks) > 1 else _LONE_MARK_SPACING
