"""Rebuild the bundled model from clones of the public data. Run it again to resume.

python scripts/rebuild_model.py CNN-Cone-Detection AOAutomontaging -o default
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from aocones.detection.card import CARD_FILE, NETWORK_FILE, WEIGHTS_FILE
from aocones.formats.files import write_bytes
from aocones.formats.tables.writing import encode_table

BUNDLED = Path(__file__).parents[1] / "src/aocones/detection/bundled"
CHEN = {
    "subject": "CS_13213",
    "source": "github.com/BrainardLab/AOAutomontaging",
    "credit": "Chen et al., Biomed Opt Express, 2016",
    "terms": "BSD",
}
# Near the fovea the confocal image shows cones best. Further out it also shows rods, and the split one does not.
# Tiles 0071 and 0072 are kept for testing.
LABELLED_FROM = {"0069": "confocal", "0070": "confocal", "0075": "split_det"}


def chen_tile(clone: Path, modality: str, tile: str) -> str:
    pattern = f"CS_13213_20150302_{modality}_OS_{tile}_*.tif"
    found = sorted(clone.rglob(pattern))
    if not found:
        sys.exit(f"{clone} holds no {pattern}")
    return str(found[0].resolve())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cunefare", type=Path, help="a clone of DavidCunefare/CNN-Cone-Detection")
    parser.add_argument("chen", type=Path, help="a clone of BrainardLab/AOAutomontaging")
    parser.add_argument("-o", "--output", type=Path, required=True)
    options, for_train = parser.parse_known_args()

    rows = [
        {
            "image": chen_tile(options.chen, modality, tile),
            "paired": chen_tile(options.chen, labeller, tile),
            "modality": modality,
            **CHEN,
        }
        for tile, labeller in LABELLED_FROM.items()
        for modality in ("confocal", "split_det")
    ]
    manifest = options.output / "unmarked.csv"
    write_bytes(manifest, encode_table(rows))
    train = ["train", options.cunefare, manifest, "-o", options.output, "--preset", "paper", *for_train]
    if status := subprocess.call([sys.executable, "-m", "aocones", *train]):
        sys.exit(status)
    BUNDLED.mkdir(exist_ok=True)
    for name in (NETWORK_FILE, WEIGHTS_FILE, CARD_FILE):
        shutil.copyfile(options.output / name, BUNDLED / name)


if __name__ == "__main__":
    main()
