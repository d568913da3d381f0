"""The base of settings, cards and records."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Frozen, and refusing unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")
