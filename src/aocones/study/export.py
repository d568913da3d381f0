"""A results folder's points, as other tools open them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from aocones.core.image import Image
from aocones.core.scale import REFERENCE_AXIAL_LENGTH_MM, UM_PER_DEGREE
from aocones.io.counted import counted_image
from aocones.io.images import encode_tiff
from aocones.io.other_tools import encode_imagej, encode_metricks
from aocones.io.records import Record
from aocones.io.results import Results
from aocones.io.tables import Cell, encode_table
from aocones.study.edits import current_detection

Tool = Literal["metricks", "imagej"]


def export_points(records: Sequence[Record], results: Results, tools: Sequence[Tool]) -> None:
    scales: list[dict[str, Cell]] = []
    for record in records:
        xy = current_detection(results.folder, record, results.noted("grader"))[0].points.xy
        if "imagej" in tools and len(xy):
            results.write(f"imagej/{record.stem}.roi", encode_imagej(xy))
        if "metricks" not in tools:
            continue
        results.write(f"metricks/{record.stem}_coords.csv", encode_metricks(xy))
        # Metricks takes its window from the image beside the points.
        if isinstance(image := counted_image(record), Image):
            pixels = image.pixels if image.pixels.dtype.name in ("uint8", "uint16") else image.pixels.astype("float32")
            results.write(f"metricks/{record.stem}.tif", encode_tiff(replace(image, pixels=pixels)))
        if scale := record.scale:
            per_degree = scale.um_per_degree or UM_PER_DEGREE
            length = REFERENCE_AXIAL_LENGTH_MM * per_degree / UM_PER_DEGREE
            # Metricks matches any part of a name; with the ending, a1 cannot take the scale of a10.
            scales.append({"name": f"{record.stem}_coords", "length": length, "ppd": per_degree / scale.um_per_px})
    if scales:
        results.write("metricks/LUT.csv", encode_table(scales).partition(b"\n")[2])
