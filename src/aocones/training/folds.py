"""Cross-validation by subject."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from pydantic import BaseModel

from aocones.core.errors import InputError
from aocones.detection.model import load_model
from aocones.evaluation.agreement import Agreement, agreement
from aocones.evaluation.folds import deal_subjects
from aocones.evaluation.matching import Match
from aocones.formats.files import write_bytes
from aocones.formats.tables.writing import Cell, encode_table
from aocones.training.calibrate import match_item
from aocones.training.data import Item
from aocones.training.job import Job
from aocones.training.train import train

TABLE = "cross-validation.csv"


def cross_validate(job: Job, items: Sequence[Item], settings: BaseModel, folds: int) -> Agreement | None:
    """Train a model per fold and score it on subjects that it never saw, marked or not. Returns the pooled scores."""
    if nameless := next((item for item in items if not item.subject), None):
        raise InputError(f"{nameless.entry.label} has no subject; cross-validation needs one for every image")
    marked = [item for item in items if item.marks is not None]
    tested = deal_subjects([item.subject for item in marked], folds, settings.model_dump()["seed"])
    jobs = [replace(job, folder=job.folder / f"fold-{number}") for number in range(1, folds + 1)]
    for fold, subjects in zip(jobs, tested, strict=True):
        train(fold, [item for item in items if item.subject not in subjects], settings)
    if not job.hardware.leads:
        return None

    rows: list[dict[str, Cell]] = []
    pooled: list[Match] = []
    for fold, subjects in zip(jobs, tested, strict=True):
        model, own = load_model(fold.folder), [item for item in marked if item.subject in subjects]
        matches = [match_item(item, model) for item in own]
        names = " ".join(sorted({item.entry.subject for item in own}))
        rows.append({"fold": fold.folder.name, "subjects": names, **asdict(agreement(matches))})
        pooled += matches
    rows.append({"fold": "all", **asdict(agreement(pooled))})
    write_bytes(job.folder / TABLE, encode_table(rows))
    return agreement(pooled)
