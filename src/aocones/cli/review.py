from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import aocones
from aocones.cli import options
from aocones.cli.console import out, say, tell, working
from aocones.cli.studies import RESUME, finish_study


def review(
    source: Annotated[
        Path,
        Argument(
            exists=True, metavar="RESULTS", help="A results folder; or, with -o, a manifest with a points column."
        ),
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="DIR", file_okay=False, help="The results folder to make from a manifest's marks."
        ),
    ] = None,
    origin: options.Origin = None,
    grader: Annotated[
        str | None, Option(help="Your name. Graders do not see each other's edits. Default: your login.")
    ] = None,
    masked: Annotated[
        bool, Option("--masked", help="Hide file names, subject, group, date and the order of visits.")
    ] = False,
    adjudicate: Annotated[
        bool, Option("--adjudicate", help="Settle the differences in the images that two graders have finished.")
    ] = False,
    for_training: Annotated[
        bool, Option("--for-training", help="List first the images that fine-tuning would learn the most from.")
    ] = False,
    port: Annotated[int, Option(min=0, max=65535, help="Default: the last one used, or any that is free.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Check and correct the cones of a results folder, or existing marks, in the browser."""
    with working(RESUME) as progress:
        session = aocones.review_study(**locals())
    with suppress(KeyboardInterrupt):
        tell(session.notes, session.errors)
        say(f"Reviewing as {session.grader} at {session.address}")
        say("Each edit is saved as you make it. Press Ctrl-C to stop and update the tables.")
        out.file.flush()
        session.wait()
    with working():
        results = session.close()
    folder = output or source
    if not session.has_edits:
        say("No edits were made.")
        return
    say(f"The tables and the report in {folder} are up to date.")
    if masked:
        # The notes name files.
        return
    # Images that could not be counted are no failure of the review.
    finish_study(replace(results, errors=()), folder)
