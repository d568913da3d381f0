"""The base of settings, cards and records."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Frozen, and refusing unknown keys. Its validator is built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
