"""Make the bundled model: train it, fit its constants, check it, and only then replace the bundle.

python scripts/rebuild_model.py DATA -o default [--from-nothing] [--device cuda]

DATA is the folder of public images. Run the command again to resume.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import first_weights

from aocones.cli.console import working
from aocones.detection.card import CARD_FILE, NETWORK_FILE, WEIGHTS_FILE
from aocones.formats.files import write_bytes, write_text
from aocones.formats.tables.writing import encode_table
from aocones.training.data import read_inputs
from aocones.training.detector import method
from aocones.training.hardware import Hardware
from aocones.training.job import Job
from aocones.training.train import train

ROOT = Path(__file__).parents[1]
BUNDLED = ROOT / "src/aocones/detection/bundled"
FROM_FIRST_WEIGHTS = method.DetectorSettings(steps=10_000, simulated_images=5000, learning_rate=1.2e-3)
FROM_NOTHING = method.PRESETS["paper"]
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
    # A pattern of files, their subject, the modality that labels both of a pair, and the source. Chen tile 0071,
    # the other Canon tiles, the other NIH tiles and the shrew's second place are kept for testing.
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
    parser.add_argument("--from-nothing", action="store_true", help="Start from random weights, and train for longer.")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()

    manifest = options.output / "unmarked.csv"
    write_bytes(manifest, encode_table(unmarked_rows(options.data)))
    items = read_inputs([options.data / "cunefare2017", manifest], None)
    with working() as progress:
        job = Job("default", options.output, hardware=Hardware(options.device), progress=progress)
        if options.from_nothing:
            train(job, items, FROM_NOTHING)
        else:
            with job.locks:
                card = method.train(job, items, FROM_FIRST_WEIGHTS, first_weights.starting_network(items))
            write_text(options.output / CARD_FILE, first_weights.with_origin(card).model_dump_json(indent=2) + "\n")

    check = ROOT / "benchmarks/acceptance.py", options.data, "--model", options.output
    if status := subprocess.call([sys.executable, *check]):
        sys.exit(status)
    for name in (NETWORK_FILE, WEIGHTS_FILE, CARD_FILE):
        shutil.copyfile(options.output / name, BUNDLED / name)


if __name__ == "__main__":
    main()
