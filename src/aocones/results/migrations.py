"""The JSON of earlier formats, in today's shape. No other code knows what those formats held."""

from typing import Any

from aocones.core.scale import Scale
from aocones.results.measurements.regions import MAIN_METRICS

_Json = dict[str, Any]


def migrate_record(record: _Json) -> _Json:
    """Formats 1 and 2 kept an image's figures as rows of the summary.

    What needs pixels or a density map is taken from them. The rest is worked out again from the stored cones.
    """
    if "rows" not in record:
        return record
    row, *windows = record.pop("rows")
    record.pop("profile", None)

    def spectrum(row: _Json) -> _Json | None:
        if "fourier_row_spacing_um" not in row:
            return None
        spacing_um = row["fourier_row_spacing_um"]
        return {"row_spacing_px": spacing_um and spacing_um / record["scale"]["um_per_px"]}

    coverage = {"imaged_px": row["imaged_area_px"], "gradable_px": row["gradable_area_px"]}
    whole = {
        "status": row["status"],
        "message": row["message"],
        "count": {
            "cones": row["count"],
            "interval": record["count_interval"],
            "coverage": coverage,
            "faint_fraction": 0,
        },
        "metrics": {name: row[name] for name in (*MAIN_METRICS, "metrics_note")},
        "spectrum": spectrum(row),
    }
    placed = [
        {
            "name": each["region"],
            "region": {"status": each["status"], "message": each["message"], "spectrum": spectrum(each)},
            "centre": (each["window_x"], each["window_y"]),
        }
        for each in windows
        if "window_x" in each
    ]
    return record | {
        "measurements": {"whole": whole, "map": {"windows": placed} if placed else None},
        "is_outdated": True,
    }


def migrate_run(run: _Json) -> _Json:
    """Before format 3, the choice to compare visits took the place of the `compare` command's own record."""
    version, counts = run.get("format_version", 0), [run.get(command) or {} for command in ("count", "map", "compare")]
    latest = max((count for count in counts if "model" in count), key=lambda count: count["started"], default=None)
    if "pending" not in run and latest and not latest["finished"]:
        # Format 1 kept no list of a killed count's images.
        settings, um_per_px = latest["settings"], latest["settings"]["um_per_px"]
        if settings["px_per_degree"]:
            um_per_px = Scale.from_degrees(settings["px_per_degree"], settings["axial_length_mm"]).um_per_px
        run["killed_count"] = {"model": latest["model"], "um_per_px": um_per_px}
    if version < 3 and "started" not in (run.get("compare") or ()):
        run["comparison"] = run.pop("compare", None)
    return run
