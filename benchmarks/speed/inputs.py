"""The inputs. Real ones come from the validation sets, and simulated ones from seeds that nothing was tuned on."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

import aocones
from aocones.manifest import cunefare
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

CROP, FRAME, MONTAGE, BATCH = 150, 1500, 20_000, 10_000
SIZES = ("crop", "frame", "montage", "batch")
UM_PER_PX = 0.5
_SEED = 2027


def simulated(side, **settings):
    return simulate(Retina(width=side, height=side, **settings), seed=_SEED).image.pixels


def first_model():
    """The bundled model of release 0.1.0, from the repository's history."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("card.json", "model.onnx"):
            show = ["git", "show", f"7d1240c:src/aocones/detection/bundled/{name}"]
            Path(folder, name).write_bytes(subprocess.check_output(show, cwd=Path(__file__).parent))
        return aocones.load_model(folder)


@dataclass(frozen=True)
class Inputs:
    clone: Path
    folder: Path
    spotiflow: Path | None

    @property
    def results(self):
        return self.folder / "results"

    def path(self, size, visit=""):
        return self.folder / (size if size == "batch" else f"{size}{visit}.tif")

    def crops(self, collection):
        entries = collection.entries(self.clone, "Validation")
        return [aocones.read_image(entry.image).pixels[:CROP, :CROP] for entry in entries]

    def frames(self):
        for collection in cunefare.COLLECTIONS:
            crops = self.crops(collection)
            picks = np.linspace(0, len(crops) - 1, 100).astype(int).reshape(10, 10)
            yield f"Real {collection.name} crops, tiled", np.block([[crops[pick] for pick in row] for row in picks])
        yield "Simulated confocal", simulated(FRAME)
        yield "Simulated flood", simulated(FRAME, modality="flood", spacing_px=12)
        yield "Simulated confocal, half lost", simulated(FRAME, patchy_loss=0.5)
        yield "Simulated fovea, 5 to 10 px spacing", simulated(FRAME, fovea=True, spacing_px=5, spacing_growth=2)

    def write(self):
        """The batch repeats real crops. The rest is one simulated mosaic, cut or mirrored to size."""
        if self.path("montage").exists():
            return
        self.path("batch").mkdir(parents=True, exist_ok=True)
        crops = [crop for collection in cunefare.COLLECTIONS for crop in self.crops(collection)]
        for number in range(BATCH):
            tifffile.imwrite(self.path("batch") / f"{number}.tif", crops[number % len(crops)])
        mosaic = (simulated(2000) >> 8).astype(np.uint8)
        for size, side in (("crop", CROP), ("frame", FRAME)):
            tifffile.imwrite(self.path(size), mosaic[:side, :side])
            tifffile.imwrite(self.path(size, "-later"), mosaic[9:, 14:][:side, :side])
        tifffile.imwrite(self.path("montage"), np.pad(mosaic, (0, MONTAGE - 2000), "symmetric"), compression="zlib")
