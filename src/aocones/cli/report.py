from pathlib import Path
from typing import Annotated

from typer import Option

import aocones
from aocones.cli import options
from aocones.cli.console import say, working
from aocones.cli.studies import finish_study
from aocones.formats.layout import REPORT


def report(
    folder: options.ResultsFolder,
    controls: options.Controls = None,
    norm: options.Norm = None,
    no_norm: Annotated[bool, Option("--no-norm", help="Undo --norm: use this study's own controls.")] = False,
    grader: Annotated[
        str | None, Option(help="Whose corrections come first from now on. Other images keep another grader's.")
    ] = None,
    any_grader: Annotated[
        bool, Option("--any-grader", help="Undo --grader: finished work comes first, and then the earliest.")
    ] = False,
    images: Annotated[
        Path | None,
        Option(metavar="DIR", exists=True, file_okay=False, help="Where to find images that were moved or renamed."),
    ] = None,
) -> None:
    """Write a results folder's tables, maps and report again, with any corrections, without counting again."""
    with working() as progress:
        results = aocones.report_study(**locals())
    say(f"Report: {folder / REPORT}")
    finish_study(results, folder)
