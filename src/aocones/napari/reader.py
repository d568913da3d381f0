"""A results folder, or one image of it, as layers. Nothing is measured again, and no Qt is needed."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.notifications import show_warning

from aocones.core.detection import Areas
from aocones.core.errors import InputError
from aocones.core.image import LARGEST_WHOLE
from aocones.core.text import some_of
from aocones.core.types import AnyPath
from aocones.formats.layout import POINTS, RECORDS, RUN, is_results_folder
from aocones.napari.layers import LayerData, Placement, detection_layers
from aocones.napari.pyramids import image_pyramid
from aocones.publish.pictures.overlay import grey_levels
from aocones.results.marks import current_marks
from aocones.results.outdated import judged_again
from aocones.results.pixels import counted_image, is_missing, read_preview
from aocones.results.records import Failure, Record, read_record
from aocones.results.run import read_outcomes, read_run

FOLDER_KEY = "results_folder"
"""In the metadata of every layer that was read from one."""
_MOST_IMAGES = 4
"""Of a folder that is opened whole. Each has three layers, and napari is slow to add or remove each."""
_GAP = 0.15
"""Between images that lie side by side, as a share of the largest height."""
_HEADROOM = 0.04
"""Above the images, as a share of their height, so that the first captions fit in a small window."""


@dataclass(frozen=True)
class OpenedImage:
    """One image of a results folder."""

    layers: list[LayerData]
    """Its pixels, if any can be shown, then its areas and its cones."""
    corners: tuple[tuple[float, float], tuple[float, float]]
    """Top left and bottom right in the viewer, as y, x."""
    status: str
    summary: str
    note: str
    """Why its pixels are not shown; empty if they are."""


def get_reader(path: AnyPath | Sequence[AnyPath]) -> Callable[[AnyPath], list[LayerData]] | None:
    """`read_layers` for a results folder, its run.json, or the record of one image; otherwise None."""
    return read_layers if isinstance(path, str | PathLike) and _locate(path) else None


def read_layers(path: AnyPath) -> list[LayerData]:
    """The layers of one image, of a small folder's images side by side, or of the first image of a study.

    Whatever is left out is said in a notification, and in the `notes` of each layer's metadata.

    Raises:
        AOConesError: If the folder is damaged or from a newer aocones, or none of its images can be shown.
    """
    if (place := _locate(path)) is None:
        raise InputError(f"{path} is not a results folder, or the record of one of its images")
    folder, stem = place
    grader = read_run(folder).grader
    outcomes = read_outcomes(folder) if stem is None else [read_record(folder, stem)]
    records = [each for each in outcomes if isinstance(each, Record)]
    failures = [each for each in outcomes if isinstance(each, Failure)]
    chosen = _to_open(records)
    numbers = [number for number, each in enumerate(outcomes, 1) if isinstance(each, Record)]
    notes, opened = [], {}
    for number, record, corner in zip(numbers, chosen, _corners(chosen), strict=False):
        try:
            image = open_image_layers(folder, record, grader, corner, f"{number}. " if len(outcomes) > 1 else "")
        except InputError as error:
            notes.append(f"{record.entry.label} is not shown: {error}.")
        else:
            opened[number] = image
            notes += filter(None, [image.note])
    if failures:
        notes.append(f"Not counted, and so not shown: {some_of([each.label for each in failures])}.")
    if not opened:
        raise InputError(" ".join([f"{folder} holds no image to show.", *notes]))
    if len(chosen) < len(records):
        browse = "To see any other, use Plugins > aocones > Browse results."
        notes.insert(0, f"Showing {len(opened)} of {len(records):,} images. {browse}")
    layers = [layer for image in opened.values() for layer in image.layers]
    if len(outcomes) > 1:
        layers.insert(0, _captions(opened, len(outcomes)))
    for layer in layers:
        layer.settings["metadata"]["notes"] = tuple(notes)
    if notes:
        # napari would take a file name in angle brackets for markup.
        show_warning("\n".join(notes).replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}"))
    return layers


def open_image_layers(
    folder: Path, record: Record, grader: str | None, corner: tuple[float, float] = (0, 0), prefix: str = ""
) -> OpenedImage:
    """An image with its cones as they stand now. Its first pixel is at the y, x of `corner`."""
    marks, name = current_marks(folder, record, grader), prefix + record.entry.label
    found = judged_again(folder, record) if record.is_outdated and not marks.grader else marks.found
    counted = None if marks.grader else record.measurements.whole.count
    units = {"scale": (record.um_per_px,) * 2, "units": "um"} if record.um_per_px else {}
    placement = Placement({"translate": corner, **units})
    about = {FOLDER_KEY: str(folder), "image": record.entry.label, "marked_by": marks.source}
    picture, problem = _picture(folder, record, found.areas)
    marked = detection_layers(
        found, f"{name} [no image]" if problem else name, placement, about, round(counted.cones) if counted else None
    )
    about = marked[-1].settings["metadata"]
    if picture:
        title = f"{name} [preview only]" if problem else name
        picture.settings.update(placement.transform, name=title, metadata=dict(about))
    note = problem and f"{problem}, so its cones are shown {'on a reduced preview' if picture else 'alone'}."
    height, width = _extent(record)
    corners = corner, (corner[0] + height, corner[1] + width)
    return OpenedImage([picture, *marked] if picture else marked, corners, about["status"], about["summary"], note)


def _locate(given: AnyPath) -> tuple[Path, str | None] | None:
    """The results folder, and the stem of the image if the path names one."""
    path = Path(given).absolute()
    if path.is_dir():
        folder, stem = path, None
    elif path.name == RUN and is_results_folder(path.parent):
        folder, stem = path.parent, None
    elif (path.parent.name, path.suffix) == (RECORDS, ".json"):
        folder, stem = path.parent.parent, path.stem
    else:
        return None
    has_record = stem is None or (folder / RECORDS / f"{stem}.json").is_file()
    is_ours = is_results_folder(folder) and (folder / RUN).is_file() and (folder / POINTS).is_dir()
    return (folder, stem) if is_ours and has_record else None


def _to_open(records: Sequence[Record]) -> Sequence[Record]:
    """All of them if they open quickly, and otherwise the first."""
    is_small = len(records) <= _MOST_IMAGES and sum(math.prod(each.shape) for each in records) <= LARGEST_WHOLE
    return records if is_small else records[:1]


def _extent(record: Record) -> tuple[float, float]:
    """Its height and width in the viewer."""
    scale = record.um_per_px or 1
    return record.shape[0] * scale, record.shape[1] * scale


def _corners(records: Sequence[Record]) -> list[tuple[float, float]]:
    """The y, x at which each starts, in rows of equal cells."""
    if not records:
        return []
    height, width = np.max([_extent(each) for each in records], axis=0).tolist()
    places = (divmod(number, math.ceil(math.sqrt(len(records)))) for number in range(len(records)))
    return [(row * height * (1 + _GAP), column * (width + height * _GAP)) for row, column in places]


def _picture(folder: Path, record: Record, areas: Areas) -> tuple[LayerData | None, str]:
    """The image's layer, and why its own pixels cannot be shown, if they cannot."""
    try:
        image = counted_image(folder, record)
        change = "is missing" if is_missing(record) else "has changed since it was counted"
        problem = "" if image else f"{record.entry.image} {change}"
        data: Any
        if record.is_reduced:
            data, (black, white) = image_pyramid(image, read_preview(folder, record), areas.imaged, areas.cell)
        elif image:
            data = image.whole().pixels
            black, white = map(float, grey_levels(data, areas.imaged))
        else:
            return None, problem
    except InputError as error:
        return None, str(error)
    limits = (black, white if white > black else black + 1)
    return LayerData(data, {"contrast_limits": limits, "multiscale": record.is_reduced, "rgb": False}, "image"), problem


def _captions(opened: Mapping[int, OpenedImage], total: int) -> LayerData:
    """Each image's number and status, above its corner. The layer's name says how many of the images are open.

    napari fits its view to the first layer, so this one comes first, and reaches to the far corner of every image.
    """
    first = next(iter(opened.values())).layers[-1].settings
    captions = [text for number, image in opened.items() for text in (f"{number} of {total:,}: {image.status}", "")]
    corners = np.concatenate([image.corners for image in opened.values()])
    headroom = corners.min(axis=0) - (_HEADROOM * np.ptp(corners[:, 0]), 0)
    settings = {
        "name": f"Showing {len(opened)} of {total:,} images",
        "units": first.get("units"),
        "size": 0,
        "face_color": "transparent",
        "border_color": "transparent",
        "text": {"string": [*captions, ""], "anchor": "upper_left", "color": "white", "size": 10},
        "metadata": {FOLDER_KEY: first["metadata"][FOLDER_KEY]},
    }
    return LayerData(np.vstack([corners, headroom]), settings, "points")
