"""Weights that are shared so that flipping or turning an image flips or turns the network's answer, and nothing more.

Each channel stands for a point of the plane. A flip or turn moves that point onto the point of another channel in its
group, as it moves the taps of a kernel onto each other. Weights that a flip or turn exchanges are held equal. This is
the group convolution of Cohen and Welling (2016), with the quotient representations of Weiler and Cesa (2019).
"""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from aocones.core.types import Array

Group = tuple[tuple[float, float], ...]
"""The x, y that each channel of a group stands for."""
Channels = tuple[Group, ...]

SINGLE: Group = ((0, 0),)
"""One channel, for something that has no direction."""
SIDES: Group = ((1, 0), (-1, 0), (0, 1), (0, -1))
CORNERS: Group = ((-1, -1), (1, -1), (-1, 1), (1, 1))
"""In the order of the pixels in a block of 2 × 2."""
OBLIQUES: Group = tuple((x * along, y * (3 - along)) for x, y in CORNERS for along in (1, 2))
_MOVES = [np.diag(signs)[::order] for signs in product((1, -1), repeat=2) for order in (1, -1)]
"""The eight flips and turns of a square, as matrices."""


def width(channels: Channels) -> int:
    """The number of channels."""
    return sum(map(len, channels))


def taps(kernel: int) -> Channels:
    """The places in a square kernel, row by row, measured from its middle."""
    offsets = [at - (kernel - 1) / 2 for at in range(kernel)]
    return (tuple((x, y) for y in offsets for x in offsets),)


def shared_sets(*axes: Channels) -> Tensor:
    """For each weight of an array with these axes, in flat order, the number of the set that must equal it."""
    numbers = np.arange(np.prod([width(axis) for axis in axes])).reshape([width(axis) for axis in axes])
    moved = [numbers[np.ix_(*(_permutation(axis, move) for axis in axes))] for move in _MOVES]
    return torch.from_numpy(np.unique(np.min(moved, axis=0).ravel(), return_inverse=True)[1])


def set_means(weights: Tensor, sets: Tensor, set_sizes: Tensor) -> Tensor:
    """Each weight replaced by the mean of its set."""
    means = torch.zeros_like(set_sizes).index_add(0, sets, weights.flatten()) / set_sizes
    return means.index_select(0, sets).view_as(weights)


def _permutation(channels: Channels, move: Array) -> list[int]:
    """The channel that each channel becomes."""
    places = [(number, point) for number, group in enumerate(channels) for point in group]
    return [places.index((number, tuple(move @ point))) for number, point in places]
