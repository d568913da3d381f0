"""Fit the bundled model's interval again, after a change to how images are read, and write it into the card.

python scripts/fit_interval.py DATA

DATA is the folder of public images. Only the training sets are used.
"""

import argparse
from pathlib import Path

from aocones.detection.card import CARD_FILE
from aocones.detection.model import BUNDLED, load_model
from aocones.formats.files import write_text
from aocones.training.calibrate import fit_interval
from aocones.training.data import read_inputs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
items = read_inputs([parser.parse_args().data / "cunefare2017"], None)
model = load_model()
interval = fit_interval(model, [item for item in items if item.marks is not None])
card = model.card.model_copy(update={"interval": interval})
write_text(BUNDLED / CARD_FILE, card.model_dump_json(indent=2) + "\n")
print(interval)
