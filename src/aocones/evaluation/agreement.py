"""Scores over a set of matched images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from aocones.core.types import Array
from aocones.evaluation.matching import Match


@dataclass(frozen=True, eq=False)
class BlandAltman:
    """Detected against manual values, one of each per image."""

    manual: Array
    detected: Array
    unit: str

    @property
    def differences(self) -> Array:
        """Each image's detected value less its manual one."""
        differences: Array = self.detected - self.manual
        return differences

    @property
    def bias(self) -> float:
        """The mean difference, which is above zero if detection finds more."""
        return float(self.differences.mean())

    @property
    def limits(self) -> float | None:
        """Half the width of the 95% limits of agreement."""
        return 1.96 * float(self.differences.std(ddof=1)) if len(self.manual) > 1 else None

    @property
    def icc(self) -> float | None:
        """ICC(2,1) of Shrout and Fleiss: absolute agreement of single measurements."""
        if (count := len(self.manual)) < 2:
            return None
        images, error = (float(each.var(ddof=1)) / 2 for each in (self.manual + self.detected, self.differences))
        total = images + error + 2 * (count * self.bias**2 / 2 - error) / count
        return (images - error) / total if total > 0 else None


@dataclass(frozen=True)
class Agreement:
    """How well detections agree with manual marks over a set of images. A score that is undefined is None."""

    images: int
    dice: float
    recall: float | None
    false_discovery: float | None
    position_error_px: float | None
    count_rmse: float
    relative_mae_percent: float | None
    r_squared: float | None
    icc: float | None
    bias: float
    limits: float | None
    unit: str

    @property
    def headline(self) -> dict[str, float]:
        """The few scores that a model's card records."""
        return {"images": self.images, "dice": round(self.dice, 4), "count_rmse": round(self.count_rmse, 4)}


def bland_altman(matches: Sequence[Match]) -> BlandAltman:
    """Pair the detected and manual densities if every image has a scale, or else the counts."""
    manual, detected = _counts(matches)
    if any(match.area_mm2 is None for match in matches):
        return BlandAltman(manual, detected, "cones")
    areas = np.array([match.area_mm2 for match in matches])
    return BlandAltman(manual / areas, detected / areas, "cones/mm²")


def agreement(matches: Sequence[Match]) -> Agreement:
    """Pool the matches of one or more images into scores of position and of count."""
    manual, detected = _counts(matches)
    errors, marked = detected - manual, manual > 0
    differences = bland_altman(matches)
    return Agreement(
        images=len(matches),
        dice=float(np.mean([match.dice for match in matches])),
        recall=_mean(match.recall for match in matches),
        false_discovery=_mean(match.false_discovery for match in matches),
        position_error_px=_mean(np.concatenate([match.distances for match in matches])),
        count_rmse=float(np.sqrt(np.mean(errors**2))),
        relative_mae_percent=_mean(100 * abs(errors[marked]) / manual[marked]),
        r_squared=float(1 - np.mean(errors**2) / manual.var()) if manual.var() else None,
        icc=differences.icc,
        bias=differences.bias,
        limits=differences.limits,
        unit=differences.unit,
    )


def _counts(matches: Sequence[Match]) -> tuple[Array, Array]:
    manual, detected = np.array([(match.manual_count, match.detected_count) for match in matches], float).T
    return manual, detected


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None
