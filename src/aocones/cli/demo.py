from pathlib import Path

import aocones
from aocones.cli import options
from aocones.cli.console import say, working
from aocones.cli.studies import RESUME, finish_count


def demo(output: options.Output = Path("demo"), seed: options.Seed = 0) -> None:
    """Simulate a mosaic and count it, to see the outputs without an image of your own."""
    with working(RESUME) as progress:
        results = aocones.demo_study(**locals())
    true_count = int(results.study.summary[0].columns["true_count"])
    say(f"Simulated a mosaic with patches of loss. It holds {true_count:,} cones.")
    finish_count(results, output)
