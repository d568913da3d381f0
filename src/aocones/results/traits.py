"""The files that hold what is known of each cone of a pair or a split image, beside its points file."""

import io
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from aocones.core.detection import Detection
from aocones.core.errors import InputError
from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.traits import Traits
from aocones.core.types import Array
from aocones.formats.layout import TRAITS
from aocones.formats.points.reading import encode_points
from aocones.results.records import Record

_SAME_CONE_PX = 2
"""A mark that someone has moved further than this in a points file is a new one."""


def cone_columns(found: Detection) -> dict[str, Array]:
    """The numbers that a table of cones has beside x and y."""
    columns = {
        "score": found.scores,
        "size_px": found.sizes,
        "diameter_px": found.traits.diameters_px,
        "diameter_um": found.diameters_um,
        "reflectance": found.reflectances,
    }
    return {name: values for name, values in columns.items() if values is not None}


def encode_table_of_cones(stem: str, found: Detection) -> dict[str, bytes]:
    """The table for users, by its name in the results folder. Nothing reads it back."""
    return {f"{TRAITS}/{stem}.csv": encode_points(found.points.xy, cone_columns(found), found.traits.classes)}


def encode_traits(stem: str, found: Detection) -> dict[str, bytes]:
    """The file that `read_traits` reads; none if the cones have no traits."""
    if not (present := found.traits.present):
        return {}
    np.savez(buffer := io.BytesIO(), allow_pickle=False, xy=found.points.xy, **present)
    return {f"{TRAITS}/{stem}.npz": buffer.getvalue()}


def read_traits(folder: Path, record: Record, xy: Array) -> Traits:
    """Those of the cones at `xy`, which may have been edited. Nothing is known of a cone that was not counted."""
    if not ((path := folder / TRAITS / f"{record.stem}.npz").is_file() or record.pairing):
        return Traits()
    try:
        with np.load(path) as kept:
            counted, traits = kept["xy"], Traits(**{name: kept[name] for name in kept if name != "xy"})
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged; count the image again") from error
    if xy.shape == counted.shape and np.allclose(xy, counted, rtol=0, atol=0.01):
        return traits
    distances, nearest = nearest_to(quick_tree(counted), xy)
    return traits.followed_by(1)[np.where(distances <= _SAME_CONE_PX, nearest, len(counted))]
