from pathlib import Path

from aocones.cli import options
from aocones.cli.console import results_folder, say
from aocones.cli.count import count


def demo(output: options.Output = Path("demo"), seed: options.Seed = 0) -> None:
    """Simulate a mosaic and count it, to see the outputs without an image of your own."""
    from aocones.simulation.retina import Retina
    from aocones.study.simulate import MANIFEST, write_simulations

    retina = Retina(width=560, height=360, spacing_px=9, spacing_growth=1.4, patchy_loss=0.1)
    with results_folder(output, "simulate", {"settings": retina.model_dump(), "seed": seed}) as results:
        (entry,) = write_simulations(retina, range(seed, seed + 1), 0.5, results)
    say(f"Simulated a mosaic with patches of loss. It holds {int(entry.columns['true_count']):,} cones.")
    count([output / MANIFEST], output)
