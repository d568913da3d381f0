from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aocones.cli import options
from aocones.cli.console import complain, progress_bars, results_folder, say
from aocones.core.errors import SettingsError

if TYPE_CHECKING:
    from aocones.io.tables import Cell

_ROWS_SHOWN = 12


def count(
    inputs: Annotated[list[Path], typer.Argument(help="Images, folders of images, or manifests.")],
    output: options.Output,
    model: options.ModelFolder = None,
    um_per_px: options.UmPerPx = None,
    px_per_degree: options.PxPerDegree = None,
    axial_length: options.AxialLength = None,
    scale_table: options.ScaleTable = None,
    ignore_metadata_scale: options.IgnoreMetadata = False,
) -> None:
    """Count cones: a summary table, and points and a marked picture for each image."""
    from aocones.detection.model import load_model
    from aocones.io.inputs import list_inputs
    from aocones.io.results import SUMMARY
    from aocones.study.count import count_images
    from aocones.study.scaling import Scaling

    if not any(path.exists() for path in inputs):
        raise SettingsError(f"no such file or folder: {inputs[0]}")
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    entries, loaded = list_inputs(inputs), load_model(model)
    details = {"inputs": list(map(str, inputs)), "settings": scaling.settings, "model": loaded.card.identity}
    with results_folder(output, "count", details) as results, progress_bars() as progress:
        rows = count_images(entries, results, scaling, loaded, progress)

    counted = [row for row in rows if row["status"] != "error"]
    for row in counted[:_ROWS_SHOWN]:
        say(_describe(row))
    if len(counted) > _ROWS_SHOWN:
        say(f"... and {len(counted) - _ROWS_SHOWN:,} more")
    statuses = Counter(row["status"] for row in rows)
    say(f"{', '.join(f'{number:,} {status}' for status, number in statuses.items())}. Table: {output / SUMMARY}")
    if unscaled := sum("um_per_px" not in row for row in counted):
        complain(
            f"No scale for {unscaled:,} of {len(counted):,} images, so their densities are empty. "
            "Add --um-per-px, --px-per-degree with --axial-length, or a row in a --scale-table."
        )
    for row in rows:
        if row["status"] == "error":
            complain(f"Error: {row['message']}")
    raise typer.Exit(int(len(counted) < len(rows)))


def _describe(row: dict[str, "Cell"]) -> str:
    text = f"{row['image']}: {row['count']:,} cones"
    if row["count_low"] is not None:
        text += f" (95%: {row['count_low']:,} to {row['count_high']:,})"
    if row["density_per_mm2"] is not None:
        text += f", {row['density_per_mm2']:,.0f} per mm²"
    return f"{text}, {row['status']}" + (f": {row['message']}" if row["message"] else "")
