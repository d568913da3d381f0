"""How well `map` recovers a simulated montage: 10° across, with spacing that grows in a line from 3 to 12 µm.

python benchmarks/topography.py SCRATCH
"""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import tifffile

from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

SIDE, UM_PER_PX = 4850, 0.6


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def main(scratch):
    scratch.mkdir(exist_ok=True)
    retina = Retina(width=SIDE, height=SIDE, spacing_px=5, spacing_growth=4, fovea=True, vessels=2)
    if not (image := scratch / "topography.tif").exists():
        tifffile.imwrite(image, simulate(retina, seed=5).image.pixels)
    results = scratch / "topography"
    options = "-o", results, "--um-per-px", str(UM_PER_PX), "--eye", "OD"
    subprocess.run([sys.executable, "-m", "aocones", "map", image, *options], check=True, capture_output=True)
    whole, bands = rows(results / "summary.csv")[0], rows(results / "profiles.csv")
    eccentricity, density = (
        np.array([float(row[name] or "nan") for row in bands]) for name in ("eccentricity_mm", "density_per_mm2")
    )
    spacing_um = UM_PER_PX * (5 + 15 * 1000 * eccentricity / UM_PER_PX / (SIDE / 2**0.5))
    errors = np.abs(density * 3**0.5 / 2e6 * spacing_um**2 - 1)[[row["status"] == "ok" for row in bands]]
    miss = UM_PER_PX * np.hypot(float(whole["fovea_x"]) - SIDE / 2, float(whole["fovea_y"]) - SIDE / 2)
    spread = f"median {np.median(errors):.1%}, worst {errors.max():.1%}"
    print(f"| Profile | {np.sum(errors < 0.03)} of {len(errors)} `ok` bands within 3%; {spread} |")
    print(f"| Foveal centre | {miss:.1f} µm off |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
