"""The way into every method."""

from collections.abc import Mapping, Sequence
from types import ModuleType

import torch
from pydantic import BaseModel, ValidationError

from aocones.core.errors import SettingsError
from aocones.detection.card import Card
from aocones.detection.model import load_model
from aocones.training.data import Item
from aocones.training.density import code, mtssl
from aocones.training.density.settings import CODE_PRESETS, MTSSL_PRESETS
from aocones.training.detector import method as default
from aocones.training.detector import tuning
from aocones.training.first_presets import FIRST_PRESETS
from aocones.training.job import Job

_MODULES: dict[str, ModuleType] = {"default": default, "code": code, **dict.fromkeys(mtssl.METHODS, mtssl)}
_FIXED_BY_WEIGHTS = ("width", "batch_norm", "sigma_px")


def _module(job: Job) -> ModuleType:
    return tuning if job.method == "default" and job.start else _MODULES[job.method]


def _presets(job: Job) -> Mapping[str, BaseModel]:
    if job.method == "default":
        return tuning.PRESETS if job.start else default.PRESETS
    return CODE_PRESETS if job.method == "code" else MTSSL_PRESETS[job.method]


def choose_settings(job: Job, preset: str, changes: Mapping[str, object]) -> BaseModel:
    """A preset with the user's changes, and with the network's shape taken from any model that it starts from."""
    return _changed(job, _presets(job)[preset], changes)


def first_settings(job: Job, preset: str, changes: Mapping[str, object]) -> BaseModel | None:
    """What the first release made of the same choice, if its preset was another."""
    settings = FIRST_PRESETS.get((job.method, preset))
    return settings and _changed(job, settings, changes)


def _changed(job: Job, settings: BaseModel, changes: Mapping[str, object]) -> BaseModel:
    values = settings.model_dump()
    if unknown := changes.keys() - values.keys():
        raise SettingsError(f"{job.method} has no setting {min(unknown)!r}; it has {', '.join(values)}")
    if job.start:
        earlier = load_model(job.start).card.settings
        values |= {name: earlier[name] for name in _FIXED_BY_WEIGHTS if name in earlier and name in values}
    try:
        return settings.model_validate({**values, **changes})
    except ValidationError as error:
        first = error.errors()[0]
        raise SettingsError(": ".join([*map(str, first["loc"]), first["msg"]])) from error


def train(job: Job, items: Sequence[Item], settings: BaseModel) -> Card:
    """Train, or resume, and write the model folder."""
    torch.manual_seed(settings.model_dump()["seed"])
    with job.locks:
        card: Card = _module(job).train(job, items, settings)
    return card
