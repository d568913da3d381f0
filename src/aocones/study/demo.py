"""Simulated studies, which show the outputs without an image of one's own."""

from dataclasses import replace

from aocones.core.types import AnyPath, Progress, no_progress
from aocones.study.count import count_study
from aocones.study.results import Results
from aocones.study.run.run import run_study
from aocones.study.simulate import simulate_study


def demo_study(
    output: AnyPath = "demo", *, eye: bool = False, seed: int = 0, progress: Progress = no_progress
) -> Results:
    """Simulate a mosaic with patches of loss and count it, as `aocones demo` does.

    Args:
        output: The folder for the image and its results.
        eye: Instead, simulate an eye's tiles at three visits, with a growing lesion, and run the whole job on them.
        seed: The same seed gives the same images.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        The results, whose `summary` has the simulated number of cones as `true_count`.

    Raises:
        AOConesError: If `output` cannot be written.
    """
    if eye:
        made = simulate_study(
            output,
            seed=seed,
            modality="pair",
            width=900,
            height=700,
            fovea=True,
            spacing_px=8,
            spacing_growth=1.6,
            tile_px=300,
            visits=3,
            lesion_growth_px=45,
        )
        results = run_study(made.manifest, output, progress=progress)
    else:
        made = simulate_study(
            output, seed=seed, width=560, height=360, spacing_px=9, spacing_growth=1.4, patchy_loss=0.1
        )
        results = count_study(made.manifest, output, progress=progress)
    return replace(results, notes=(*made.notes, *results.notes))
