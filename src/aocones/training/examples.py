"""An image with everything that training knows about it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from aocones.core.points import inside
from aocones.core.types import Array, Mask, Shape

_PIECE_SIDE = 256
_PLANES = "imaged", "known", "hidden"


@dataclass(frozen=True, eq=False)
class Example:
    """Pixels and marks that the default detector learns from, whether real or simulated."""

    pixels: Array
    xy: Array
    sizes: Array
    """Per cone, the spacing at which cones like it would pack."""
    size: float
    """The typical size, defined even where no cone is left."""
    imaged: Mask
    known: Mask
    """Where the marks can be trusted to be complete."""
    hidden: Array
    """Per pixel, from 0 for gradable to 1 for ungradable."""
    direction: Array
    """In split detection, the unit x, y from a cone's dark side to its bright side; otherwise zero."""
    intact: bool
    """A full mosaic, which blur can hide; scattered cones stay visible under any blur."""

    @property
    def directional(self) -> bool:
        """Whether it has a split direction, as a split-detector image does."""
        return bool(self.direction.any())

    @property
    def shape(self) -> Shape:
        """Height and width, in pixels."""
        return self.pixels.shape[0], self.pixels.shape[1]

    def __getstate__(self) -> dict[str, Any]:
        """A plane that holds one value throughout goes to another process as that value."""
        planes = {name: getattr(self, name) for name in _PLANES}
        return vars(self) | {name: plane[0, 0] for name, plane in planes.items() if not any(plane.strides)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        spread = {name: np.broadcast_to(state[name], state["pixels"].shape) for name in _PLANES}
        vars(self).update(state | spread)


def window_starts(length: int, side: int, longest_step: int, slack: int = 0) -> list[int]:
    """Evenly spaced starts of windows that cover `length`. One is enough if it leaves at most `slack` uncovered."""
    spare = max(length - side, 0)
    if spare <= slack:
        return [spare // 2]
    return [round(start) for start in np.linspace(0, spare, 1 + -(-spare // longest_step))]


def pieces(example: Example) -> Iterator[Example]:
    """Overlapping parts of a large example, so that drawing a crop costs the same whatever the image's size."""
    for top, left in product(*(window_starts(length, _PIECE_SIDE, _PIECE_SIDE * 3 // 4) for length in example.shape)):
        window = slice(top, top + _PIECE_SIDE), slice(left, left + _PIECE_SIDE)
        known, hidden = example.known[window], example.hidden[window]
        if np.maximum(known, hidden).mean() < 0.25:
            continue
        xy = example.xy - np.array([left, top])
        shown = inside(xy, example.pixels[window].shape[:2])
        yield replace(
            example,
            pixels=example.pixels[window],
            xy=xy[shown],
            sizes=example.sizes[shown],
            size=float(np.median(example.sizes[shown])) if shown.any() else example.size,
            imaged=example.imaged[window],
            known=example.known[window],
            hidden=example.hidden[window],
        )
