"""The length of a picture's scale bar."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ScaleBar:
    """A bar of a round length."""

    share: float
    """Of the picture's width."""
    label: str


def scale_bar(width_px: float, um_per_px: float | None) -> ScaleBar:
    """The longest round bar that spans no more than a quarter of an image. With no scale it is in pixels."""
    width = width_px * (um_per_px or 1)
    decade = 10.0 ** math.floor(math.log10(width / 4))
    length = decade * max((step for step in (2, 5) if step * decade <= width / 4), default=1)
    return ScaleBar(length / width, f"{length:,g} {'µm' if um_per_px else 'px'}")
