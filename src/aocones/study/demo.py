"""A study of one simulated image, which shows the outputs without an image of one's own."""

from dataclasses import replace

from aocones.core.types import AnyPath, Progress, no_progress
from aocones.study.count import count_study
from aocones.study.results import Results
from aocones.study.simulate import simulate_study


def demo_study(output: AnyPath = "demo", *, seed: int = 0, progress: Progress = no_progress) -> Results:
    """Simulate a mosaic with patches of loss and count it, as `aocones demo` does.

    Args:
        output: The folder for the image and its results.
        seed: The same seed gives the same image.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        The results, whose `summary` has the simulated number of cones as `true_count`.

    Raises:
        AOConesError: If `output` cannot be written.
    """
    made = simulate_study(output, seed=seed, width=560, height=360, spacing_px=9, spacing_growth=1.4, patchy_loss=0.1)
    results = count_study(made.manifest, output, progress=progress)
    return replace(results, notes=(*made.notes, *results.notes))
