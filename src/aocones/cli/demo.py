from pathlib import Path
from typing import Annotated

from typer import Option

import aocones
from aocones.cli import options
from aocones.cli.console import say, working
from aocones.cli.eyes import finish_run
from aocones.cli.studies import RESUME, finish_count


def demo(
    output: options.Output = Path("demo"),
    eye: Annotated[
        bool, Option("--eye", help="Follow an eye with a growing lesion, from its tiles at three visits.")
    ] = False,
    seed: options.Seed = 0,
) -> None:
    """Simulate a mosaic and count it, to see the outputs without an image of your own."""
    with working(RESUME, as_one=eye) as progress:
        results = aocones.demo_study(**locals())
    if eye:
        say(f"Simulated an eye with a growing lesion. Its folders of tiles are listed in {output / 'manifest.csv'}")
        finish_run(results, output)
    true_count = int(results.study.summary[0].columns["true_count"])
    say(f"Simulated a mosaic with patches of loss. It holds {true_count:,} cones.")
    finish_count(results, output)
