"""The diagnosis tables of docs/reproductions.md.

python benchmarks/diagnosis.py DATA/cunefare2017 -o runs/diagnosis [--tasks simulated real] [OPTIONS]

Other options, such as --density-model, --backbone and --preset, go to `aocones diagnose evaluate`.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import tifffile

from aocones.formats.files import write_bytes
from aocones.formats.tables.writing import encode_table
from aocones.manifest import cunefare
from aocones.mosaic.norms import expected_density
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

UM_PER_PX, SUBJECTS_A_CLASS = 0.5, 15
BAND_EDGES_UM = (1000, 1900)
TASKS = "simulated", "real"


def simulated_cohort(folder):
    """Subjects differ in density, packing and image quality, and the mildest patients are as good as healthy."""
    rng, rows = np.random.default_rng(0), []
    for diagnosis in ("control", "patchy loss", "peripheral loss"):
        for number in range(SUBJECTS_A_CLASS):
            subject, density, severity = f"{diagnosis}-{number}", rng.lognormal(0, 0.15), rng.uniform(0, 1)
            own = {
                "disorder": rng.uniform(0.15, 0.55),
                "noise": rng.uniform(0.05, 0.35),
                "defocus": rng.uniform(0, 0.1),
            }
            for at in rng.uniform(0.5, 2, 4):
                patchy, diffuse, enlarged = {
                    "control": (0, rng.uniform(0, 0.06), 1),
                    "patchy loss": (severity * rng.uniform(0, 0.5), 0.3 * severity, 1 + 0.15 * severity),
                    "peripheral loss": (
                        severity * rng.uniform(0, 0.12),
                        0.35 * severity * at,
                        1 + 0.15 * severity * at,
                    ),
                }[diagnosis]
                spacing = (2e6 / 3**0.5 / (density * float(expected_density(at)))) ** 0.5 / UM_PER_PX
                losses = {"patchy_loss": patchy, "diffuse_loss": diffuse, "enlargement": enlarged}
                retina = Retina(
                    modality="split", width=200, height=200, spacing_px=spacing, spacing_growth=1.05, **own, **losses
                )
                tifffile.imwrite(folder / f"{len(rows)}.tif", simulate(retina, seed=len(rows)).image.pixels)
                about = {"um_per_px": UM_PER_PX, "eccentricity_mm": float(at), "source": "simulated"}
                rows.append({"image": f"{len(rows)}.tif", "subject": subject, "diagnosis": diagnosis, **about})
    write_bytes(folder / "simulated.csv", encode_table(rows))
    return folder / "simulated.csv"


def eccentricity_bands(clone, folder):
    """The published training images, labelled from their names. The eccentricity itself is withheld."""
    rows = []
    for entry in cunefare.SPLIT.entries(clone, "Training"):
        distance = np.linalg.norm([float(each) for each in re.findall(r"([\d.e+]+)um", entry.image.stem)])
        band = ("near", "middle", "far")[np.searchsorted(BAND_EDGES_UM, distance)]
        rows.append(
            {
                "image": str(entry.image.resolve()),
                "subject": entry.subject,
                "class": band,
                "um_per_px": entry.scale.um_per_px,
            }
        )
    write_bytes(folder / "real.csv", encode_table(rows))
    return folder / "real.csv"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    options, passed_on = parser.parse_known_args()
    options.output.mkdir(parents=True, exist_ok=True)
    for task in options.tasks:
        print(task, flush=True)
        manifest = (
            eccentricity_bands(options.clone, options.output) if task == "real" else simulated_cohort(options.output)
        )
        kinds = [f"--classifier={kind}" for kind in ("features", "coded", "raw")]
        command = ["diagnose", "evaluate", manifest, "-o", manifest.with_suffix(""), *kinds, *passed_on]
        subprocess.run([sys.executable, "-m", "aocones", *command], check=True)


if __name__ == "__main__":
    main()
