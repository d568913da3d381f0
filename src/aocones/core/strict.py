"""The base of settings, cards and records."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ConfigDict, ValidationError

from aocones.core.errors import SettingsError


class Strict(BaseModel):
    """A pydantic model that is frozen and refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")


@contextmanager
def checking_settings() -> Iterator[None]:
    """In this block, a value that a `Strict` model refuses raises a `SettingsError` that names its keyword."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        raise SettingsError(f"`{first['loc'][0]}`: {first['msg']}") from error
