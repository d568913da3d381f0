"""The order in which to correct images, so that fine-tuning learns the most from the first few."""

from collections.abc import Sequence

import numpy as np

from aocones.publish.report.certainty import doubtfulness
from aocones.results.records import Record

_MOST_CHOSEN = 200
"""Fine-tuning needs far fewer. The others follow in the order that they came in."""
_OTHER_SIZE = 0.4
"""Mosaics whose spacings differ by this much in their logarithm are as unlike as two modalities."""
_OTHER_SUBJECT = 0.5
_LEAST_NOVELTY = 0.05


def in_teaching_order(records: Sequence[Record]) -> list[Record]:
    """Each next image is the one that is most in doubt and least like any before it.

    Doubt alone would give many images of one eye, which teach the same thing. An image in which the model found no
    cones may have none to teach with, so it ranks as if the model were sure of it.
    """
    spacings = np.array([_log_spacing(record) for record in records])
    doubts = np.array([doubtfulness(record, record.measurements.whole) for record in records]) * np.isfinite(spacings)
    # Ranks keep one very doubtful eye from outweighing variety.
    worth, spacings = 1 + doubts.argsort(kind="stable").argsort() / len(records), np.nan_to_num(spacings)
    subjects = np.array([record.entry.person for record in records])
    modalities = np.array([record.entry.columns.get("modality", "").lower() for record in records])
    novelty, order = np.full(len(records), 2.0), list[int]()
    for _ in records[:_MOST_CHOSEN]:
        order.append(at := int(np.argmax(worth * novelty)))
        unlike = abs(spacings - spacings[at]) / _OTHER_SIZE + (modalities != modalities[at])
        unlike = np.minimum(unlike, 1)
        novelty = np.minimum(novelty, _LEAST_NOVELTY + unlike + _OTHER_SUBJECT * (subjects != subjects[at]))
        novelty[at] = 0
    return [records[at] for at in (*order, *np.flatnonzero(novelty))]


def _log_spacing(record: Record) -> float:
    count = record.measurements.whole.count
    return float(np.log(count.coverage.gradable_px / count.cones) / 2) if count and count.cones else np.nan
