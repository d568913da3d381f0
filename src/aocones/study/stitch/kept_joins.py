"""The joins of an earlier run. With them the same tiles give the same montage, so a grader's edits stay in place."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from aocones.formats.layout import TILE_COUNTS
from aocones.registration.overlap import Overlap
from aocones.stitching.tile import Join

JOINS_FILE = f"{TILE_COUNTS}/joins.json"


def encode_joins(joins: Sequence[Join], keys: Sequence[str]) -> bytes:
    """`keys` has a text for each tile, which changes with anything that its matches depend on."""
    rows = [
        (
            keys[join.first],
            keys[join.second],
            own.matrix.tolist(),
            own.first_xy.tolist(),
            own.second_xy.tolist(),
            own.evidence,
        )
        for join in joins
        for own in [join.overlap]
    ]
    return json.dumps(rows).encode()


def read_joins(folder: Path, keys: Sequence[str]) -> list[Join]:
    """Those whose tiles are both still there. None if the file is missing or damaged, since they can be found again."""
    numbers = {key: number for number, key in enumerate(keys)}
    with suppress(OSError, ValueError, TypeError):
        return [
            Join(
                numbers[first],
                numbers[second],
                Overlap(np.array(matrix), np.array(first_xy), np.array(second_xy), evidence),
            )
            for first, second, matrix, first_xy, second_xy, evidence in json.loads((folder / JOINS_FILE).read_bytes())
            if first in numbers and second in numbers
        ]
    return []
