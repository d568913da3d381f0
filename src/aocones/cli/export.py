from typing import Annotated, Literal

from typer import Option

from aocones.cli import options
from aocones.cli.console import results_folder, say


def export(
    folder: options.ResultsFolder,
    to: Annotated[Literal["metricks", "imagej"] | None, Option(help="Default: both.")] = None,
) -> None:
    """Write a results folder's points as Metricks and ImageJ open them."""
    from aocones.io.records import read_records
    from aocones.study.export import Tool, export_points

    tools: list[Tool] = [to] if to else ["metricks", "imagej"]
    records = read_records(folder)
    with results_folder(folder, "export", {"to": tools}) as results:
        export_points(records, results, tools)
    say(f"Exported {len(records):,} to {' and '.join(str(folder / tool) for tool in tools)}")
