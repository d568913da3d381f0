"""Counting a list of images into a results folder."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence

from aocones.core.detection import Detection, Status
from aocones.core.errors import InputError
from aocones.core.scale import Scale, area_mm2
from aocones.core.types import Progress, no_progress
from aocones.detection.detect import detect
from aocones.detection.model import Model
from aocones.io.manifests import Entry
from aocones.io.points import encode_points
from aocones.io.results import OVERLAYS, POINTS, SUMMARY, Results
from aocones.io.tables import Cell, encode_table
from aocones.report.overlay import draw_overlay
from aocones.study.scaling import Scaling

COLUMNS = (
    *("image", "status", "count", "count_low", "count_high"),
    *("density_per_mm2", "density_low_per_mm2", "density_high_per_mm2", "imaged_density_per_mm2"),
    *("gradable_fraction", "gradable_area_mm2", "imaged_area_mm2", "gradable_area_px", "imaged_area_px"),
    *("width_px", "height_px", "um_per_px", "scale_source", "message", "points_file", "overlay_file"),
)
_LONGEST_STEM_BYTES = 220


def count_images(
    entries: Sequence[Entry],
    results: Results,
    scaling: Scaling,
    model: Model,
    progress: Progress = no_progress,
) -> list[dict[str, Cell]]:
    """Write each image's points and overlay, then the summary, whose rows are returned."""
    rows = [_pending_row(entry) for entry in entries]
    try:
        for done, (entry, stem, row) in enumerate(zip(entries, _output_stems(entries), rows, strict=True)):
            progress("Counting", done, len(entries))
            try:
                row |= _count_one(entry, stem, results, scaling, model, progress)
            except InputError as error:
                row["message"] = str(error)
            except MemoryError:
                row["message"] = f"{entry.image}: too large for this computer's memory"
    finally:
        # After an interruption too, or an earlier run's summary would stand beside this run's points.
        columns = dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])
        results.write(SUMMARY, encode_table(list(columns), rows))
    progress("Counting", len(entries), len(entries))
    return rows


def _pending_row(entry: Entry) -> dict[str, Cell]:
    own = {f"manifest_{name}" if name in COLUMNS else name: text for name, text in entry.columns.items()}
    return {**own, "image": entry.label, "status": Status.ERROR, "message": "not counted: the run was stopped"}


def _output_stems(entries: Sequence[Entry]) -> list[str]:
    """Each image's stem, with a tag from its label where stems would collide on any file system."""
    stems = [os.fsencode(entry.image.stem)[:_LONGEST_STEM_BYTES].decode(errors="ignore") for entry in entries]
    keys = [unicodedata.normalize("NFC", stem).casefold() for stem in stems]
    uses = Counter(keys)
    return [
        stem if uses[key] == 1 else f"{stem}-{hashlib.sha256(os.fsencode(entry.label)).hexdigest()[:8]}"
        for entry, stem, key in zip(entries, stems, keys, strict=True)
    ]


def _count_one(
    entry: Entry, stem: str, results: Results, scaling: Scaling, model: Model, progress: Progress
) -> dict[str, Cell]:
    image, scale = scaling.open(entry)
    found = detect(image, model=model, progress=progress)
    points, overlay = f"{POINTS}/{stem}.csv", f"{OVERLAYS}/{stem}.png"
    results.write(points, encode_points(found.points.xy, {"score": found.scores, "size_px": found.sizes}))
    results.write(overlay, draw_overlay(image.pixels, found))
    return _figures(found, scale) | {"points_file": points, "overlay_file": overlay}


def _figures(found: Detection, scale: Scale | None) -> dict[str, Cell]:
    row: dict[str, Cell] = {
        "status": found.status,
        "message": found.reason,
        "count": found.count,
        "density_per_mm2": found.density_per_mm2,
        "imaged_density_per_mm2": found.imaged_density_per_mm2,
        "gradable_fraction": found.gradable_fraction,
        "gradable_area_px": found.areas.gradable_px,
        "imaged_area_px": found.areas.imaged_px,
    }
    row["height_px"], row["width_px"] = found.points.shape
    row["count_low"], row["count_high"] = found.count_interval or (None, None)
    row["density_low_per_mm2"], row["density_high_per_mm2"] = found.density_interval_per_mm2 or (None, None)
    if scale:
        row["um_per_px"], row["scale_source"] = scale.um_per_px, scale.source
        row["gradable_area_mm2"] = area_mm2(found.areas.gradable_px, scale.um_per_px)
        row["imaged_area_mm2"] = area_mm2(found.areas.imaged_px, scale.um_per_px)
    return row
