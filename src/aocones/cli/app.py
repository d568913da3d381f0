"""The command's entry point. Subcommands import their work late, so that --help is quick."""

import logging
import sys
from typing import Annotated

import typer

from aocones import __version__
from aocones.cli import (
    compare,
    count,
    demo,
    diagnose,
    evaluate,
    export,
    metrics,
    report,
    review,
    run,
    simulate,
    stitch,
    train,
)
from aocones.cli.console import complain
from aocones.cli.map import map_
from aocones.cli.stopping import stopping_on_signals
from aocones.core.errors import AOConesError, ModelError, SettingsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    *(
        run.run,
        demo.demo,
        stitch.stitch,
        count.count,
        map_,
        metrics.metrics,
        compare.compare,
        review.review,
        report.report,
        export.export,
    ),
    *(evaluate.evaluate, train.train, simulate.simulate),
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(diagnose.app, name="diagnose")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"aocones {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find, count and measure cones in adaptive-optics images of the retina."""


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


def main() -> None:
    """Runs the command. An error that aocones raises on purpose is printed as a sentence, with no traceback."""
    logging.getLogger("aocones").handlers = [_Complaints(logging.WARNING)]
    # tifffile logs quirks that do not matter; a fault that does is raised, and reported with its file.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    # Dask logs a traceback for each attempt to reach a lost scheduler, which is then reported in a sentence.
    for name in ("distributed.client", "distributed.batched"):
        logging.getLogger(name).addFilter(_has_no_traceback)
    with stopping_on_signals():
        try:
            app()
        except AOConesError as error:
            complain(f"Error: {error}")
            sys.exit(2 if isinstance(error, SettingsError | ModelError) else 1)
