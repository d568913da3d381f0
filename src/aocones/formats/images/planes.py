"""Which page and colour channel of a file to read."""

from dataclasses import dataclass

from aocones.core.errors import SettingsError

_COLOURS = {"red": 1, "green": 2, "blue": 3, "r": 1, "g": 2, "b": 3}


@dataclass(frozen=True)
class Plane:
    """A page and a channel, both numbered from 1. Without them, a file must hold one grey image."""

    page: int | None = None
    channel: int | None = None

    def __post_init__(self) -> None:
        if any(number is not None and number < 1 for number in (self.page, self.channel)):
            raise SettingsError("pages and channels are numbered from 1")

    def over(self, usual: Plane) -> Plane:
        """With the page or the channel of `usual` wherever this one gives none."""
        return Plane(self.page or usual.page, self.channel or usual.channel)

    @classmethod
    def from_text(cls, page: str, channel: str) -> Plane:
        """Parse a manifest's cells. A channel that is no colour or number, such as "confocal", chooses nothing."""
        if page and not (page.isascii() and page.isdigit() and len(page) < 10):
            raise SettingsError(f"the page must be a number from 1, not {page!r}")
        number = int(channel) if channel in ("1", "2", "3", "4") else _COLOURS.get(channel.lower())
        return cls(int(page) if page else None, number)
