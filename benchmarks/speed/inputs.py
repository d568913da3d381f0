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

CROP, FRAME, FIELD, MONTAGE, BATCH, PLACES = 150, 1500, 5000, 20_000, 10_000, 100
SIZES = ("crop", "frame", "montage", "batch")
FOLLOWED = ("crop", "frame", "field", "places")
"""The inputs that have a later visit. The montage repeats one mosaic, so it could not be registered with one."""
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
        return self.folder / (f"{size}{visit}" if size in ("batch", "places") else f"{size}{visit}.tif")

    def visits(self, size):
        """What `compare` is given."""
        return [self.folder / "places.csv"] if size == "places" else [self.path(size), self.path(size, "-later")]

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
        self._write_places(self.crops(cunefare.CONFOCAL)[::6][:PLACES])
        mosaic, field = ((simulated(side) >> 8).astype(np.uint8) for side in (2000, FIELD + 20))
        for size, side, pixels in (("crop", CROP, mosaic), ("frame", FRAME, mosaic), ("field", FIELD, field)):
            tifffile.imwrite(self.path(size), pixels[:side, :side])
            tifffile.imwrite(self.path(size, "-later"), pixels[9:, 14:][:side, :side])
        tifffile.imwrite(self.path("montage"), np.pad(mosaic, (0, MONTAGE - 2000), "symmetric"), compression="zlib")

    def _write_places(self, crops):
        rows = ["image,subject,eye,date"]
        for visit, year, shift in (("", 2020, 0), ("-later", 2021, 5)):
            (folder := self.path("places", visit)).mkdir(exist_ok=True)
            for number, crop in enumerate(crops):
                tifffile.imwrite(folder / f"{number}.tif", crop[shift:, shift:])
                rows.append(f"{folder.name}/{number}.tif,S{number},OD,{year}-01-01")
        self.visits("places")[0].write_text("\n".join(rows))
