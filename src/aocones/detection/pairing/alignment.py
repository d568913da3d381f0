"""The small shift between the two images of a pair, and whether they show the same retina at all."""

import cv2
import numpy as np

from aocones.core.errors import PairError
from aocones.core.neighbours import quick_tree
from aocones.core.types import Array
from aocones.detection.peaks import Peaks, vertex
from aocones.detection.sources import Reading
from aocones.detection.traits.patches import on_retina, patches

LARGEST_SHIFT = 8
"""In pixels. The two detectors record at once, so only their electronics and optics part them."""
_SAMPLED = 400
"""The clearest cones."""
_REACH = 4
"""In cone sizes. Shifts this large show what chance gives."""
_LEAST_EVIDENCE = (100, _SAMPLED), (6, 5.5)
"""Numbers of cones, and for each the SDs of what chance gives. Different retina reaches 5 in a crop, and 4.6 whole."""
_FEWEST_TO_REFUSE = 60
"""With fewer cones in view in both, a true pair can fall short of the evidence."""
_LEAST_SHARED = 0.8
"""Of the retina that either image shows."""
_OTHER_RETINA = "they do not show the same pixels"


def align(confocal: Reading, split: Reading, threshold: float) -> tuple[float, float] | None:
    """How far, in x and y, the confocal image's cones lie from the split image's. None if too few show in both to tell.

    Raises a `PairError` if the two show different retina. Their areas must be on one grid.
    """
    imaged = confocal.areas.imaged, split.areas.imaged
    if np.count_nonzero(np.logical_and(*imaged)) < _LEAST_SHARED * np.count_nonzero(np.logical_or(*imaged)):
        raise PairError(f"{_OTHER_RETINA}: their padding differs")
    spots, cones = (each.peaks[each.peaks.scores > threshold].from_the_top() for each in (confocal, split))
    cones = cones[on_retina(cones, confocal.areas, 1)]
    is_seen = confocal.areas.gradable_at(cones.xy)
    cones = cones[is_seen] if np.count_nonzero(is_seen) >= _FEWEST_TO_REFUSE else cones
    if len(cones) < 3:
        return None
    cones = cones[np.sort(np.argsort(-cones.scores)[:_SAMPLED])]
    size = float(np.median(cones.sizes))
    steps = np.arange(-(reach := LARGEST_SHIFT + round(_REACH * size)), reach + 1)
    # Reflective cones lie under bright spots, and dark ones under holes among the rods.
    brightness = _brightness(confocal, cones, steps)
    planes = _meetings(spots, cones, steps), brightness, -cv2.GaussianBlur(brightness, (0, 0), 0.2 * size)
    least = np.interp(len(cones), *_LEAST_EVIDENCE)
    if proven := [best for plane in planes if (best := _best(plane, steps))[0] >= least]:
        # Half a spacing further on, holes look like spots and spots like holes.
        return max(proven, key=lambda best: best[0] * np.exp(-0.5 * (np.hypot(*best[1]) / LARGEST_SHIFT) ** 2))[1]
    if min(np.count_nonzero(is_seen), np.count_nonzero(split.areas.gradable_at(spots.xy))) >= _FEWEST_TO_REFUSE:
        raise PairError(f"{_OTHER_RETINA}: their cones do not meet within {LARGEST_SHIFT} px")
    return None


def _meetings(spots: Peaks, cones: Peaks, steps: Array) -> Array:
    """For each shift down and across, about how many of the `cones` it would put on a spot."""
    near = quick_tree(cones.xy).sparse_distance_matrix(quick_tree(spots.xy), steps[-1], np.inf, output_type="ndarray")
    x, y = (spots.xy[near["j"]] - cones.xy[near["i"]]).T
    counts = np.histogram2d(y, x, [np.append(steps - 0.5, steps[-1] + 0.5)] * 2)[0]
    return cv2.GaussianBlur(counts, (0, 0), 0.1 * float(np.median(cones.sizes)))


def _brightness(confocal: Reading, cones: Peaks, steps: Array) -> Array:
    """For each shift, the confocal image's detail under the `cones`."""
    size, total = float(np.median(cones.sizes)), np.zeros((len(steps),) * 2, np.float32)
    for patch in patches(confocal.image, cones, _SAMPLED, (steps[-1] + 1) / cones.sizes.max()):
        for x, y in patch.xy.tolist():
            window = cv2.getRectSubPix(patch.pixels, total.shape, (x, y))
            total += window / (np.ptp(window) or 1)
    return cv2.GaussianBlur(total, (0, 0), 0.1 * size) - cv2.GaussianBlur(total, (0, 0), 0.5 * size)


def _best(plane: Array, steps: Array) -> tuple[float, tuple[float, float]]:
    """How far the best small shift stands out, and that shift.

    A regular mosaic also fits one row further on, but less well. So the best of all shifts must be a small one.
    """
    row, column = np.unravel_index(plane[1:-1, 1:-1].argmax(), np.subtract(plane.shape, 2))
    around, place = plane[row : row + 3, column : column + 3], steps[[column + 1, row + 1]]
    if np.abs(place).max() > LARGEST_SHIFT:
        return 0, (0, 0)
    elsewhere = plane[np.hypot(steps - place[0], steps[:, None] - place[1]) > steps[-1] / 2]
    x, y = np.add(place, (vertex(*around[1]), vertex(*around[:, 1]))).tolist()
    return float((around[1, 1] - elsewhere.mean()) / (elsewhere.std() + 1e-12)), (x, y)
