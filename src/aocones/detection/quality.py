"""Which area can be graded, and whether the figures can be used as they stand."""

import cv2
import numpy as np

from aocones.core.detection import Areas, Coverage, Detection, Status
from aocones.core.image import CELL
from aocones.core.points import values_at
from aocones.core.scale import area_mm2
from aocones.core.types import Array, Mask
from aocones.detection.peaks import Peaks
from aocones.detection.tiles import expand
from aocones.mosaic.faint import (
    FEWEST_STRAYS,
    MOST_FAINT_SHARE,
    MOST_STRAY_SHARE,
    faint_marks,
    faint_share,
    stray_marks,
)

_UNGRADABLE = 0.5
"""A place is ungradable where the network finds that likelier than not."""
_CERTAIN_CELLS = 25
"""A patch 20 px wide, which is a few cones."""
_ISLAND_CELLS, _ISLAND_CONES, _MOSTLY = 6400, 200, 0.6
"""The patches that simulated speckle gives have fewer cells, fewer clear marks and a smaller share that is certain."""
_SMOOTHING_CELLS = 3
"""About the width of one cone, so that single cones do not shape the areas."""
OK_FRACTION = 0.9
"""With less than this share settled, the densities if hidden and if lost are over 10% apart."""
LEAST_FRACTION = 0.25
"""With less than this share gradable, the figures say little about the field."""
_OK_DOUBT = 0.12
"""Over 99% of the Cunefare training crops have less doubt."""
_FEW_CONES = 20
"""Fewer marks than this may be the brightest cones of a blurred mosaic."""
_CLEAR_SCORE = 0.72
"""Most cones of the Cunefare training crops score higher."""
_FEWEST_SITES = 30
"""A field with room for fewer cones shows too little ground between them to be told from blur."""
_FULL_COVER = 0.6
"""The share of its area that clear cones must fill for a part to be free of its image's doubt: well over half."""
_DENSEST_PER_MM2 = 400_000
"""Above the densest human fovea on record, 324,000 (Curcio et al. 1990)."""
_CONE_SIZES_UM = (1.3, 45.0)
"""From below the spacing of the densest fovea to well above that of the sparsest periphery."""


def find_areas(imaged: Mask, ungradable: Array, peaks: Peaks, certain_doubt: float) -> Areas:
    """Decide what is gradable, from the network's probability for each cell that cones could not be counted."""
    weights = imaged[::CELL, ::CELL].astype(np.float32)
    doubt = (_smooth(ungradable * weights) + 1e-6) / (_smooth(weights) + 1e-6)
    # Noise now and then passes for retina, but never beyond doubt: a region counts only if part of it is certain.
    count, regions = cv2.connectedComponents((doubt < _UNGRADABLE).view(np.uint8))
    certain = np.bincount(regions[(doubt < certain_doubt) & (weights > 0)], minlength=count)
    sizes = np.bincount(regions[weights > 0], minlength=count)
    clear = np.bincount(values_at(regions, peaks.xy[peaks.scores > _CLEAR_SCORE], CELL), minlength=count)
    # Speckle can pass beyond doubt in a spot, so an island must be mostly certain or hold many clear cones.
    is_island = sizes < min(_ISLAND_CELLS, sizes.sum() / 2)
    is_proved = (certain >= _MOSTLY * sizes) | (clear >= _ISLAND_CONES)
    counts = (certain >= _CERTAIN_CELLS) & (is_proved | ~is_island)
    cells: Mask = counts[np.asarray(regions, np.int32)]
    weights *= cells
    mean_doubt = float((ungradable * weights).sum() / max(weights.sum(), 1))
    if cells.all():
        return Areas(imaged, imaged, mean_doubt)
    gradable = expand(cells, CELL, imaged.shape[:2])
    gradable &= imaged
    return Areas(imaged, gradable, mean_doubt)


def _smooth(cells: Array) -> Array:
    return cv2.GaussianBlur(cells, (0, 0), _SMOOTHING_CELLS, borderType=cv2.BORDER_REFLECT)


def judge(areas: Areas, cones: Peaks, um_per_px: float | None, is_marked: bool = False) -> tuple[Status, str]:
    """An image's status, and the reason for any but `ok`. `is_marked` is whether its cones are a laboratory's marks."""
    coverage = areas.coverage
    if not (is_marked and coverage.gradable_px):
        return _with_fault(areas.fault, *_judge("image", coverage, cones, um_per_px, areas.doubt))
    # People often mark only a small part of an image, and that part's figures hold.
    status, reason = _judge("image", Coverage(coverage.gradable_px, coverage.gradable_px), cones, um_per_px, 0)
    if status == Status.OK and (unmarked := coverage.unsettled_px / coverage.imaged_px) > 1 - OK_FRACTION:
        return Status.LOSS_OR_BLUR, (
            f"{unmarked:.0%} of the image has no marks; if it has no cones either, "
            "the lower of the two densities is the right one"
        )
    return status, reason


def judge_part(name: str, coverage: Coverage, cones: Peaks, whole: Detection) -> tuple[Status, str]:
    """As `judge`, for a window or a band of `whole`, from its own area and marks. `name` is for the reason."""
    if whole.status in (Status.IMPLAUSIBLE_SCALE, Status.DISPUTED):
        return whole.status, whole.reason
    if whole.accepted:
        return _judge(name, coverage, Peaks(cones.xy, np.ones(len(cones)), cones.sizes), whole.points.um_per_px, 0)
    # Doubt is kept for the whole image only. It may lie in any part that clear cones do not fill.
    covered_px = np.sqrt(3) / 2 * np.sum(cones.sizes[cones.scores > _CLEAR_SCORE] ** 2)
    doubt = 0 if covered_px >= _FULL_COVER * coverage.gradable_px else whole.areas.doubt
    return _with_fault(whole.areas.fault, *_judge(name, coverage, cones, whole.points.um_per_px, doubt))


def _with_fault(fault: str, status: Status, reason: str) -> tuple[Status, str]:
    """An artefact is the likelier cause of whatever else is wrong, so it is named first."""
    if not fault:
        return status, reason
    return Status.LOSS_OR_BLUR if status == Status.OK else status, "; ".join(filter(None, (fault, reason)))


def allow_for_faint(interval: tuple[int, int], cones: Peaks) -> tuple[int, int]:
    """Limits for the count of `cones` that hold even if none of the faint marks is a cone."""
    return min(interval[0], int(np.count_nonzero(~faint_marks(cones.xy, cones.scores)))), interval[1]


def _judge(name: str, coverage: Coverage, cones: Peaks, um_per_px: float | None, doubt: float) -> tuple[Status, str]:
    if (fraction := coverage.gradable_fraction) < LEAST_FRACTION:
        return Status.UNGRADABLE, f"only {fraction:.0%} of the {name} shows retina in which cones could be seen"
    if not len(cones):
        return Status.NO_CONES, "no cones found; the image alone cannot tell total loss from poor focus"
    if um_per_px is not None:
        size_um = float(np.median(cones.sizes)) * um_per_px
        density = len(cones) / area_mm2(coverage.gradable_px, um_per_px)
        if density > _DENSEST_PER_MM2 or not _CONE_SIZES_UM[0] <= size_um <= _CONE_SIZES_UM[1]:
            return Status.IMPLAUSIBLE_SCALE, f"at {um_per_px:g} µm/px these cones are {size_um:.2g} µm wide"
    faint = faint_share(cones.xy, cones.scores)
    speckle = f"{faint:.0%} of the marks lie in faint stretches, where speckle can pass for cones and cones be missed"
    if (unsettled := coverage.unsettled_px / coverage.imaged_px) > 1 - OK_FRACTION:
        if faint > MOST_FAINT_SHARE:
            return Status.LOSS_OR_BLUR, f"{unsettled:.0%} of the {name} is ungradable, and {speckle}"
        return Status.LOSS_OR_BLUR, (
            f"{unsettled:.0%} of the {name} is ungradable; if cones there are lost and not hidden, "
            "the lower of the two densities is the right one"
        )
    if faint > MOST_FAINT_SHARE:
        return Status.LOSS_OR_BLUR, speckle
    strays = np.count_nonzero(stray_marks(cones.xy, cones.scores, cones.sizes))
    if strays >= max(FEWEST_STRAYS, MOST_STRAY_SHARE * len(cones)):
        return (
            Status.LOSS_OR_BLUR,
            f"{strays:,} doubtful marks lie away from any clear cone, and may be debris in a lesion",
        )
    if doubt > _OK_DOUBT:
        return Status.LOSS_OR_BLUR, "cones are faint over much of the image, so some may be missed rather than lost"
    if len(cones) < _FEW_CONES and np.median(cones.scores) < _CLEAR_SCORE:
        return Status.LOSS_OR_BLUR, "the cones are few and unclear; the brightest cones of a blurred mosaic look alike"
    if len(cones) < _FEW_CONES and coverage.gradable_px < _FEWEST_SITES * np.median(cones.sizes) ** 2:
        return Status.LOSS_OR_BLUR, "the field is too small to tell cones this large from a blurred mosaic"
    return Status.OK, ""
