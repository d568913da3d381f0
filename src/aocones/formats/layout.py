"""The names of the files and subfolders in a results folder."""

import json
from pathlib import Path

RUN, COMPARISONS = "run.json", "comparisons.json"
SUMMARY, WORKBOOK, PROFILES, CHANGES, REPORT = (
    "summary.csv",
    "summary.xlsx",
    "profiles.csv",
    "changes.csv",
    "report.html",
)
COHORT, REPEATABILITY, TRIAL_SIZES, NORM, Z_MAPS = (
    "cohort.csv",
    "repeatability.csv",
    "trial-sizes.csv",
    "norm.json",
    "z-maps",
)
REGIONS, LESIONS, EYES = "regions.csv", "lesions.csv", "eyes"
TABLES = (SUMMARY, WORKBOOK, PROFILES, CHANGES, REGIONS, LESIONS, COHORT, REPEATABILITY, TRIAL_SIZES, NORM, REPORT)
"""The files that hold the figures of all the images."""
RECORDS, POINTS, TRAITS, AREAS, PREVIEWS = "records", "points", "traits", "areas", "previews"
OVERLAYS, MAPS, EDITS, CORRECTED, EARLIER = "overlays", "maps", "edits", "corrected", "earlier"
TILES, OVERLAPS, LAYOUT, MONTAGES, TILE_COUNTS = (
    "tiles.csv",
    "overlaps.csv",
    "layout.png",
    "montages.json",
    "tile-counts",
)
STITCHED = "stitched"
"""Holds a stitched folder for each visit of a whole run."""
TILES_AS_WRITTEN = f"{TILE_COUNTS}/{TILES}"
"""A copy of the table, which shows what a user has changed in it."""
_PICTURE_FOLDERS = (
    *(OVERLAYS, AREAS, PREVIEWS, MAPS, Z_MAPS, EYES, "density", "changes", "figures", "metricks"),
    *(f"{EDITS}/*/{AREAS}", f"{EARLIER}/*/*"),
)


def is_results_folder(path: Path) -> bool:
    """Whether images have been counted into it."""
    return (path / RECORDS).is_dir()


def pictures_written_to(folder: Path) -> set[Path]:
    """The overlays and plots in `folder`, if it is a results folder: they are not images to count."""
    try:
        names = json.loads((folder / RUN).read_bytes())["files"]
    except OSError, ValueError, KeyError, TypeError:
        return set()
    # After a kill the record lists too little, but only we write to these folders.
    ours = (path for name in _PICTURE_FOLDERS for path in folder.glob(f"{name}/*"))
    return {folder / name for name in names if name.endswith(".png")} | set(ours)
