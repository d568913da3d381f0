"""The files of a series that other programs read."""

import io
from collections.abc import Sequence
from zipfile import ZipFile, ZipInfo

import numpy as np
import tifffile

from aocones.core.grid import StoredGrid
from aocones.core.types import Array
from aocones.formats.points.area_rois import encode_area_roi
from aocones.formats.tables.writing import encode_numbers, encode_table
from aocones.visits.histories import Fate, Histories, Sight
from aocones.visits.lesions import Outlined
from aocones.visits.series import Series
from aocones.visits.zones import Zones


def encode_histories(histories: Histories, visits: Sequence[str]) -> bytes:
    """A row for each cone: its x, y and fate, and what each of the `visits` shows of it."""
    header = encode_table([dict.fromkeys(("x", "y", "fate", *visits))]).splitlines()[0] + b"\n"
    stories = np.column_stack([histories.fates, histories.sights])
    # Sorting brings the cones with one history together, and they are then written at once.
    order = np.lexsort(stories.T[::-1])
    starts = np.flatnonzero(np.diff(stories[order], axis=0).any(axis=1)) + 1
    parts = [header]
    for cones in np.split(order, starts) if len(order) else ():
        fate, *sights = stories[cones[0]].tolist()
        words = ",".join((Fate(fate).name, *(Sight(each).name for each in sights))).lower()
        parts.append(encode_numbers(histories.xy[cones]).replace(b"\n", f",{words}\n".encode()))
    return b"".join(parts)


def encode_rate_map(rates: Array, series: Series) -> bytes:
    """A TIFF of floats, with its scale for ImageJ. Each of its pixels is a square of the series' grid."""
    scale, buffer = series.first.found.points.um_per_px, io.BytesIO()
    per_unit = 1 / (series.zones.cell * (scale or 1))
    metadata = {"unit": "um" if scale else "pixel"}
    tifffile.imwrite(buffer, rates, imagej=True, resolution=(per_unit,) * 2, metadata=metadata, compression="zlib")
    return buffer.getvalue()


def encode_outlines(lesions: Sequence[Outlined], zones: Zones, visits: Sequence[str], grid: StoredGrid) -> bytes:
    """An ImageJ set of selections on the first image: one for each lesion at each of the `visits` that shows it."""
    with ZipFile(buffer := io.BytesIO(), "w") as selections:
        for number, lesion in enumerate(lesions, 1):
            corner = lesion.box[1].start * zones.cell, lesion.box[0].start * zones.cell
            for visit, squares in lesion.squares.items():
                if squares.any():
                    selection = encode_area_roi(squares, zones.cell, f"lesion {number}, {visits[visit]}", grid, corner)
                    selections.writestr(ZipInfo(f"lesion-{number}-visit-{visit + 1}.roi"), selection)
    return buffer.getvalue()
