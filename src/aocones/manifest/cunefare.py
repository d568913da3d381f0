"""The public benchmark of Cunefare et al. 2017, in the layout of its repository."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.io import loadmat

from aocones.core.errors import InputError
from aocones.core.types import Array, Shape
from aocones.formats.points.reading import read_points
from aocones.manifest.entry import Entry
from aocones.manifest.scales import read_scale_table

_TOP = "Images and Results"
PROVENANCE = {
    "source": "github.com/DavidCunefare/CNN-Cone-Detection",
    "credit": "Cunefare, Fang, Cooper, Dubra, Carroll and Farsiu, Sci Rep 7:6620, 2017",
    "terms": "GPL-2.0",
}


@dataclass(frozen=True)
class Collection:
    """The images of one modality."""

    name: str
    folder: str
    marks_ending: str
    classical_method: str

    def entries(self, clone: Path, part: Literal["Training", "Validation"]) -> list[Entry]:
        """The images of one part of the benchmark, each with its marks, scale and subject."""
        folder = clone / _TOP / self.folder
        scales = read_scale_table(folder / f"scale_info_{self.folder.replace(' ', '')}.csv")
        images = sorted((folder / f"{part} Images").glob("[!.]*.tif"))
        if not images:
            raise InputError(f"{folder / f'{part} Images'} holds no images; the clone is incomplete")
        return [
            Entry(
                image,
                image.name,
                points=folder / f"{part} Manual Coord" / (image.stem + self.marks_ending),
                scale=scales.lookup(image.stem),
                columns={"subject": "_".join(image.stem.split("_")[:2]), "modality": self.name, **PROVENANCE},
            )
            for image in images
        ]

    def published(self, clone: Path) -> dict[str, Path]:
        """Each published method's folder of saved detections on the validation images."""
        own = clone / _TOP / self.folder
        return {
            "CNN": own / "Validation CNN Coord",
            "Mixed-modality CNN": clone / _TOP / "Combined CNN Results" / f"Validation CNN Coord-{self.folder}",
            self.classical_method: own / f"Validation {self.classical_method} Coord",
        }


SPLIT = Collection("split", "Split Detector", "_coords.csv", "AFLD")
CONFOCAL = Collection("confocal", "Confocal", "_manualcoord.txt", "GTDP")
COLLECTIONS = SPLIT, CONFOCAL


def is_clone(folder: Path) -> bool:
    """Whether the folder is laid out as the benchmark's repository is."""
    return (folder / _TOP).is_dir()


def read_published(folder: Path, image: Path, shape: Shape) -> Array:
    """0-based x, y of a published method's detections in `image`."""
    if (text := folder / f"{image.stem}.txt").exists():
        return read_points(text, shape, origin=1)
    if not (path := folder / f"{image.stem}.mat").exists():
        raise InputError(f"{path} is missing; the clone is incomplete")
    saved = loadmat(path)
    return np.asarray(saved["CNNPos" if "CNNPos" in saved else "CombinedPos"], np.float64) - 1
