"""Choosing the best layer for each place of a montage."""

from collections.abc import Iterable

import cv2
import numpy as np

from aocones.core.detection import Areas
from aocones.core.image import CELL
from aocones.core.points import values_at
from aocones.core.types import Array
from aocones.detection.peaks import Peaks


def merge_layers(readings: Iterable[tuple[Peaks, Areas]]) -> tuple[Peaks, Areas, Array]:
    """Join the layers' peaks and areas, and give each cell's layer: the gradable one in which it lies deepest."""
    layers, doubts, fault = [], [], ""
    best: Array = np.zeros(0)
    owners: Array = np.zeros(0)
    for number, (peaks, full) in enumerate(readings):
        areas = full.coarsened(CELL)
        if not number:
            best, owners = np.zeros(areas.imaged.shape, np.float32), np.zeros(areas.imaged.shape, np.uint16)
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(areas.imaged).view(np.uint8))
        box = slice(top, top + height), slice(left, left + width)
        depth = cv2.distanceTransform(np.pad(areas.gradable[box], 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        merit = areas.imaged[box] + depth * (1 - areas.doubt) ** 4
        owners[box][merit > best[box]] = number
        best_here = best[box]
        np.maximum(best_here, merit, out=best_here)
        layers.append(peaks)
        doubts.append(areas.doubt)
        fault = fault or areas.fault
    gradable = best > 1
    peaks = Peaks.join([each[values_at(owners, each.xy, CELL) == number] for number, each in enumerate(layers)])
    used = np.bincount(owners[gradable], minlength=len(layers))
    doubt = float(used @ doubts / max(used.sum(), 1))
    return peaks, Areas(best > 0, gradable, doubt, CELL, fault="" if gradable.any() else fault), owners
