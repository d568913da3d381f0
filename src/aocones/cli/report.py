from typing import Annotated

from typer import Option

from aocones.cli import options
from aocones.cli.console import say, tell_of_files
from aocones.cli.studies import finish


def report(
    folder: options.ResultsFolder,
    controls: options.Controls = None,
    grader: Annotated[
        str | None, Option(help="Whose corrections to use from now on. Default: each image's first.")
    ] = None,
) -> None:
    """Write a results folder's tables, maps and report again, with any corrections, without counting again."""
    from aocones.study.publish import REPORT, republish

    choices = {name: choice for name, choice in (("controls", controls), ("grader", grader)) if choice}
    table, results = republish(folder, choices)
    tell_of_files(results)
    say(f"Report: {folder / REPORT}")
    finish(table.rows)
