"""Writing simulated images with their true positions."""

from aocones.core.types import Progress, no_progress
from aocones.io.images import encode_tiff
from aocones.io.manifests import Entry, read_manifest
from aocones.io.points import encode_points
from aocones.io.results import Results
from aocones.io.tables import Cell, encode_table
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

MANIFEST = "manifest.csv"


def write_simulations(
    retina: Retina, seeds: range, um_per_px: float, results: Results, progress: Progress = no_progress
) -> list[Entry]:
    """An image and its true points per seed, and a manifest that `count`, `evaluate` and `train` take."""
    rows: list[dict[str, Cell]] = []
    for done, seed in enumerate(seeds, 1):
        scene = simulate(retina, seed=seed, um_per_px=um_per_px)
        name = f"simulated-{retina.modality}-{seed}"
        results.write(f"{name}.tif", encode_tiff(scene.image))
        results.write(f"{name}.csv", encode_points(scene.points.xy, {"size_px": scene.sizes}))
        rows.append(
            {
                "image": f"{name}.tif",
                "points": f"{name}.csv",
                "subject": name,
                "um_per_px": um_per_px,
                "source": "simulated",
                "true_count": len(scene.points),
            }
        )
        progress("Simulating", done, len(seeds))
    results.write(MANIFEST, encode_table(rows))
    return read_manifest(results.folder / MANIFEST)
