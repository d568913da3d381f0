"""Every feature through each interface, and the peers, in one run. Keep the machine otherwise idle."""

import argparse
import shutil
from pathlib import Path

import api
import browser
import commands
import peers
import steps
import stitchers
import studies
from inputs import Inputs

PARTS = {part.__name__: part for part in (peers, api, commands, browser, studies, steps, stitchers)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python benchmarks/speed", description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of DavidCunefare/CNN-Cone-Detection")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a scratch folder; it takes about 4 GB")
    parser.add_argument("--spotiflow", type=Path, help="a folder from benchmarks/train_spotiflow.py")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="browser needs the results of commands")
    options = parser.parse_args()
    inputs = Inputs(options.clone, options.output, options.spotiflow)
    inputs.write()
    if "commands" in options.only:
        shutil.rmtree(inputs.results, ignore_errors=True)
    for name in options.only:
        PARTS[name].run(inputs)
