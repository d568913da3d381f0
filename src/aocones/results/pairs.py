"""The two records of a pair. Both hold the pair's cones, each in its own image's pixels."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aocones.core.detection import Detection
from aocones.core.errors import InputError
from aocones.detection.pairing.joint import moved_within
from aocones.detection.peaks import Peaks
from aocones.results.records import Record, read_record


def partner_of(folder: Path, record: Record) -> Record | None:
    """The record of the other image of its pair, if that was counted with it and has one."""
    with suppress(InputError):
        if record.pairing and record.pairing.stem:
            other = read_record(folder, record.pairing.stem)
            return other if other.pairing and other.pairing.stem == record.stem else None
    return None


def on_other_image(found: Detection, shift: tuple[float, float]) -> Detection:
    """A pair's cones in the pixels of its other image."""
    xy = moved_within(found.points.xy, shift, found.areas, found.points.shape)
    cones = replace(Peaks.of(found), xy=xy).from_the_top()
    points = replace(found.points, xy=cones.xy)
    return replace(found, points=points, scores=cones.scores, sizes=cones.sizes, known_traits=cones.traits, pixels=None)
