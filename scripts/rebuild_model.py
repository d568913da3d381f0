"""Make the bundled model from nothing: train it, fit its constants, check it, and only then replace the bundle.

python scripts/rebuild_model.py DATA -o default

DATA is the folder of public images. Run the command again to resume.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from aocones.detection.card import CARD_FILE, NETWORK_FILE, WEIGHTS_FILE
from aocones.formats.files import write_bytes
from aocones.formats.tables.writing import encode_table

ROOT = Path(__file__).parents[1]
BUNDLED = ROOT / "src/aocones/detection/bundled"
SCHEDULE = "--steps", "76000", "--set", "simulated_images=8000"
CHEN = {
    "source": "github.com/BrainardLab/AOAutomontaging",
    "credit": "Chen et al., Biomed Opt Express, 2016",
    "terms": "BSD",
}
NIH = {
    "source": "github.com/NIH-NEI/ConeSegmentationML",
    "credit": "Liu, Volkov and Tam, NEI/NIH",
    "terms": "its LICENSE",
}
SHREW = {"source": "github.com/asalmon91/cull-AOSLO-images", "credit": "asalmon91", "terms": "GPL-3.0"}
UNMARKED = (
    # A pattern of files, their subject, the modality that labels both of a pair, and the source. Chen tiles 0071 and
    # 0075, the other Canon tiles, the other NIH tiles and the shrew's second place are kept for testing.
    ("chen2016/aoslo/*_0069_*.tif", "CS_13213", "confocal", CHEN),
    ("chen2016/aoslo/*_007[02]_*.tif", "CS_13213", "confocal", CHEN),
    ("chen2016/canon-outer/*-0[13]3063-*.tif", "11002", None, CHEN),
    ("nih2021/2036L_split_0064_*.tif", "2036", None, NIH),
    ("shrew/*_0010_*.tif", "7D225AD", "split_det", SHREW),
)


def unmarked_rows(data: Path) -> list[dict[str, str]]:
    rows = []
    for pattern, subject, labeller, source in UNMARKED:
        if not (paths := sorted(data.resolve().glob(pattern))):
            sys.exit(f"{data} holds no {pattern}")
        for path in paths:
            modality = "split_det" if "_split_" in path.name else "confocal"
            paired = str(path.with_name(path.name.replace(modality, labeller))) if labeller else ""
            rows.append({"image": str(path), "paired": paired, "modality": modality, "subject": subject, **source})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    options, for_train = parser.parse_known_args()

    manifest = options.output / "unmarked.csv"
    write_bytes(manifest, encode_table(unmarked_rows(options.data)))
    train = "-m", "aocones", "train", options.data / "cunefare2017", manifest, "-o", options.output, *SCHEDULE
    check = ROOT / "benchmarks/acceptance.py", options.data, "--model", options.output
    for command in ((*train, *for_train), check):
        if status := subprocess.call([sys.executable, *command]):
            sys.exit(status)
    for name in (NETWORK_FILE, WEIGHTS_FILE, CARD_FILE):
        shutil.copyfile(options.output / name, BUNDLED / name)


if __name__ == "__main__":
    main()
